"""Sorting events into kinds: those of one action that move the features in the same direction."""

import math
from typing import NamedTuple

import numpy as np
from tensordict import TensorDict

from dsr.analysis.subgoal import Found, state_at
from dsr.compiled import compiled

SAME_KIND = 0.4
"""Two events of one action are of one kind if the cosine between their changes exceeds this in size."""
EXACT_REVERSE = -0.85
"""An event undoes one of another action, as "drop" undoes "pick up", if their cosine lies below this."""
REPEAT = 0.99
"""An event whose cosine with a stored one exceeds this is not stored. All three were chosen on MiniGrid."""
MOST_EVENTS = 64
"""Different events that an episode remembers, and also the most events that it is paid for."""
MOST_KINDS = 8
"""Kinds that a run lists and draws."""
MOST_LISTED = 4000
"""Different events that are remembered when the kinds of many episodes are listed."""
COLUMNS = 5
ACTION, KIND, SIGN, NET, HIGH = range(COLUMNS)
"""The columns of a table of events. A kind is the row of its first event. That row also has the kind's net
count, which is its events less their undoings, and the highest that this count has been."""
ANY_ACTION = -1


class Event(NamedTuple):
    episode: int
    step: int
    action: int | None
    """`None` for a lasting event, which any action can cause."""
    change: np.ndarray


@compiled
def assign_kind(
    directions: np.ndarray, events: np.ndarray, stored: int, change: np.ndarray, action: int
) -> tuple[int, int, int]:
    """Give an event the kind of the most similar of the first `stored` rows of a table, or a new kind.

    Returns the kind, a sign that is -1 if the event undoes its kind, and the new number of stored rows.
    A kind's first event has the sign +1, since a door is opened before it is closed. If the table is full,
    a new kind is `len(events)`.
    """
    length = math.sqrt(_dot(change, change))
    kind, sign, likeness = stored, 1, SAME_KIND
    for row in range(stored):
        cosine = _dot(directions[row], change) / length
        if abs(cosine) > likeness and (events[row, ACTION] == action or cosine < EXACT_REVERSE):
            kind, likeness = events[row, KIND], abs(cosine)
            sign = events[row, SIGN] if cosine > 0 else -events[row, SIGN]
    if stored == len(events) or likeness >= REPEAT:
        return kind, sign, stored
    for i in range(len(change)):
        directions[stored, i] = change[i] / length
    events[stored, ACTION], events[stored, KIND], events[stored, SIGN] = action, kind, sign
    events[stored, NET] = events[stored, HIGH] = 0
    return kind, sign, stored + 1


@compiled
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def kinds_of(events: list[Event], episodes: list[TensorDict]) -> list[Found]:
    """The kinds that most episodes reach. Each scores 1, which ranks it above any place."""
    groups: list[list[Event]] = []
    for action in dict.fromkeys(event.action for event in events):
        groups += _grouped([event for event in events if event.action == action])
    found = []
    for group in groups:
        moments = [(event.episode, event.step) for event in group]
        example = state_at(episodes[group[0].episode], group[0].step)
        visits = len({event.episode for event in group})
        found.append(Found("event", example, 1.0, visits, moments, group[0].action, is_step=True))
    return sorted(found, key=lambda kind: -kind.visits)[:MOST_KINDS]


def _grouped(events: list[Event]) -> list[list[Event]]:
    """Split the events of one action by their kind and sign."""
    directions = np.zeros((MOST_LISTED, len(events[0].change)), np.float32)
    table, stored = np.zeros((MOST_LISTED, COLUMNS), np.int64), 0
    groups: dict[tuple[int, int], list[Event]] = {}
    for event in events:
        kind, sign, stored = assign_kind(directions, table, stored, event.change, ANY_ACTION)
        groups.setdefault((kind, sign), []).append(event)
    return list(groups.values())
