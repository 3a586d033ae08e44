"""What episodes say about events: which come before which, and which go with success."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dsr.envs.base import UNKNOWN
from dsr.methods.subgoals.events.search import MOST_EVENTS

NEARLY_ALWAYS, FEWEST_EPISODES = 0.97, 5
"""An event needs another if that came first in this share of its episodes (Zhou and Garg 2023), and there
have been at least this many."""


@dataclass
class Order:
    watched: np.ndarray
    """[i, j]: the episodes that had j, and that began after i had been found."""
    before: np.ndarray
    """[i, j]: those of them in which i came first."""
    outcomes: np.ndarray
    """[event, had it, succeeded]: numbers of episodes."""

    @classmethod
    def empty(cls) -> "Order":
        shapes = (MOST_EVENTS,), (MOST_EVENTS,), (2, 2)
        return cls(*(np.zeros((MOST_EVENTS, *shape), np.int64) for shape in shapes))

    def add(self, happened: Sequence[int], known: int, success: int) -> None:
        """Count one episode's events. It began when `known` events had been found."""
        firsts = [event for event in dict.fromkeys(happened) if event < known]
        for position, event in enumerate(firsts):
            self.watched[:known, event] += 1
            self.before[firsts[:position], event] += 1
        if success != UNKNOWN:
            self.outcomes[np.arange(known), np.isin(np.arange(known), firsts).astype(int), success] += 1

    def needs(self, event: int) -> list[int]:
        return always_before(self.before[:, event], self.watched[:, event])


def always_before(before: np.ndarray, episodes: np.ndarray | int) -> list[int]:
    """The events that came first in nearly all of so many episodes."""
    return np.flatnonzero((episodes >= FEWEST_EPISODES) & (before >= NEARLY_ALWAYS * episodes)).tolist()
