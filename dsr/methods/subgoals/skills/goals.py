"""The goals of the hindsight learner: to face a kind of tile, to be somewhere, or to reach a subgoal.

A goal is shown on the observation's own factors. So going to iron is the same skill as going to a tree.
"""

from typing import NamedTuple

import numpy as np

from dsr.methods.subgoals.events.rules.motion import NOWHERE
from dsr.methods.subgoals.events.rules.reading import MOST_COORDINATES, Reading, Seen
from dsr.methods.subgoals.model import MOST_SUBGOALS
from dsr.methods.subgoals.skills.proposals import Goal

PRIZE = MOST_SUBGOALS
"""In place of a subgoal's id: the task's prize."""
NOTHING = -1
RADIUS, MOST_TILES = 4, 4
"""A goal marks the cells within this distance of the agent, of at most so many kinds of tile."""
CELLS = (2 * RADIUS + 1) ** 2
WIDTH = 2 * CELLS + 3 * MOST_COORDINATES + PRIZE + 1
GAIN = 3
"""Factor on a goal's few inputs, so that they are not lost beside the observation's many."""
LONG_WAY = 8
"""The distance to a goal is measured in so many strides."""


class Goals(NamedTuple):
    """One for each row. What a goal leaves open is `NOTHING`, or infinite."""

    subgoal: np.ndarray
    tiles: np.ndarray
    low: np.ndarray
    high: np.ndarray
    """The range of each coordinate."""

    @classmethod
    def blank(cls, count: int, reading: Reading) -> "Goals":
        bound = np.full((count, len(reading.coordinates)), np.inf, np.float32)
        return cls(np.full(count, NOTHING), np.full((count, MOST_TILES), NOTHING), -bound, bound)

    @classmethod
    def of(cls, wanted: list[Goal], reading: Reading, seen: Seen) -> "Goals":
        """Where a coordinate may have any of several values, the nearest is the goal."""
        goals = cls.blank(len(wanted), reading)
        for row, goal in enumerate(wanted):
            goals.subgoal[row] = NOTHING if goal.subgoal is None else goal.subgoal
            goals.tiles[row, : len(goal.tiles)] = goal.tiles[:MOST_TILES]
            for condition in goal.place:
                low, high = condition.low, condition.high
                if values := condition.values:
                    low = high = values[np.abs(values - seen.entries[row, condition.entry]).argmin()]
                axis = reading.coordinates.searchsorted(condition.entry)
                goals.low[row, axis], goals.high[row, axis] = low, high
        return goals

    def offsets(self, reading: Reading, seen: Seen) -> np.ndarray:
        """How many strides each coordinate lies from its range."""
        values = seen.entries[:, reading.coordinates]
        return (values.clip(self.low, self.high) - values) / reading.strides[reading.coordinates]

    def are_met(self, reading: Reading, seen: Seen, reached: np.ndarray) -> np.ndarray:
        """`reached` has the ids of each row's step. If no heading is shown, to be beside a tile will do."""
        is_wanted = (seen.around()[:, :4, None] == self.tiles[:, None]).any(2)
        heading = reading.heading(seen, np.full(len(reached), NOWHERE))[:, None]
        is_faced = (is_wanted & ((heading == np.arange(4)) | (heading == NOWHERE))).any(1)
        is_reached = (reached == self.subgoal[:, None]).any(1)
        is_there = ~self.offsets(reading, seen).any(1)
        return (
            is_there & (is_faced | (self.tiles[:, 0] == NOTHING)) & (is_reached | (self.subgoal == NOTHING))
        )

    def shown(self, reading: Reading, seen: Seen, is_passable: np.ndarray) -> np.ndarray:
        """The network's inputs. Beside the marked cells stand those that cannot be walked on."""
        count = len(self.subgoal)
        planes = np.zeros((count, 2, 2 * RADIUS + 1, 2 * RADIUS + 1), np.float32)
        if reading.body:
            window = window_of(seen)
            inner = slice(RADIUS - window.shape[1] // 2, RADIUS + window.shape[1] // 2 + 1)
            planes[:, 0, inner, inner] = GAIN * (window[..., None] == self.tiles[:, None, None]).any(3)
            planes[:, 1, inner, inner] = ~is_passable[window]
        offsets, place = self.offsets(reading, seen), np.zeros((count, 3, MOST_COORDINATES), np.float32)
        is_bound = np.isfinite(self.low) | np.isfinite(self.high)
        place[..., : offsets.shape[1]] = np.stack(
            [is_bound, offsets.clip(-1, 1), np.arcsinh(offsets / LONG_WAY) * GAIN], 1
        )
        subgoal = GAIN * (self.subgoal[:, None] == np.arange(PRIZE + 1))
        return np.concatenate(
            [planes.reshape(count, -1), place.reshape(count, -1), subgoal], 1, dtype=np.float32
        )


def window_of(seen: Seen) -> np.ndarray:
    margin = max(0, seen.views.shape[1] // 2 - RADIUS)
    inner = slice(margin, seen.views.shape[1] - margin)
    return seen.views[:, inner, inner]
