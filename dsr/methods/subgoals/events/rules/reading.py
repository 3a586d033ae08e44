"""What rules can read of an observation: its *entries*, and the tiles around the agent.

An entry is a factor that is no pixel, text or cell of a board. The agent's own cell counts as one, since
that is where MiniGrid shows what is carried.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dsr.envs.observations import Arrays
from dsr.methods.subgoals.events.changes import AMOUNT, Changes, Watch, key_of
from dsr.methods.subgoals.events.factors import SYMBOLS, Factors
from dsr.methods.subgoals.events.labels import ActionLabels
from dsr.methods.subgoals.events.rules.body import Body, find_body
from dsr.methods.subgoals.events.rules.motion import DIRECTIONS, NO_TILE, NOWHERE, UP, compare

MOST_ENTRIES, MOST_COORDINATES = 256, 8
"""Of more entries, rules read those that change least. Goals name at most so many coordinates."""
OFTEN = 0.25
"""An entry is *busy* if two actions each change it on this share of their steps, as with a position."""
OWN_CELL, GONE = range(2)
"""Keys name these as factors that follow the observation's own."""
NO_ENTRY = -1
SHOWS_HEADING = 0.8
"""An entry shows the heading if it tells the direction of this share of the steps."""


class Seen(NamedTuple):
    """Some states, as rules read them."""

    entries: np.ndarray
    views: np.ndarray
    """[states, side, side]. With no body, the side is 0."""

    def rows(self, chosen: np.ndarray | slice) -> "Seen":
        return Seen(self.entries[chosen], self.views[chosen])

    def around(self) -> np.ndarray:
        """The tile in each of the `DIRECTIONS`."""
        if not (side := self.views.shape[1]):
            return np.full((len(self.views), len(DIRECTIONS)), NO_TILE, np.int16)
        return self.views[:, *(side // 2 + DIRECTIONS.T)]


class Moves(NamedTuple):
    """What some steps did on the board."""

    turns: np.ndarray
    step: np.ndarray
    gone: np.ndarray
    made: np.ndarray


@dataclass
class Reading:
    """Arrays have one value for each entry."""

    factors: Factors
    body: Body | None
    entry_factors: np.ndarray
    is_amount: np.ndarray
    thresholds: np.ndarray
    """A smaller difference is no change."""
    is_busy: np.ndarray
    strides: np.ndarray
    """For a *coordinate*, which is a busy entry that the agent steers: its usual change in a step. Else 0."""
    is_move: np.ndarray
    """For each action, whether it moves the agent."""
    headings: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), np.int64))
    """Rows of an entry that shows where the agent faces, one of its values, and that direction."""

    @property
    def coordinates(self) -> np.ndarray:
        return np.flatnonzero(self.strides)

    def read(self, states: Arrays) -> Seen:
        count = len(next(iter(states.values())))
        parts = [part for part in self.factors.parts if part.form in ("amounts", "symbols")]
        entries = np.zeros((count, len(self.entry_factors)), np.float32)
        for part in parts:
            first, last = self.entry_factors.searchsorted([part.first, part.factors.stop])
            entries[:, first:last] = part.values(states)[:, self.entry_factors[first:last] - part.first]
        if not self.body:
            return Seen(entries, np.zeros((count, 0, 0), np.int16))
        views = self.body.views(self.factors, states)
        entries[:, -1] = views[:, views.shape[1] // 2, views.shape[1] // 2]
        return Seen(entries, views)

    def moves(self, before: Seen, after: Seen, action: np.ndarray) -> Moves:
        if not self.body:
            return Moves(*(np.full(len(action), value) for value in (0, NOWHERE, NO_TILE, NO_TILE)))
        heading = self.heading(before, np.full(len(action), NOWHERE))
        return Moves(*compare(before.views, after.views, action, heading, self.body.motion_table))

    def heading(self, seen: Seen, last_tried: np.ndarray) -> np.ndarray:
        """Where the agent faces in its view. If nothing shows that, it is where it last tried to step."""
        if self.body and self.body.turns:
            return np.full_like(last_tried, UP)
        heading = last_tried.copy()
        for entry, value, direction in self.headings:
            heading[seen.entries[:, entry] == value] = direction
        return heading

    def changes(self, old: np.ndarray, new: np.ndarray, gone: np.ndarray) -> Changes:
        """The changes of entries that are not busy, however often they come, and the tiles that go."""
        step, entry = np.nonzero((np.abs(new - old) > self.thresholds) & ~self.is_busy)
        old, new, is_amount = old[step, entry], new[step, entry], self.is_amount[entry]
        first = np.where(is_amount, old > new, old.astype(np.int64) % SYMBOLS)
        second = np.where(is_amount, old < new, new.astype(np.int64) % SYMBOLS)
        key = key_of(self.entry_factors[entry], first, second)
        tile = gone[rows := np.flatnonzero(gone < NO_TILE)].astype(np.int64)
        step, entry = np.append(step, rows), np.append(entry, np.full(len(rows), NO_ENTRY))
        key = np.append(key, key_of(np.array(self.factors.count + GONE), tile, tile))
        return Changes(step, entry, key, np.zeros_like(step))


def reading_of(watch: Watch, before: Arrays, after: Arrays, labels: np.ndarray) -> Reading:
    """Find out how to read an env, from a sample of steps."""
    factors, actions, action = watch.factors, ActionLabels(watch.factors.spec.action), labels[:, 0]
    count = len(watch.is_quiet)
    body = find_body(factors, before, after, action, count) if actions.can_be_quiet else None
    readable = np.zeros(factors.count, bool)
    for part in factors.parts:
        readable[part.factors] = part.form in ("amounts", "symbols")
    own = np.flatnonzero(readable)
    if len(own) > MOST_ENTRIES:
        changes = np.count_nonzero(factors.values(before) != factors.values(after), axis=0)[own]
        order = np.argsort(np.where(changes, changes, len(action) / 2), kind="stable")
        own = np.sort(own[order[:MOST_ENTRIES]])
    columns = own, watch.types[own] == AMOUNT, watch.thresholds[own]
    if body:
        of_own_cell = factors.count + OWN_CELL, False, 0.5
        columns = tuple(np.append(*pair) for pair in zip(columns, of_own_cell, strict=True))  # type: ignore[assignment]
    is_move = (body.motion_table != (0, NOWHERE)).any(1) if body else ~watch.is_quiet
    reading = Reading(factors, body, *columns, np.zeros(0, bool), np.zeros(0), is_move)
    old, new = reading.read(before).entries, reading.read(after).entries
    _find_coordinates(reading, old, new, action)
    if body and not body.turns:
        reading.headings = _headings(reading, new, body.motion_table[action, 1])
    return reading


def _find_coordinates(reading: Reading, old: np.ndarray, new: np.ndarray, action: np.ndarray) -> None:
    """Clocks and noise are busy too. They also change when the agent stands still."""
    differences = np.abs(new - old)
    has_changed = differences > reading.thresholds
    rates = np.array([has_changed[action == each].mean(0) for each in np.unique(action)])
    reading.is_busy = (rates > OFTEN).sum(0) >= 2
    resting = has_changed[~reading.is_move[action]]
    is_steered = reading.is_busy & (2 * resting.sum(0) <= len(resting))
    reading.strides = np.zeros(len(is_steered), np.float32)
    for entry in np.flatnonzero(is_steered)[:MOST_COORDINATES]:
        usual = np.median(differences[has_changed[:, entry], entry])
        reading.strides[entry] = usual if reading.is_amount[entry] else 1


def _headings(reading: Reading, new: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Look for a symbol whose value after a step tells that step's direction."""
    new, step = new[step != NOWHERE].astype(np.int64), step[step != NOWHERE]
    for entry in np.flatnonzero(reading.is_busy & ~reading.is_amount):
        values, index = np.unique(new[:, entry], return_inverse=True)
        counts = np.zeros((len(values), len(DIRECTIONS)))
        np.add.at(counts, (index, step), 1)
        if len(values) <= 2 * len(DIRECTIONS) and counts.max(1).sum() > SHOWS_HEADING * len(step):
            return np.stack([np.full(len(values), entry), values, counts.argmax(1)], 1)
    return reading.headings
