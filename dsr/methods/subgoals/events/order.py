"""What episodes say about events: which come before which, which end them, and which go with success."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from dsr.envs.base import UNKNOWN
from dsr.methods.subgoals.events.search import MOST_EVENTS
from dsr.methods.subgoals.events.triggers import NO_EVENT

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
    endings: np.ndarray = field(default_factory=lambda: np.zeros((MOST_EVENTS, 2), np.int64))
    """[event, whether the episode terminated with it]: numbers of occurrences."""

    @classmethod
    def empty(cls) -> "Order":
        shapes = (MOST_EVENTS,), (MOST_EVENTS,), (2, 2)
        return cls(*(np.zeros((MOST_EVENTS, *shape), np.int64) for shape in shapes))

    def add(self, happened: Sequence[int], known: int, success: int, ending: int = NO_EVENT) -> None:
        """Count an episode's events. `known` were known when it began, and `ending` terminated it."""
        went_on = happened if ending == NO_EVENT else happened[:-1]
        self.endings[:, 0] += np.bincount(np.array(went_on, np.int64), minlength=MOST_EVENTS)
        if ending != NO_EVENT:
            self.endings[ending, 1] += 1
        firsts = [event for event in dict.fromkeys(happened) if event < known]
        for position, event in enumerate(firsts):
            self.watched[:known, event] += 1
            self.before[firsts[:position], event] += 1
        if success != UNKNOWN:
            self.outcomes[np.arange(known), np.isin(np.arange(known), firsts).astype(int), success] += 1

    def ends_episode(self) -> np.ndarray:
        """For each event, whether at least half of its occurrences were an episode's last step."""
        went_on, ended = self.endings.T
        return (ended > 0) & (ended >= went_on)

    def needs(self, event: int) -> list[int]:
        return always_before(self.before[:, event], self.watched[:, event])


def always_before(before: np.ndarray, episodes: np.ndarray | int) -> list[int]:
    """The events that came first in nearly all of so many episodes."""
    return np.flatnonzero((episodes >= FEWEST_EPISODES) & (before >= NEARLY_ALWAYS * episodes)).tolist()
