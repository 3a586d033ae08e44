"""Which subgoal did a step reach? The bonus, the skills and the figures all ask here."""

from typing import NamedTuple

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor

from dsr.methods.subgoals.events.changes import Changes
from dsr.methods.subgoals.events.events import Transitions
from dsr.methods.subgoals.events.triggers import NO_EVENT, event_of
from dsr.methods.subgoals.model import MOST_SUBGOALS, SubgoalModel
from dsr.methods.subgoals.novelty.ruler import Ruler

NONE = NO_EVENT
"""In place of an id."""


class Reached(NamedTuple):
    """What some steps [envs, time] reached. All but `undone` hold ids, or `NONE`."""

    event: np.ndarray
    undone: np.ndarray
    """The index of the event that the step takes back, as spending wood takes back collecting it."""
    place: np.ndarray
    """The place within whose reach the step ended, if it belongs to the episode's phase."""
    first_visit: np.ndarray
    """The same, if the episode had not been there before."""

    def mask(self) -> np.ndarray:
        """[envs, time, ids]. A step can reach both an event and a place."""
        ids = np.arange(MOST_SUBGOALS)
        return (self.event[..., None] == ids) | (self.place[..., None] == ids)

    def ids(self) -> np.ndarray:
        """Each step's event, or else the place that it is the first to reach."""
        return np.where(self.event == NONE, self.first_visit, self.event)

    def without(self, ids: list[int]) -> "Reached":
        """As if these subgoals had not been reached."""
        if not ids:
            return self
        names = ("event", "place", "first_visit")
        return self._replace(
            **{name: np.where(np.isin(getattr(self, name), ids), NONE, getattr(self, name)) for name in names}
        )


def nothing_had(envs: int) -> Tensor:
    return torch.zeros(envs, MOST_SUBGOALS, dtype=torch.bool)


def track(
    model: SubgoalModel,
    ruler: Ruler,
    steps: Transitions,
    states: dict[str, Tensor] | TensorDict,
    had: np.ndarray,
    changes: Changes | None = None,
) -> Reached:
    """Follow the next steps of some episodes, env by env. `states` are the observations that they reached.

    `had` [envs, ids] holds what each env's episode has reached so far, and is brought up to date.
    """
    events, shape = model.events, (len(had), -1)
    changes = events.changes(steps) if changes is None else changes
    event, undone = np.full((2, len(steps.is_first)), NONE)
    if len(changes.step) or events.needs_reading:
        event = model.event_ids(event_of(events.matches(steps, changes)))
    if len(changes.step):
        undone = events.triggers.undone(changes, steps.labels[:, 0], steps.is_first)
    event, undone, is_first = (column.reshape(shape) for column in (event, undone, steps.is_first))
    reached = Reached(event, undone, np.full_like(event, NONE), np.full_like(event, NONE))
    near = model.places.within_reach(states, ruler).reshape(*event.shape, -1) if model.places else None
    is_eventful = (is_first | (event != NONE)).any(0)
    for t in range(event.shape[1]):
        if is_eventful[t]:
            had[is_first[:, t]] = False
            (envs,) = (event[:, t] != NONE).nonzero()
            had[envs, event[envs, t]] = True
        if near is not None and near[:, t].any():
            _visit(model, near[:, t], had, reached.place[:, t], reached.first_visit[:, t])
    return reached


def _visit(
    model: SubgoalModel, near: np.ndarray, had: np.ndarray, place: np.ndarray, first_visit: np.ndarray
) -> None:
    """Fill in one time step's `place` and `first_visit`.

    Phases count only discovery's lasting events, since the places were found before any other was known.
    """
    first_id = model.events.discovered
    phase = (had[:, :first_id] & model.events.is_lasting[:first_id]).sum(1, keepdims=True)
    is_there = near & (model.places.phases[: near.shape[1]].cpu().numpy() == phase)
    (envs,) = is_there.any(1).nonzero()
    ids = place[envs] = first_id + is_there[envs].argmax(1)
    first_visit[envs] = np.where(had[envs, ids], NONE, ids)
    had[envs, ids] = True


def track_batch(
    model: SubgoalModel, ruler: Ruler, batch: TensorDict, had: Tensor, changes: Changes | None = None
) -> Reached:
    """The same for a batch [envs, time]."""
    states = {key: batch["next", key].flatten(0, 1) for key in model.events.spec.shapes}
    return track(model, ruler, model.events.transitions(batch), states, had.numpy(), changes)
