"""The memory of each env's current episode: its states and events so far. Each is paid only once."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numba import njit
from torch import Tensor

from dsr.compiled import compiled
from dsr.methods.subgoals.events.search import MOST_EVENTS
from dsr.methods.subgoals.events.triggers import NO_EVENT

MOST_STATES, MOST_PAID = 512, 64
"""An episode remembers this many states in one phase, and pays for this many events."""
STATES, PAID = range(2)
"""The columns of `EpisodeMemory.counts`."""
NET, HIGH, TIMES_PAID = range(3)
"""The columns of `EpisodeMemory.events`."""


class Readings(NamedTuple):
    """What is known about each step [envs, time], with no memory of its episode."""

    is_init: np.ndarray
    before: np.ndarray
    after: np.ndarray
    """With `before`, the features on either side of the step. `before` is read only where `is_init`."""
    radius: np.ndarray
    """States whose features lie nearer than this count as the same."""
    event: np.ndarray
    undone: np.ndarray
    """With `event`: the index of the event that the step is, and the one that it takes back."""
    is_lasting: np.ndarray


class Marks(NamedTuple):
    """What each step [envs, time] achieved, given the earlier steps of its episode."""

    progress: np.ndarray
    """n if its event is paid, for the nth time in the episode, and else 0.

    An event is paid the first time, and at each new high in a new state.
    """
    is_new: np.ndarray


class EpisodeMemory(NamedTuple):
    """Tables of a fixed size, with one row for each env."""

    counts: Tensor
    """How much of `states` and `paid_states` is in use."""
    states: Tensor
    paid_states: Tensor
    """The states in which an event was paid."""
    events: Tensor
    """For each event, its times done minus times undone, the highest that this has been, and its payments."""

    @classmethod
    def empty(cls, envs: int, features: int) -> "EpisodeMemory":
        return cls(
            counts=torch.zeros(envs, 2, dtype=torch.int64),
            states=torch.zeros(envs, MOST_STATES, features),
            paid_states=torch.zeros(envs, MOST_PAID, features),
            events=torch.zeros(envs, MOST_EVENTS, 3, dtype=torch.int32),
        )

    def record(self, readings: Readings) -> Marks:
        shape = readings.is_init.shape
        marks = Marks(np.zeros(shape, np.int64), np.zeros(shape, bool))
        arrays: list[Any] = [*(part.numpy() for part in self), *readings, marks]
        _record(*arrays)
        return marks


@njit
def _add_if_new(known: np.ndarray, counts: np.ndarray, column: int, state: np.ndarray, radius: float) -> bool:
    """Store `state` unless a known one lies within `radius`. Once the memory is full, nothing is new."""
    if counts[column] == len(known):
        return False
    for row in range(counts[column] - 1, -1, -1):
        squared = 0.0
        for i in range(len(state)):
            squared += (known[row, i] - state[i]) ** 2
            if squared > radius**2:
                break
        else:
            return False
    for i in range(len(state)):
        known[counts[column], i] = state[i]
    counts[column] += 1
    return True


@njit
def _is_record(events: np.ndarray, event: int, undone: int) -> bool:
    """Count a step in its episode's `events`. An event's first time is a record, and so is each new high."""
    if undone != NO_EVENT and undone != event:
        events[undone, NET] -= 1
    if event == NO_EVENT:
        return False
    net = events[event, NET] + 1 if events[event, HIGH] else 1
    is_high = net > events[event, HIGH]
    events[event, NET], events[event, HIGH] = net, max(net, events[event, HIGH])
    return is_high


@compiled
def _record(
    all_counts: np.ndarray,
    states: np.ndarray,
    paid_states: np.ndarray,
    events: np.ndarray,
    is_init: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    radius: np.ndarray,
    event: np.ndarray,
    undone: np.ndarray,
    is_lasting: np.ndarray,
    marks: Marks,
) -> None:
    progress, is_new = marks
    for env in range(len(is_init)):
        counts = all_counts[env]
        for t in range(is_init.shape[1]):
            state, same_radius = after[env, t], radius[env, t]
            if is_init[env, t]:
                counts[:], events[env] = 0, 0
                _add_if_new(states[env], counts, STATES, before[env, t], same_radius)
            is_first_time = event[env, t] != NO_EVENT and not events[env, event[env, t], HIGH]
            is_record = _is_record(events[env], event[env, t], undone[env, t])
            # The features may not show an event, so its first time pays in any state.
            if is_record and (
                _add_if_new(paid_states[env], counts, PAID, state, same_radius) or is_first_time
            ):
                events[env, event[env, t], TIMES_PAID] += 1
                progress[env, t] = events[env, event[env, t], TIMES_PAID]
            if is_first_time and is_lasting[env, t]:
                counts[STATES] = 0
            is_new[env, t] = _add_if_new(states[env], counts, STATES, state, same_radius)
