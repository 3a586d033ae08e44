"""Any Gymnasium env with discrete actions."""

import importlib
import multiprocessing
import signal
import sys
from contextlib import closing
from functools import partial
from typing import Any

import ale_py
import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from minigrid.minigrid_env import MiniGridEnv

from dsr.config.sections import GymSettings
from dsr.envs.base import Backend, BatchedEnv
from dsr.envs.observations import Arrays, describe, locate, read
from dsr.envs.spec import EnvSpec, Field, Position
from dsr.errors import DsrError, unknown

FALLBACK_TIME_LIMIT = 1000
SURVEY_STEPS = 500
CELLS_PER_AXIS = 20

gymnasium.register_envs(ale_py)


def succeeded(terminated: bool, reward: float, previous_reward: float, info: dict[str, Any]) -> bool:
    """The env's own word, or else an ending that pays more than the step before or stops a running cost."""
    if "is_success" in info:
        return bool(info["is_success"])
    return terminated and (reward > previous_reward or reward == previous_reward < 0)


class _Standardised(gymnasium.Wrapper):
    """Puts everything that training reads into the observation, so that `final_obs` carries it all."""

    def __init__(self, backend: "GymBackend", spec: EnvSpec) -> None:
        if multiprocessing.current_process().name.startswith("Worker<AsyncVectorEnv>"):
            # The trainer gets these too, and needs its envs until it has saved.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        super().__init__(backend.stock())
        self.read = partial(backend.read, spec, self.env)
        self.previous_reward = 0.0
        self.action_space = spaces.Discrete(spec.actions)
        self.first_action = spec.first_action
        assert spec.position
        leaves: dict[str, Any] = {
            key: (shape, np.float32 if key == "vector" else np.uint8) for key, shape in spec.shapes.items()
        }
        leaves |= {"position": ((len(spec.position.low),), np.float32), "cell": ((), np.int64)}
        leaves["success"] = ((), np.uint8)
        self.observation_space = spaces.Dict({key: spaces.Box(0, 1, *leaf) for key, leaf in leaves.items()})

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Arrays, dict[str, Any]]:
        self.previous_reward = 0.0
        return self.read(*self.env.reset(seed=seed)) | {"success": np.array(0, np.uint8)}, {}

    def step(self, action: Any) -> tuple[Arrays, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(int(action) + self.first_action)
        success = succeeded(terminated, float(reward), self.previous_reward, info)
        self.previous_reward = float(reward)
        arrays = self.read(observation, info) | {"success": np.array(success, np.uint8)}
        return arrays, float(reward), terminated, truncated, {}


class GymEnv(BatchedEnv):
    def __init__(self, backend: "GymBackend", spec: EnvSpec, size: int, seed: int) -> None:
        super().__init__(spec, size)
        # A spawned worker would import torch anew, which takes seconds and half a gigabyte each.
        in_processes = partial(AsyncVectorEnv, context="fork" if sys.platform == "linux" else None)
        vector_env: Any = in_processes if backend.settings.subprocesses else SyncVectorEnv
        makers: Any = [partial(_Standardised, backend, spec)] * size
        self.envs: Any = vector_env(makers, autoreset_mode=AutoresetMode.SAME_STEP)
        self.first_seed: int | None = seed

    def begin(self) -> Arrays:
        current, _ = self.envs.reset(seed=self.first_seed)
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
        return reached, outcome | {"success": reached.pop("success").astype(bool)}, current

    def close(self, *, raise_if_closed: bool = True) -> None:
        self.envs.close()


class GymBackend(Backend):
    def __init__(self, settings: GymSettings) -> None:
        self.settings = settings

    def stock(self, render: bool = False) -> gymnasium.Env:
        env = self._make()
        if render and "rgb_array" in env.metadata.get("render_modes", []):
            env.close()
            env = self._make(render_mode="rgb_array")
        if env.spec is None or env.spec.max_episode_steps is None:
            own_limit = env.unwrapped.max_steps if isinstance(env.unwrapped, MiniGridEnv) else None
            env = gymnasium.wrappers.TimeLimit(env, own_limit or FALLBACK_TIME_LIMIT)
        return env

    def _make(self, **extra: Any) -> gymnasium.Env:
        settings = self.settings
        module, _, name = settings.id.rpartition(":")
        try:
            if module:
                importlib.import_module(module)
            options: dict[str, Any] = {"max_episode_steps": settings.max_steps, "disable_env_checker": True}
            return gymnasium.make(name, **(options | settings.kwargs | extra))
        except ImportError as error:
            raise DsrError(f"Cannot import {settings.id} ({error}). Put its module on PYTHONPATH.") from None
        except (gymnasium.error.Error, TypeError) as error:
            if name not in gymnasium.registry:
                raise unknown("env id", name, gymnasium.registry) from None
            raise DsrError(f"Cannot make {name}; check env.kwargs and its packages: {error}") from None

    def batched(self, spec: EnvSpec, size: int, seed: int) -> BatchedEnv:
        return GymEnv(self, spec, size, seed)

    def describe(self) -> EnvSpec:
        with closing(self.stock()) as env:
            if not isinstance(env.action_space, spaces.Discrete):
                raise DsrError(
                    f"{self.settings.id} has the actions {env.action_space}, and dsr needs discrete ones, "
                    "not continuous or compound. Register it with a wrapper such as DiscretizeAction."
                )
            fields = list(describe(env.observation_space, isinstance(env.unwrapped, MiniGridEnv)))
            if not fields:
                raise DsrError(f"{self.settings.id} shows only text. Wrap it to give arrays or integers.")
            source = self._position_source(env, fields)
            seen, positions = self._survey(env, fields, source)
            low, high = _vector_range(env.observation_space, fields, seen)
            return EnvSpec(
                actions=int(env.action_space.n),
                first_action=int(env.action_space.start),
                shapes={key: value.shape for key, value in seen[0].items()},
                fields=fields,
                extras=["position", "cell"],
                position=self._position(env, source, positions, low, high),
                vector_centre=((low + high) / 2).tolist(),
                vector_scale=((high - low) / 2).tolist(),
            )

    def _position_source(self, env: gymnasium.Env, fields: list[Field]) -> str:
        observation, info = env.reset(seed=0)
        if key := self.settings.position_key:
            parts = observation if isinstance(observation, dict) else {}
            if key not in {*parts, *info}:
                raise unknown("env.position_key", key, {*parts, *info})
            return "observation" if key in parts else "info"
        if isinstance(env.unwrapped, MiniGridEnv):
            return "agent"
        return "vector" if "vector" in read(fields, observation) else "thumbnail"

    def _survey(
        self, env: gymnasium.Env, fields: list[Field], source: str
    ) -> tuple[list[Arrays], np.ndarray]:
        """Random play with a fixed seed, for the ranges that the env does not state."""
        env.action_space.seed(0)
        observation, info = env.reset(seed=0)
        seen, positions = [], []
        for _ in range(SURVEY_STEPS):
            seen.append(read(fields, observation))
            positions.append(locate(source, self.settings.position_key, env, observation, info, seen[-1]))
            observation, _, terminated, truncated, info = env.step(env.action_space.sample())
            if terminated or truncated:
                observation, info = env.reset()
        return seen, np.stack(positions)

    def _position(
        self, env: Any, source: Any, positions: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> Position:
        key = self.settings.position_key
        if source == "agent":
            low, high = np.zeros(2), np.array([env.unwrapped.width, env.unwrapped.height]) - 1.0
        elif source != "vector":
            low, high = _range(env.observation_space[key] if source == "observation" else None, positions)
        whole = np.issubdtype(positions.dtype, np.integer)
        cell_size = self.settings.cell_size or (1 if whole else (high - low) / CELLS_PER_AXIS)
        sizes = np.broadcast_to(cell_size, low.shape)
        return Position(
            source=source, key=key, low=low.tolist(), high=high.tolist(), cell_size=sizes.tolist()
        )


def _range(space: spaces.Space | None, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The space's bounds where they mean something, and elsewhere three times the range that was seen."""
    least, most = samples.min(0).astype(float), samples.max(0).astype(float)
    spread = np.where(most > least, most - least, 1)
    low, high = least - spread, most + spread
    if isinstance(space, spaces.Box):
        stated_low, stated_high = space.low.ravel().astype(float), space.high.ravel().astype(float)
        stated = (stated_low < stated_high) & (stated_high < stated_low + 1e6)
        low, high = np.where(stated, stated_low, low), np.where(stated, stated_high, high)
    return low, high


def _vector_range(space: Any, fields: list[Field], seen: list[Arrays]) -> tuple[np.ndarray, np.ndarray]:
    ranges, start = [np.empty((2, 0))], 0
    for field in (field for field in fields if field.kind in ("box", "discrete")):
        width = sum(field.classes) or int(np.prod(field.shape))
        leaf = space
        for key in field.path:
            leaf = leaf[key]
        if isinstance(leaf, spaces.Box):
            ranges.append(
                np.array(_range(leaf, np.stack([row["vector"][start : start + width] for row in seen])))
            )
        else:
            ranges.append(np.array([[-1.0] * width, [1.0] * width]))  # Leaves zeros and ones as they are.
        start += width
    low, high = np.concatenate(ranges, axis=1)
    return low, high
