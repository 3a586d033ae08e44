"""Copies of a Gymnasium env that one process steps in turn."""

from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from dsr.envs.achievements import ACHIEVEMENTS_KEY, achieved
from dsr.envs.actions import ACTION_MASK
from dsr.envs.base import Backend, success_code
from dsr.envs.gym.statistics import load_statistics, statistics_of
from dsr.envs.observations import Arrays
from dsr.envs.spec import BYTE_KEYS, EnvSpec, Moments


class _Standardised(gymnasium.Wrapper):
    """Puts everything that training reads into the observation, so that `final_obs` carries it all."""

    def __init__(self, backend: Backend, spec: EnvSpec) -> None:
        super().__init__(backend.stock())
        load_statistics(self.env, spec.statistics, keep_updating=True)
        self.backend, self.env_spec = backend, spec
        self.success: bool | None = None
        self.achieved = np.zeros(len(spec.achievements), bool)
        self.action_space = spec.action.space()
        assert spec.position
        leaves: dict[str, Any] = {
            key: (shape, np.uint8 if key in BYTE_KEYS else np.float32) for key, shape in spec.shapes.items()
        }
        leaves["position"] = (len(spec.position.low),), np.float32
        if spec.has_action_mask:
            leaves[ACTION_MASK] = (spec.action.width,), np.bool_
        if spec.achievements:
            leaves[ACHIEVEMENTS_KEY] = self.achieved.shape, np.bool_
        leaves["cell"] = (), np.int64
        leaves["success"] = (), np.int8
        self.observation_space = spaces.Dict({key: spaces.Box(0, 1, *leaf) for key, leaf in leaves.items()})

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Arrays, dict[str, Any]]:
        self.success = None
        self.achieved = np.zeros_like(self.achieved)
        return self._read(*self.env.reset(seed=seed)), {}

    def step(self, action: Any) -> tuple[Arrays, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(self.env_spec.action.to_env(action))
        self.success = self.backend.success(self.success, float(reward), terminated, info)
        return self._read(observation, info), float(reward), terminated, truncated, {}

    def _read(self, observation: Any, info: dict[str, Any]) -> Arrays:
        arrays = self.backend.read(self.env_spec, self.env, observation, info)
        if names := self.env_spec.achievements:
            self.achieved = arrays[ACHIEVEMENTS_KEY] = self.achieved | achieved(names, info)
        return arrays | {"success": success_code(self.success)}

    def running_statistics(self) -> list[Moments]:
        return statistics_of(self.env)


def _without_outcomes(arrays: Arrays) -> Arrays:
    return {key: value for key, value in arrays.items() if key not in ("success", ACHIEVEMENTS_KEY)}


class Copies:
    """Its methods are those of `BatchedEnv`. Its copies have the seeds from `first_seed` on."""

    def __init__(self, backend: Backend, spec: EnvSpec, size: int, first_seed: int) -> None:
        makers: list[Any] = [partial(_Standardised, backend, spec)] * size
        self.envs = SyncVectorEnv(makers, autoreset_mode=AutoresetMode.SAME_STEP)
        self.first_seed: int | None = first_seed
        self.current: Arrays = {}

    def restart(self, which: np.ndarray) -> Arrays:
        if which.any():
            options = None if which.all() else {"reset_mask": which}
            self.current, _ = self.envs.reset(seed=self.first_seed, options=options)
            self.first_seed = None
        return _without_outcomes(self.current)

    def advance(self, action: np.ndarray) -> tuple[Arrays, Arrays, Arrays]:
        self.current, reward, terminated, truncated, info = self.envs.step(action)
        reached = {key: value.copy() for key, value in self.current.items()}
        for env in np.flatnonzero(terminated | truncated):
            for key, value in info["final_obs"][env].items():
                reached[key][env] = value
        outcome = {"reward": reward.astype(np.float32), "terminated": terminated, "truncated": truncated}
        outcome["success"] = reached.pop("success")
        return reached, outcome, _without_outcomes(self.current)

    def statistics(self) -> list[list[Moments]]:
        return [] if self.envs.closed else list(self.envs.call("running_statistics"))

    def close(self) -> None:
        self.envs.close()
