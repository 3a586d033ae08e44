"""Finding, among a user's wrappers, the layer that shows what a run was trained on."""

from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np

from dsr.envs.actions import action_spec, effective_action_space
from dsr.envs.base import Backend
from dsr.envs.grid.stock import goal_vector
from dsr.envs.observations import Arrays, leaf_of
from dsr.envs.spec import EnvSpec, Field
from dsr.envs.wrappers import Listener, layers, observation_wrappers


class Recorder(Listener):
    """Records the latest action, observation and info that passed through it."""

    action: Any
    observation: Any
    info: dict[str, Any]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._keep(observation, info)
        return observation, info

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self.action = action
        self._keep(result[0], result[4])
        return result

    def state(self, spec: EnvSpec, backend: Backend) -> Arrays:
        """The latest observation, as a run's networks read it."""
        observation = self.observation
        if "goal" in spec.shapes:
            observation = {**observation, "goal": goal_vector(self)}
        return backend.read(spec, self, observation, self.info)

    def _keep(self, observation: Any, info: dict[str, Any]) -> None:
        # Wrappers above may change either in place.
        self.observation, self.info = deepcopy(observation), dict(info)


def layer_for(spec: EnvSpec, env: gymnasium.Env) -> gymnasium.Env | None:
    """The innermost layer that has the run's actions and observations, and the run's observation wrappers."""
    for layer in reversed(list(layers(env))):
        is_wrapped_alike = set(spec.wrappers or []) <= set(observation_wrappers(layer))
        action_spaces = layer.action_space, effective_action_space(layer)
        acts_alike = any(str(action_spec(space)) == str(spec.action) for space in action_spaces)
        shows_all = all(_shows(layer.observation_space, field) for field in spec.fields)
        if is_wrapped_alike and acts_alike and shows_all:
            return layer
    return None


def _shows(space: gymnasium.Space, field: Field) -> bool:
    if field.kind == "goal":
        return True  # It is read from the level.
    try:
        leaf = leaf_of(space, field)
    except (LookupError, TypeError):
        return False
    if field.kind == "words":
        return True
    classes = np.ravel(getattr(leaf, "nvec", getattr(leaf, "n", []))).tolist()
    return leaf.shape == field.shape and (field.kind != "discrete" or classes == field.classes)
