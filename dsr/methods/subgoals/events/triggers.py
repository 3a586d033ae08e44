"""Telling which event each step is, from its changes."""

import numpy as np

from dsr.methods.subgoals.events.changes import Changes, reverse_of
from dsr.methods.subgoals.events.search import ANY_ACTION, MOST_EVENTS, Event

NO_EVENT = -1
UNMATCHED = 2 * MOST_EVENTS


def event_of(matches: np.ndarray) -> np.ndarray:
    return np.where(matches < UNMATCHED, matches % MOST_EVENTS, NO_EVENT)


class _Lookup:
    """A map from an action and a key to a rank. If a step has several, the lowest counts."""

    def __init__(self, entries: list[tuple[int, int, int]]) -> None:
        action, key, rank = np.array([*entries, (0, 0, 0)], np.int64)[:-1].T
        codes = self._code(action, key)
        order = np.lexsort((rank, codes))
        self.codes, self.ranks = np.append(codes[order], np.iinfo(np.int64).max), rank[order]

    @staticmethod
    def _code(action: np.ndarray | int, key: np.ndarray) -> np.ndarray:
        return key * (ANY_ACTION + 1) + action

    def lowest(self, changes: Changes, action: np.ndarray, is_first: np.ndarray) -> np.ndarray:
        ranks = np.full(len(action), UNMATCHED)
        # Only an action's own effect counts on a first step. Other changes may belong to the reset.
        for actions, counts in (
            (action[changes.step] % ANY_ACTION, True),
            (ANY_ACTION, ~is_first[changes.step]),
        ):
            codes = self._code(actions, changes.key)
            found = np.searchsorted(self.codes, codes)
            is_hit = (self.codes[found] == codes) & counts
            np.minimum.at(ranks, changes.step[is_hit], self.ranks[found[is_hit]])
        return ranks


class Triggers:
    """An event's id is its index. Keys count before signs, and older events before newer ones."""

    def __init__(self, events: list[Event]) -> None:
        numbered = list(enumerate(events))
        keys = [(event.action, key, id) for id, event in numbered for key in event.keys]
        signs = [(event.action, key, MOST_EVENTS + id) for id, event in numbered for key in event.signs]
        self.forward = _Lookup(keys + signs)
        reverses = [(ANY_ACTION, int(reverse_of(np.array(event.keys[0]))), id) for id, event in numbered]
        self.backward = _Lookup([each for each in reverses if each[1] not in events[each[2]].keys])

    def matches(self, changes: Changes, action: np.ndarray, is_first: np.ndarray) -> np.ndarray:
        """For each step: its event's index, plus `MOST_EVENTS` if only a sign shows that, or `UNMATCHED`."""
        return self.forward.lowest(changes, action, is_first)

    def undone(self, changes: Changes, action: np.ndarray, is_first: np.ndarray) -> np.ndarray:
        """The id of the event that each step takes back, as spending wood takes back collecting it."""
        return event_of(self.backward.lowest(changes, action, is_first))
