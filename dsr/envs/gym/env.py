"""Copies of a Gymnasium env as one batched env."""

from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from dsr.envs.base import UNKNOWN, Backend, BatchedEnv
from dsr.envs.gym.workers import EnvWorkers
from dsr.envs.observations import Arrays
from dsr.envs.spec import EnvSpec


class _Standardised(gymnasium.Wrapper):
    """Puts everything that training reads into the observation, so that `final_obs` carries it all."""

    def __init__(self, backend: Backend, spec: EnvSpec) -> None:
        super().__init__(backend.stock())
        self.backend, self.env_spec = backend, spec
        self.success = UNKNOWN
        self.action_space = spec.action.space()
        assert spec.position
        leaves: dict[str, Any] = {
            key: (shape, np.float32 if key == "vector" else np.uint8) for key, shape in spec.shapes.items()
        }
        leaves["position"] = (len(spec.position.low),), np.float32
        leaves["cell"] = (), np.int64
        leaves["success"] = (), np.int8
        self.observation_space = spaces.Dict({key: spaces.Box(0, 1, *leaf) for key, leaf in leaves.items()})

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Arrays, dict[str, Any]]:
        self.success = UNKNOWN
        return self._read(*self.env.reset(seed=seed)), {}

    def step(self, action: Any) -> tuple[Arrays, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(self.env_spec.action.to_env(action))
        if (success := self.backend.success(float(reward), terminated, info)) is not None:
            self.success = success
        return self._read(observation, info), float(reward), terminated, truncated, {}

    def _read(self, observation: Any, info: dict[str, Any]) -> Arrays:
        arrays = self.backend.read(self.env_spec, self.env, observation, info)
        return arrays | {"success": np.array(self.success, np.int8)}


class GymEnv(BatchedEnv):
    def __init__(self, backend: Backend, spec: EnvSpec, size: int, seed: int, subprocesses: bool) -> None:
        super().__init__(spec, size)
        vector_env: Any = EnvWorkers if subprocesses else SyncVectorEnv
        makers = [partial(_Standardised, backend, spec)] * size
        self.envs = vector_env(makers, autoreset_mode=AutoresetMode.SAME_STEP)
        self.first_seed: int | None = seed

    def restart(self, which: np.ndarray) -> Arrays:
        options = None if which.all() else {"reset_mask": which}
        current, _ = self.envs.reset(seed=self.first_seed, options=options)
        self.first_seed = None
        del current["success"]
        return current

    def advance(self, action: np.ndarray) -> tuple[Arrays, Arrays, Arrays]:
        current, reward, terminated, truncated, info = self.envs.step(action)
        reached = {key: value.copy() for key, value in current.items()}
        for env in np.flatnonzero(terminated | truncated):
            for key, value in info["final_obs"][env].items():
                reached[key][env] = value
        del current["success"]
        outcome = {"reward": reward.astype(np.float32), "terminated": terminated, "truncated": truncated}
        outcome["success"] = reached.pop("success")
        return reached, outcome, current

    def close(self, *, raise_if_closed: bool = True) -> None:
        self.envs.close()
