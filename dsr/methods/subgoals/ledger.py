"""What each env's episode has reached so far, so that nothing counts twice."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import njit
from torch import Tensor

from dsr.compiled import compiled

MOST_STATES, MOST_EVENTS = 512, 64
SAME_KIND, EXACT_REVERSE = 0.4, -0.85
"""Cosines between changes. One action's are a kind either way round; another's must undo it closely."""
REPEAT = 0.99
STATES, EVENTS, PAID, STAGE = range(4)
LEAST_RISE = 0.5
ACTION, KIND, SIGN, NET, HIGH = range(5)
NO_PLACE = -1


class Signs(NamedTuple):
    """What the networks say of each step [envs, time]."""

    is_init: np.ndarray
    action: np.ndarray
    before: np.ndarray
    after: np.ndarray
    radius: np.ndarray
    is_event: np.ndarray
    jump: np.ndarray
    """On a step that random play never takes back, the age that it reached, in least jumps. Else -inf."""
    near: np.ndarray
    """[envs, time, places]."""


class Marks(NamedTuple):
    """What each step was to its episode."""

    is_forward: np.ndarray
    """An event, and not the undoing of one."""
    is_progress: np.ndarray
    """Such an event, that took its kind to a new high and reached a new state."""
    place: np.ndarray
    """The place that it reached for the first time."""
    is_new: np.ndarray


class Ledger(NamedTuple):
    counts: Tensor
    top_ages: Tensor
    states: Tensor
    paid_states: Tensor
    directions: Tensor
    events: Tensor
    """Each stored event's action, kind and sign. A kind's first holds its net and highest count."""
    reached: Tensor

    @classmethod
    def empty(cls, envs: int, features: int, places: int) -> "Ledger":
        return cls(
            counts=torch.zeros(envs, 4, dtype=torch.int64),
            top_ages=torch.zeros(envs),
            states=torch.zeros(envs, MOST_STATES, features),
            paid_states=torch.zeros(envs, MOST_EVENTS, features),
            directions=torch.zeros(envs, MOST_EVENTS, features),
            events=torch.zeros(envs, MOST_EVENTS, 5, dtype=torch.int64),
            reached=torch.zeros(envs, places, dtype=torch.bool),
        )

    def record(self, signs: Signs, place_stages: np.ndarray) -> Marks:
        is_forward, is_progress, is_new = np.zeros((3, *signs.is_init.shape), bool)
        marks = Marks(is_forward, is_progress, np.full(signs.is_init.shape, NO_PLACE), is_new)
        arrays: list[Any] = [
            *(part.numpy() for part in self),
            *signs,
            signs.after - signs.before,
            place_stages,
            marks,
        ]
        _record(*arrays)
        return marks


@compiled
def is_rise(age: float, top_age: float) -> bool:
    """A jump begins the episode's next stage only if it ends above the last, or a loop would."""
    return age > top_age + LEAST_RISE


@njit
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@njit
def _add_if_new(known: np.ndarray, counts: np.ndarray, column: int, state: np.ndarray, radius: float) -> bool:
    """Once the memory is full, nothing is new."""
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
    """Give an event the kind of the most alike so far. Returns whether it is forward, and a new high.

    A kind's first event is forward: a door is opened before it is closed.
    """
    stored, length = counts[EVENTS], math.sqrt(_dot(change, change))
    kind, sign, likeness = stored, 1, SAME_KIND
    for row in range(stored):
        cosine = _dot(directions[row], change) / length
        if abs(cosine) > likeness and (events[row, ACTION] == action or cosine < EXACT_REVERSE):
            kind, likeness = events[row, KIND], abs(cosine)
            sign = events[row, SIGN] if cosine > 0 else -events[row, SIGN]
    if kind == MOST_EVENTS:
        return True, False
    if stored < MOST_EVENTS and likeness < REPEAT:
        for i in range(len(change)):
            directions[stored, i] = change[i] / length
        events[stored, ACTION], events[stored, KIND], events[stored, SIGN] = action, kind, sign
        events[stored, NET] = events[stored, HIGH] = 0
        counts[EVENTS] += 1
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
    jump: np.ndarray,
    near: np.ndarray,
    change: np.ndarray,
    place_stages: np.ndarray,
    marks: Marks,
) -> None:
    is_forward, is_progress, place, is_new = marks
    for env in range(len(is_init)):
        counts = all_counts[env]
        for t in range(is_init.shape[1]):
            state, same = after[env, t], radius[env, t]
            if is_init[env, t]:
                counts[:], reached[env], top_ages[env] = 0, False, -np.inf
                _add_if_new(states[env], counts, STATES, before[env, t], same)
            forward = is_high = False
            if is_event[env, t]:
                forward, is_high = _count_event(
                    directions[env], events[env], counts, change[env, t], action[env, t]
                )
            if is_rise(jump[env, t], top_ages[env]):
                # The world has changed for good, whether or not the features show it.
                top_ages[env], counts[STATES], forward, is_high = jump[env, t], 0, True, True
                counts[STAGE] += 1
            is_forward[env, t] = forward
            is_progress[env, t] = is_high and _add_if_new(paid_states[env], counts, PAID, state, same)
            is_new[env, t] = _add_if_new(states[env], counts, STATES, state, same)
            for index in range(len(place_stages)):
                if near[env, t, index] and place_stages[index] == counts[STAGE] and not reached[env, index]:
                    reached[env, index], place[env, t] = True, index
                    break
