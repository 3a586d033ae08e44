"""The changes that steps make to factors, as a table with one row for each change.

A change has a *key*: its factor, and how that changed. An amount rises or falls, a symbol goes from an
old value to a new one, and a pixel just changes. The same key on another step means the same change.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dsr.envs.observations import Arrays
from dsr.methods.subgoals.events.factors import SYMBOLS, Factors

AMOUNT, PIXEL, SYMBOL, STATE_NUMBER, TEXT = range(5)
"""The types of factor. A state number has so many values that its keys only say that it has changed."""
SHADE = 16
"""A pixel's keys hold its brightness in steps of this, out of 255. A smaller difference is no change."""
MOVER = SYMBOLS // 2 + 1
"""On a still board, this symbol stands for all that keep moving, such as the agent and its shots."""


def key_of(factor: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    return (factor * SYMBOLS + old) * SYMBOLS + new


def factor_of(key: np.ndarray) -> np.ndarray:
    return key // SYMBOLS**2


def reverse_of(key: np.ndarray) -> np.ndarray:
    return key_of(factor_of(key), key % SYMBOLS, key // SYMBOLS % SYMBOLS)


def arrival_of(key: np.ndarray) -> np.ndarray:
    """The same number for all keys that end in one value of one factor."""
    return factor_of(key) * SYMBOLS + key % SYMBOLS


def has_direction(key: np.ndarray) -> np.ndarray:
    """Does the key say more than that its factor has changed?"""
    return key != reverse_of(key)


def is_rise(key: np.ndarray) -> np.ndarray:
    """An amount's rise is stored as a change from 0 to 1, and its fall as the reverse."""
    return key % SYMBOLS > key // SYMBOLS % SYMBOLS


class Changes(NamedTuple):
    step: np.ndarray
    cell: np.ndarray
    """The factor that changed. On a still board, keys name the board's first cell in its place."""
    key: np.ndarray
    detail: np.ndarray
    """What splits a key into separate tests: which neighbouring cells changed too, which shows a push's
    direction, or a state number's old and new value. It is 0 if there is none."""


NO_CHANGES = Changes(*np.zeros((4, 0), np.int64))


@dataclass
class Watch:
    """Which factors are watched, and under which actions. Arrays have one entry for each factor."""

    factors: Factors
    types: np.ndarray
    thresholds: np.ndarray
    """A smaller difference is no change."""
    board_widths: np.ndarray
    """For a cell of a *still* board, which does not scroll: the board's width. Else 0."""
    aliases: np.ndarray
    """Rows of a still board's first factor, one of its symbols, and what is read in that symbol's place."""
    is_slow: np.ndarray
    """It seldom changes, whatever the agent does."""
    under_quiet: np.ndarray
    """Its changes are recorded after quiet actions."""
    under_any: np.ndarray
    """They are recorded after the other actions too."""
    is_quiet: np.ndarray
    """For each action, whether it is *quiet*: it usually changes nothing, as "pick up" does."""

    def __post_init__(self) -> None:
        self.key_factors = np.arange(self.factors.count)
        for part in self.factors.parts:
            if self.board_widths[part.first]:
                self.key_factors[part.factors] = part.first

    def values(self, states: Arrays) -> np.ndarray:
        values = self.factors.values(states)
        for first, symbol, alias in self.aliases:
            board = values[:, self.factors.part_of(first).factors]
            board[board == symbol] = alias
        return values

    def changes(self, before: Arrays, after: Arrays, action: np.ndarray) -> Changes:
        """The watched changes of these steps. `action` is each one's first label."""
        old, new = self.values(before), self.values(after)
        has_changed = np.abs(new - old) > self.thresholds
        is_watched = np.where(self.is_quiet[action, None], self.under_quiet, self.under_any)
        step, cell = np.divmod(np.flatnonzero(has_changed & is_watched), self.factors.count)
        old, new, types = old[step, cell], new[step, cell], self.types[cell]
        unit = np.where(types == PIXEL, SHADE, 1)
        first, second = ((side // unit).astype(np.int64) % SYMBOLS for side in (old, new))
        factor, is_amount = self.key_factors[cell], types == AMOUNT
        key = key_of(
            factor,
            np.where(is_amount, old > new, first * (types == SYMBOL)),
            np.where(is_amount, old < new, second * ((types == SYMBOL) | (types == TEXT))),
        )
        detail = np.where(types == STATE_NUMBER, first * SYMBOLS + second, 0)
        changes = Changes(step, cell, key, detail + self._changed_neighbours(has_changed, step, cell))
        # A slow pixel also gets a key with its shades, which tell a thing that vanishes from one that passes.
        if not (has_shades := (types == PIXEL) & self.is_slow[cell]).any():
            return changes
        shades = changes._replace(key=key_of(factor, first, second))
        return Changes(
            *(np.append(rows, more[has_shades]) for rows, more in zip(changes, shades, strict=True))
        )

    def _changed_neighbours(self, has_changed: np.ndarray, step: np.ndarray, cell: np.ndarray) -> np.ndarray:
        """On a still board, one bit for each neighbour of the cell that changed with it."""
        if not (width := self.board_widths[cell]).any():
            return width
        neighbours = np.stack([cell - 1, cell + 1, cell - width, cell + width], 1)
        bits = has_changed[step[:, None], neighbours % self.factors.count]
        return bits @ [1, 2, 4, 8] * (width > 0)
