"""Reading single steps for a frozen bonus. For one step, making a TensorDict takes longer than the work."""

import numpy as np
import torch

from dsr.envs.observations import Arrays
from dsr.methods.subgoals.episode_memory import Readings
from dsr.methods.subgoals.events.events import Transitions
from dsr.methods.subgoals.events.triggers import NO_EVENT
from dsr.methods.subgoals.model import SubgoalModel
from dsr.methods.subgoals.novelty.ruler import Ruler
from dsr.methods.subgoals.places.places import MOST_PLACES


class StepReader:
    """Gives the same `Readings` as the model's batches do. Nothing of the model may change meanwhile."""

    def __init__(self, model: SubgoalModel, ruler: Ruler) -> None:
        self.events, self.ruler, self.features = model.events, ruler, ruler.features
        self.radius = np.full((1, 1), ruler.radius)
        self.no_event = np.full(1, NO_EVENT)
        self.reach = ruler.typical * model.places.reach[: len(model.places)].numpy()
        if len(self.reach):
            self.centres = ruler.project(self.features.embed(model.places.examples.rows())).numpy()
        self.latest: tuple[np.ndarray, np.ndarray] | None = None
        """The features of the last state reached, and which places are near it."""

    def read(self, before: Arrays, after: Arrays) -> Readings:
        """`before` also holds `is_init` and `action`, and `after` holds `done`."""
        is_init, old, new = before["is_init"], self._state(before), self._state(after)
        if self.latest is None or is_init[0]:
            self.latest = self._locate(old)
        point_before, event, undone = self.latest[0], self.no_event, self.no_event
        if any(old[key].tobytes() != new[key].tobytes() for key in old):
            self.latest = self._locate(new)
            labels = self.events.actions.of(torch.from_numpy(before["action"][None]))
            event, undone = self._events(Transitions(old, new, labels, is_init, after["done"]))
        (point, near), event = self.latest, event[None].copy()
        is_lasting = self.events.is_lasting[event]
        return Readings(
            is_init[None], point_before, point, self.radius, near, event, undone[None], is_lasting
        )

    def _state(self, arrays: Arrays) -> Arrays:
        state = {key: arrays[key][None] for key in self.features.shapes}
        return state | {"pixels": state["pixels"][:, -1:]} if self.features.stacked else state

    def _locate(self, state: Arrays) -> tuple[np.ndarray, np.ndarray]:
        tensors = {key: torch.from_numpy(value) for key, value in state.items()}
        point = self.ruler.project(self.features.embed(tensors)).numpy()
        near = np.zeros((1, 1, MOST_PLACES), bool)
        if places := len(self.reach):
            near[..., :places] = np.linalg.norm(self.centres - point, axis=1) < self.reach
        return point[None], near

    def _events(self, step: Transitions) -> tuple[np.ndarray, np.ndarray]:
        """The event that the step is, and the one that it has undone."""
        changes = self.events.changes(step)
        if not len(changes.step):
            return self.no_event, self.no_event
        triggers, arguments = self.events.triggers, (changes, step.labels[:, 0], step.is_first)
        return triggers.events(*arguments), triggers.undone(*arguments)
