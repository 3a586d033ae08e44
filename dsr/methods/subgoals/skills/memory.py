"""What the planner remembers of each env's episode."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dsr.methods.subgoals.events.rules.motion import DIRECTIONS, NO_TILE, NOWHERE, UNSEEN, UP
from dsr.methods.subgoals.events.rules.reading import Reading, Seen
from dsr.methods.subgoals.skills.experiments import MOST_POSSESSIONS
from dsr.methods.subgoals.skills.goals import NOTHING, PRIZE
from dsr.methods.subgoals.skills.maps import SIDE, TRODDEN, remember

MEANS, EXPERIMENT, SEARCHING = PRIZE + 1, PRIZE + 2, PRIZE + 3
"""A *pursuit* is a subgoal's id, the prize, or one of these."""


class Memory(NamedTuple):
    """One row for each env. The arrays are views of tensors, which a checkpoint can hold."""

    chart: np.ndarray
    pose: np.ndarray
    under: np.ndarray
    entries: np.ndarray
    views: np.ndarray
    action: np.ndarray
    """These three are of the last step."""
    request: np.ndarray
    """The subgoal that it has asked of itself."""
    age: np.ndarray
    """The steps since the episode began, or since its wish was last drawn."""
    caution: np.ndarray
    """A number from 0 to 1 that each episode draws. It experiments while curiosity is higher."""
    wish: np.ndarray
    is_futile: np.ndarray
    """For each action, whether it has been taken in this state, and has changed nothing."""
    pursuit: np.ndarray
    effort: np.ndarray
    """How much has gone into each pursuit in vain, where 1 is about what it should have taken."""

    @classmethod
    def of(cls, state: dict[str, Tensor], seen: Seen, actions: int) -> "Memory":
        """The one that `state` holds. It is made if there is none."""
        if "plan_chart" not in state:
            envs, side = len(seen.entries), SIDE if seen.views.size else 0
            blank = cls(
                chart=np.zeros((envs, side, side), np.int16),
                pose=np.zeros((envs, 3), np.int64),
                entries=seen.entries,
                views=seen.views,
                caution=np.zeros(envs),
                wish=np.zeros((envs, MOST_POSSESSIONS), bool),
                is_futile=np.zeros((envs, actions), bool),
                effort=np.zeros((envs, SEARCHING + 1), np.float32),
                **dict.fromkeys(("under", "action", "request", "age", "pursuit"), np.zeros(envs, np.int64)),
            )
            state.update({f"plan_{name}": torch.tensor(array) for name, array in blank._asdict().items()})
        return cls(*(state[f"plan_{name}"].numpy() for name in cls._fields))

    def follow(
        self, reading: Reading, seen: Seen, is_init: np.ndarray, is_passable: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Take in the new states. Returns whether each step has changed a tile, and whether it has moved."""
        has_changed, has_moved = np.zeros((2, len(is_init)), bool)
        if body := reading.body:
            moves = reading.moves(Seen(self.entries, self.views), seen, self.action)
            has_moved, heading = moves.step != NOWHERE, self.pose[:, 2]
            has_changed = ~has_moved & ((moves.gone != NO_TILE) | (moves.made != NO_TILE))
            direction = (moves.step + heading) % 4 if body.turns else moves.step
            self.pose[:, :2] = (self.pose[:, :2] + DIRECTIONS[direction] * has_moved[:, None]) % SIDE
            self.under[:] = np.where(is_init, NO_TILE, np.where(has_moved, moves.gone, self.under))
            if body.turns:
                heading[:] = np.where(is_init, UP, (heading + moves.turns) % 4)
            else:
                tried = body.motion_table[self.action, 1]
                last_tried = np.where(is_init, NOWHERE, np.where(tried == NOWHERE, heading, tried))
                heading[:] = reading.heading(seen, last_tried)
            self.chart[is_init], self.pose[is_init, :2] = UNSEEN, SIDE // 2
            remember(self.chart, self.pose, seen.views, body.turns)
            own = np.arange(len(is_init)), *self.pose[:, :2].T
            self.chart[own] = np.where(is_passable[self.chart[own]], self.chart[own], TRODDEN)
        is_same = (self.entries == seen.entries).all(1) & (self.views == seen.views).all((1, 2)) & ~is_init
        self.is_futile[np.arange(len(is_init)), self.action] = True
        self.is_futile[~is_same] = False
        self.age[:] += 1
        for array, value in ((self.age, 0), (self.effort, 0), (self.wish, False), (self.request, NOTHING)):
            array[is_init] = value
        self.entries[:], self.views[:] = seen
        return has_changed, has_moved
