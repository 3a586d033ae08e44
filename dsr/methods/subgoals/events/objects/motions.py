"""How each entry of a vector moves in some play: whether it is busy or rests, and if its changes last."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from dsr.envs.goals import DESIRED, entries_under
from dsr.envs.observations import vector_slices
from dsr.envs.spec import EnvSpec
from dsr.methods.subgoals.events.calibration import thresholds_of
from dsr.methods.subgoals.events.changes import AMOUNT

RESTING_RATE, STILLNESS = 0.2, 0.1
"""A resting entry moves on less than the first share of steps. Its usual step is this share of a move."""
LAG, LASTING = 6, 0.9
"""A change lasts if this share of it is left after so many steps. Of a change of speed, half is left."""
SETTLING, REST = 2, 12
"""An episode's first steps show its reset, and no start. A later start follows this many steps of rest."""
STRIDES_IN_A_UNIT = 1.5


class Motions:
    """`vectors` holds states in order, and a step leads from each of the `rows` to the next one."""

    def __init__(self, spec: EnvSpec, vectors: np.ndarray, rows: np.ndarray, times: np.ndarray) -> None:
        self.spec, self.times, self.before = spec, times, vectors[rows]
        self.steps = vectors[rows + 1] - self.before
        self.is_late = times >= SETTLING
        self.is_amount = np.zeros(vectors.shape[1], bool)
        for field, entries in vector_slices(spec.fields):
            self.is_amount[entries] = field.form == "amounts"
        self.is_amount[entries_under(spec.fields, DESIRED)] = False
        self.is_real = self.is_amount & (self.before % 1 != 0).any(0)
        """It is a quantity that varies smoothly, and no flag or count."""
        beyond = self._later(vectors, rows, 2)
        self.thresholds = thresholds_of(
            np.full(vectors.shape[1], AMOUNT), self.before, vectors[rows + 1], beyond
        )
        self.has_moved = (np.abs(self.steps) > self.thresholds) & self.is_late[:, None]
        moves = self.steps * self.has_moved
        squares = np.square(moves).sum(0)
        usual_move = np.sqrt(squares / self.has_moved.sum(0).clip(min=1))
        usual_step = np.median(np.abs(self.steps), axis=0)
        is_still = (self.has_moved.mean(0) < RESTING_RATE) & (usual_step <= STILLNESS * usual_move)
        goes_both_ways = (moves > 0).any(0) & (moves < 0).any(0)
        self.is_resting = self.is_amount & (is_still | (squares == 0))
        self.is_busy = self.is_amount & ~self.is_resting & goes_both_ways
        self.lasts = (moves * (self._later(vectors, rows, LAG) - self.before)).sum(0) > LASTING * squares

    def _later(self, vectors: np.ndarray, rows: np.ndarray, lag: int) -> np.ndarray:
        """The states so many steps later, or else the episode's last."""
        last_steps = np.flatnonzero(np.diff(rows, append=-1) != 1)
        last_rows = rows[last_steps[last_steps.searchsorted(np.arange(len(rows)))]] + 1
        return vectors[np.minimum(rows + lag, last_rows)]

    def moves(self, entries: list[int]) -> np.ndarray:
        return self.has_moved[:, entries].any(1)

    def starts_and_rests(self, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Among the steps that follow a rest: those that are `moves`, and the others."""
        clock = np.arange(len(moves))
        last_move = np.maximum.accumulate(np.where(moves, clock, -REST - 1))
        rested = clock - np.r_[-REST - 1, last_move[:-1]]
        follows_a_rest = self.is_late & (rested > np.minimum(REST, self.times))
        return follows_a_rest & moves, follows_a_rest & ~moves

    def go_with(self, moves: np.ndarray) -> np.ndarray:
        """Which entries move mostly on these steps, or on those beside them."""
        is_near = maximum_filter1d(moves, 3)
        return self.has_moved[is_near].sum(0) > self.has_moved.sum(0) / 2

    def agreement(self, entries: list[int], others: list[int]) -> float:
        """The mean cosine between the steps of some entries and those of others, while the first move."""
        own, theirs = (self.steps[self.moves(entries)][:, each] for each in (entries, others))
        lengths = np.linalg.norm(own, axis=1) * np.linalg.norm(theirs, axis=1)
        return float(np.sum((own * theirs).sum(1) / lengths.clip(min=1e-30)) / max(1, len(own)))

    def unit_of(self, entries: list[int]) -> float:
        """It follows from the size of their steps, or if they have never moved, from their expected range."""
        if not len(steps := self.steps[self.moves(entries)][:, entries]):
            return float(np.mean(np.array(self.spec.vector_scale)[entries]) / 10)
        return STRIDES_IN_A_UNIT * float(np.sqrt(np.square(steps).sum(1).mean()))

    def runs(self, is_eligible: np.ndarray, length: int) -> list[list[int]]:
        """All the runs of so many eligible entries that lie side by side in one part."""
        return [
            list(range(first, first + length))
            for _, entries in vector_slices(self.spec.fields)
            for first in range(entries.start, entries.stop - length + 1)
            if is_eligible[first : first + length].all()
        ]
