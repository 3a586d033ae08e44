"""The evidence so far: watched changes, with the steps on which they happened."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dsr.methods.subgoals.events.changes import PIXEL, Changes, Watch, arrival_of, has_direction, reverse_of

HORIZON = 8
"""A change is *fleeting* if it takes back one of this many steps before, or is taken back within as many."""
MOST_CHANGES = 300_000
"""A trimmed log forgets its oldest changes beyond this many, since some envs never run out of new keys."""


class Steps(NamedTuple):
    labels: np.ndarray
    probabilities: np.ndarray
    episode: np.ndarray
    time: np.ndarray
    """How many steps its episode had taken before it."""
    hold: np.ndarray
    """The time at which its episode began to repeat this action."""
    clock: np.ndarray
    """How many steps all envs had taken before it."""


class Log(NamedTuple):
    steps: Steps
    changes: Changes
    is_fleeting: np.ndarray

    @classmethod
    def of(cls, steps: Steps, changes: Changes) -> "Log":
        return cls(steps, changes, np.zeros(len(changes.step), bool)).rows(slice(None))

    @classmethod
    def joined(cls, logs: Sequence["Log"]) -> "Log":
        starts = np.cumsum([0, *(len(log.steps.time) for log in logs)])
        changes = [
            log.changes._replace(step=log.changes.step + at) for log, at in zip(logs, starts, strict=False)
        ]
        return cls(
            Steps(*map(np.concatenate, zip(*(log.steps for log in logs), strict=True))),
            Changes(*map(np.concatenate, zip(*changes, strict=True))),
            np.concatenate([log.is_fleeting for log in logs]),
        )

    def rows(self, chosen: np.ndarray | slice) -> "Log":
        """Only these changes, and only the steps that they need."""
        changes = Changes(*(column[chosen] for column in self.changes))
        is_needed = np.bincount(changes.step, minlength=len(self.steps.time)) > 0
        steps = Steps(*(column[is_needed] for column in self.steps))
        renumbered = changes._replace(step=(is_needed.cumsum() - 1)[changes.step])
        return Log(steps, renumbered, self.is_fleeting[chosen])

    def with_fleeting_marked(self, watch: Watch) -> "Log":
        """Compare each change of a slow factor with that factor's next changes in the episode."""
        changes, is_fleeting = self.changes, self.is_fleeting.copy()
        rows = np.flatnonzero(watch.is_slow[changes.cell] & has_direction(changes.key))
        episode, time = self.steps.episode[changes.step], self.steps.time[changes.step]
        rows = rows[np.lexsort((time[rows], changes.cell[rows], episode[rows]))]
        is_pixel = watch.types[changes.cell] == PIXEL
        # A sprite that passes gives a pixel several shades before the old one is back.
        for gap in range(1, 1 + HORIZON if is_pixel.any() else 2):
            earlier, later = rows[:-gap], rows[gap:]
            is_back = arrival_of(changes.key[later]) == arrival_of(reverse_of(changes.key[earlier]))
            is_back &= (episode[earlier] == episode[later]) & (changes.cell[earlier] == changes.cell[later])
            is_back &= (time[later] - time[earlier] <= HORIZON) & (is_pixel[earlier] | (gap == 1))
            for between in range(gap + 1):
                is_fleeting[rows[between:][: len(is_back)][is_back]] = True
        # A pixel's plain key is as fleeting as the key with its shades.
        sites = changes.step * len(watch.types) + changes.cell
        is_fleeting[is_pixel] = np.isin(sites[is_pixel], sites[is_pixel & is_fleeting])
        return self._replace(is_fleeting=is_fleeting)

    def newest(self, most: int, is_apart: np.ndarray, stays_with_step: np.ndarray) -> "Log":
        """At most this many changes of each key, and as many again of those that are counted apart.

        A change that `stays_with_step` is also kept for as long as any other of its step is.
        """
        groups, step = 2 * self.changes.key + is_apart, self.changes.step
        order = np.argsort(groups, kind="stable")
        from_the_end = np.searchsorted(groups[order], groups[order], "right") - np.arange(len(order))
        kept = np.sort(order[from_the_end <= most])[-MOST_CHANGES:]
        return self.rows(np.union1d(kept, np.flatnonzero(stays_with_step & np.isin(step, step[kept]))))
