"""The memory of each env's current episode: its states, events and places so far. Each is paid only once."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numba import njit
from torch import Tensor

from dsr.compiled import compiled
from dsr.methods.subgoals.kinds import COLUMNS, HIGH, MOST_EVENTS, NET, assign_kind

MOST_STATES = 512
"""States that an episode remembers in one phase. Once it has that many, no state is new."""
STATES, EVENTS, PAID, PHASE = range(4)
"""The columns of `EpisodeMemory.counts`."""
LEAST_RISE = 0.5
"""How far above the episode's last lasting event the next must end, in units of `SubgoalModel.least_jump`."""
NO_PLACE = -1


class Readings(NamedTuple):
    """What the networks say about each step [envs, time], with no memory of its episode."""

    is_init: np.ndarray
    action: np.ndarray
    before: np.ndarray
    after: np.ndarray
    """With `before`, the features on either side of the step."""
    radius: np.ndarray
    """States whose features lie nearer than this count as the same."""
    is_event: np.ndarray
    age_after_jump: np.ndarray
    """After a lasting event, the age network's output, in units of `SubgoalModel.least_jump`. Else -inf."""
    near: np.ndarray
    """Whether the step ended within reach of each place: [envs, time, places]."""


class Marks(NamedTuple):
    """What each step [envs, time] achieved, given the earlier steps of its episode."""

    is_forward: np.ndarray
    """It was an event, and did not undo one. Opening a door is forward, and closing it is not."""
    is_progress: np.ndarray
    """It is paid: in a new state, its kind's times done minus times undone set a record for the episode."""
    place: np.ndarray
    """The place that it reached for the first time."""
    is_new: np.ndarray


class EpisodeMemory(NamedTuple):
    """Tables of a fixed size, with one row for each env."""

    counts: Tensor
    """How much of `states`, `events` and `paid_states` is in use, and the episode's phase."""
    top_ages: Tensor
    """The age after the episode's latest lasting event."""
    states: Tensor
    paid_states: Tensor
    """The states in which an event was paid."""
    directions: Tensor
    events: Tensor
    """With `directions`, the episode's different events and their kinds, as `assign_kind` stores them."""
    reached: Tensor
    """For each place, whether the episode has been there."""

    @classmethod
    def empty(cls, envs: int, features: int, places: int) -> "EpisodeMemory":
        return cls(
            counts=torch.zeros(envs, 4, dtype=torch.int64),
            top_ages=torch.zeros(envs),
            states=torch.zeros(envs, MOST_STATES, features),
            paid_states=torch.zeros(envs, MOST_EVENTS, features),
            directions=torch.zeros(envs, MOST_EVENTS, features),
            events=torch.zeros(envs, MOST_EVENTS, COLUMNS, dtype=torch.int64),
            reached=torch.zeros(envs, places, dtype=torch.bool),
        )

    def record(self, readings: Readings, place_phases: np.ndarray) -> Marks:
        is_forward, is_progress, is_new = np.zeros((3, *readings.is_init.shape), bool)
        marks = Marks(is_forward, is_progress, np.full(readings.is_init.shape, NO_PLACE), is_new)
        arrays: list[Any] = [
            *(part.numpy() for part in self),
            *readings,
            readings.after - readings.before,
            place_phases,
            marks,
        ]
        _record(*arrays)
        return marks


@compiled
def is_rise(age: float, top_age: float) -> bool:
    """Is the age clearly above that of the last lasting event? If not, the agent has only gone in a loop."""
    return age > top_age + LEAST_RISE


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
def _count_event(
    directions: np.ndarray, events: np.ndarray, counts: np.ndarray, change: np.ndarray, action: int
) -> tuple[bool, bool]:
    """Count an event for or against its kind. Returns whether it is forward, and whether it is a new high."""
    kind, sign, counts[EVENTS] = assign_kind(directions, events, counts[EVENTS], change, action)
    if kind == len(events):
        return True, False
    events[kind, NET] += sign
    is_high = events[kind, NET] > events[kind, HIGH]
    events[kind, HIGH] += is_high
    return sign > 0, is_high


@compiled
def _record(
    all_counts: np.ndarray,
    top_ages: np.ndarray,
    states: np.ndarray,
    paid_states: np.ndarray,
    directions: np.ndarray,
    events: np.ndarray,
    reached: np.ndarray,
    is_init: np.ndarray,
    action: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    radius: np.ndarray,
    is_event: np.ndarray,
    age_after_jump: np.ndarray,
    near: np.ndarray,
    change: np.ndarray,
    place_phases: np.ndarray,
    marks: Marks,
) -> None:
    is_forward, is_progress, place, is_new = marks
    for env in range(len(is_init)):
        counts = all_counts[env]
        for t in range(is_init.shape[1]):
            state, same_radius = after[env, t], radius[env, t]
            if is_init[env, t]:
                counts[:], reached[env], top_ages[env] = 0, False, -np.inf
                _add_if_new(states[env], counts, STATES, before[env, t], same_radius)
            forward = is_high = False
            if is_event[env, t]:
                forward, is_high = _count_event(
                    directions[env], events[env], counts, change[env, t], action[env, t]
                )
            if is_rise(age_after_jump[env, t], top_ages[env]):
                # The world has changed for good, whether or not the features show it.
                top_ages[env], counts[STATES], forward, is_high = age_after_jump[env, t], 0, True, True
                counts[PHASE] += 1
            is_forward[env, t] = forward
            is_progress[env, t] = is_high and _add_if_new(paid_states[env], counts, PAID, state, same_radius)
            is_new[env, t] = _add_if_new(states[env], counts, STATES, state, same_radius)
            for index in range(len(place_phases)):
                if near[env, t, index] and place_phases[index] == counts[PHASE] and not reached[env, index]:
                    reached[env, index], place[env, t] = True, index
                    break
