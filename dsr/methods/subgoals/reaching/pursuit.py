"""The goal that each env is pursuing, and when it gives way to another."""

import numpy as np
import torch

from dsr.methods.subgoals.reaching.atlas import Atlas
from dsr.methods.subgoals.reaching.wishes import Wish

STALL, PATIENCE = 15, 30
"""A pursuit has stalled, or is stuck, when it has got no nearer to its goal for so many steps."""
LEAST_PROGRESS = 0.5
"""It has got nearer when it has gained this many units."""
LINGERING = 0.8
"""The chance that it stays at a goal of its own for another step, and so learns to stop there."""
BODY_ODDS = 0.25
"""The odds of a goal for the body, where each object has 1. The body moves for the objects' sake anyway."""
MOST_FAILURES = 2
"""An episode is hopeless when so many pursuits in a row have got stuck, as when an ant lies on its back."""
THING, IS_OWN, DISTANCE, BEST, WAITED, FAILURES, GOAL = range(7)
"""The columns of the table. The goal takes all from the last one on."""


def odds_of(atlas: Atlas, wish: Wish | None = None) -> np.ndarray:
    """How often each thing is practised. For a `wish`, only the things that it names are."""
    if wish:
        return (~np.isnan(np.atleast_2d(wish.values)[0][atlas.entries]) & atlas.is_used).any(1).astype(float)
    return np.where(atlas.is_body, BODY_ODDS, 1)


class Pursuits:
    """A view of a table with one row for each env, which the actor keeps."""

    def __init__(self, atlas: Atlas, table: np.ndarray) -> None:
        self.atlas, self.table = atlas, table
        self.goals = table[:, GOAL:]

    @staticmethod
    def blank(atlas: Atlas, envs: int) -> torch.Tensor:
        return torch.zeros(envs, GOAL + atlas.width)

    @property
    def which(self) -> np.ndarray:
        return self.table[:, THING].astype(np.int64)

    @property
    def is_own(self) -> np.ndarray:
        """It has chosen that goal itself. A pursuit that was dropped counts as one that is over."""
        return self.table[:, IS_OWN] > 0

    @property
    def is_met(self) -> np.ndarray:
        return self.table[:, DISTANCE] < 1

    @property
    def has_stalled(self) -> np.ndarray:
        return self.table[:, WAITED] > STALL

    @property
    def is_stuck(self) -> np.ndarray:
        return self.table[:, WAITED] > PATIENCE

    @property
    def is_hopeless(self) -> np.ndarray:
        return self.table[:, FAILURES] >= MOST_FAILURES

    def is_over(self, rng: np.random.Generator) -> np.ndarray:
        return self.is_stuck | (self.is_met & (rng.random(len(self.table)) > LINGERING))

    def drop(self, rows: np.ndarray | slice) -> None:
        self.table[rows] = 0
        self.table[rows, IS_OWN], self.table[rows, WAITED], self.goals[rows] = 1, np.inf, np.inf

    def follow(self, vectors: np.ndarray) -> None:
        """Note how near each thing has come along its route. Nearing its conditions is progress too."""
        table, is_set = self.table, np.isfinite(self.table[:, WAITED])
        table[:, DISTANCE], which = np.inf, self.which
        table[is_set, DISTANCE] = self.atlas.distances(which[is_set], vectors[is_set], self.goals[is_set])
        to_go = table[:, DISTANCE] + np.linalg.norm(self.atlas.to_conditions(which, vectors), axis=1)
        is_nearer = to_go < table[:, BEST] - LEAST_PROGRESS
        table[is_nearer, BEST] = to_go[is_nearer]
        table[self.is_met, BEST] = np.inf  # If it slips away again, it starts afresh.
        table[:, WAITED] = np.where(is_nearer | self.is_met, 0, table[:, WAITED] + 1)
        table[:, FAILURES] = ~self.is_met * (table[:, FAILURES] + (table[:, WAITED] == PATIENCE))

    def _begin(self, rows: np.ndarray, which: np.ndarray, is_own: bool) -> None:
        self.table[rows, THING], self.table[rows, IS_OWN] = which, is_own
        self.table[rows, DISTANCE], self.table[rows, BEST], self.table[rows, WAITED] = np.inf, np.inf, 0

    def choose(self, rows: np.ndarray, odds: np.ndarray, rng: np.random.Generator) -> None:
        """Give these envs goals of their own, for things that are drawn with these `odds`."""
        if rows.any():
            which = rng.choice(len(odds), rows.sum(), p=odds / odds.sum())
            self._begin(rows, which, is_own=True)
            self.goals[rows] = self.atlas.draw(which, rng)

    def fulfil(self, rows: np.ndarray, targets: np.ndarray, vectors: np.ndarray) -> None:
        """Pursue the `targets` of the entries. Of several things, each is finished before the next is begun.

        The body comes last, since it has to go wherever the objects are.
        """
        atlas, envs = self.atlas, np.arange(len(rows))
        goals = np.where(atlas.is_used, targets[:, atlas.entries], np.nan)
        distances = np.sqrt(np.nansum((goals - vectors[:, atlas.entries]) ** 2, -1)) / atlas.units
        is_asked = ~np.isnan(goals).all(-1)
        is_current = np.arange(len(atlas)) == self.which[:, None]
        is_open = (distances > 1) & ~(is_current & self.is_stuck[:, None])
        ranks = is_asked * (1 + is_open * (2 + 2 * ~atlas.is_body) + (is_current & ~self.is_own[:, None]))
        which = ranks.argmax(1)
        has_moved = np.nansum(np.abs(goals[envs, which] - self.goals), 1) > atlas.units[which]
        begins = rows & (self.is_own | (which != self.which) | has_moved)
        self._begin(begins, which[begins], is_own=False)
        self.goals[rows] = goals[envs, which][rows]
