"""Holding a user's env to Gymnasium's conventions: mending small departures, and naming large ones."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from dsr.envs.actions import ACTION_MASK
from dsr.envs.wrappers import Listener, layers
from dsr.errors import DsrError

OLD_API = (
    "That is Gym's old API. In Gymnasium, reset(seed=None, options=None) returns (observation, info), and "
    "step returns (observation, reward, terminated, truncated, info). Port the env, or wrap it in "
    "shimmy.GymV21CompatibilityV0."
)
ADDED_BY_MAKE = (OrderEnforcing, PassiveEnvChecker, TimeLimit)


def scalar(name: str, value: Any) -> float:
    """A reward or a flag, which may come as an array of one."""
    if isinstance(value, float | int):
        return float(value)
    if np.size(value) != 1 or value is None:
        raise DsrError(f"The env's {name} is {value}, and must be a single number.")
    return float(np.asarray(value).item())


class ApiCheck(Listener):
    """Checks what the user's env returns, before Gymnasium's wrappers fail on it with an obscure error."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        try:
            result: Any = self.env.reset(seed=seed, options=options)
        except TypeError as error:
            if not any(f"keyword argument '{name}'" in str(error) for name in ("seed", "options")):
                raise
            raise DsrError(f"The env's reset takes no seed or no options. {OLD_API}") from None
        if not (isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], dict)):
            raise DsrError(f"The env's reset returns no info. {OLD_API}")
        return result

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        if len(result) != 5:
            raise DsrError(f"The env's step returns {len(result)} values. {OLD_API}")
        observation, reward, terminated, truncated, info = result
        flags = bool(scalar("terminated", terminated)), bool(scalar("truncated", truncated))
        return observation, scalar("reward", reward), *flags, info


def with_api_check(env: gymnasium.Env) -> gymnasium.Env:
    own = next(layer for layer in layers(env) if type(layer) not in ADDED_BY_MAKE)
    return ApiCheck(own).slip_into(env)


class MaskInInfo(Listener):
    """Puts the result of an env's `action_masks()` into `info`, and keeps the latest step for a policy."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self.has_method = env.has_wrapper_attr("action_masks")
        self.latest: tuple[Any, dict[str, Any]] = None, {}

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self._note(*self.env.reset(seed=seed, options=options))
        return self.latest

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._note(observation, info)
        return observation, reward, terminated, truncated, self.latest[1]

    def _note(self, observation: Any, info: dict[str, Any]) -> None:
        if self.has_method and ACTION_MASK not in info:
            info = info | {ACTION_MASK: self.env.get_wrapper_attr("action_masks")()}
        self.latest = observation, info
