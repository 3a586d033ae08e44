"""Making a Gymnasium env from its settings."""

import importlib
from contextlib import closing
from functools import cached_property
from typing import Any

import ale_py
import gymnasium
from gymnasium.envs.classic_control import MountainCarEnv
from gymnasium.wrappers import TimeLimit
from minigrid.envs import FourRoomsEnv, MultiRoomEnv

from dsr.config.env import GymSettings
from dsr.config.variables import revealed
from dsr.envs.base import Backend, BatchedEnv, Info, Started
from dsr.envs.goals import is_goal_env
from dsr.envs.grid.stock import remember_views
from dsr.envs.grid.twins import PLAIN_LAYERS, is_of_a_twins_family, is_plain_minigrid, twin_of
from dsr.envs.gym.conventions import OLD_API, MaskInInfo, with_api_check
from dsr.envs.gym.drawing import can_draw
from dsr.envs.gym.env import GymEnv, GymEnvInWorkers
from dsr.envs.gym.limits import lift_inner_limits, states_a_limit
from dsr.envs.gym.probes import fixed_global_streams, shares_state
from dsr.envs.gym.statistics import load_statistics
from dsr.envs.gym.success import success_so_far, with_stock_rule
from dsr.envs.gym.survey import Survey, fields_of
from dsr.envs.gym.workers import cores_of_a_rank
from dsr.envs.logged import LOGGED_ENV
from dsr.envs.registry import registered
from dsr.envs.spec import EnvSpec, Field, shows_a_scene
from dsr.envs.wrappers import OneLayout
from dsr.errors import DsrError, unknown

CRAFTER = "dsr/Crafter-v0"
TASKS = {
    MultiRoomEnv: "multiroom",
    FourRoomsEnv: "four_rooms",
    MountainCarEnv: "mountain_car",
    ale_py.AtariEnv: "atari",
}

gymnasium.register_envs(ale_py)
gymnasium.register(LOGGED_ENV, "dsr.envs.logged:Logged")
gymnasium.register(CRAFTER, "dsr.envs.crafter:Crafter", max_episode_steps=10_000)


class GymBackend(Backend):
    def __init__(self, settings: GymSettings, spec: EnvSpec | None = None) -> None:
        """With a run's `spec`, the stock env gets that run's time limit and running statistics."""
        self.settings, self.spec = settings, spec

    @property
    def keeps_copies_apart(self) -> bool:
        return self.settings.subprocesses == "each" or bool(self.spec and self.spec.shares_state)

    @cached_property
    def _fields(self) -> list[Field]:
        with fixed_global_streams(), closing(self.stock()) as env:
            return fields_of(env, self.settings)

    def shows_a_scene(self) -> bool:
        return shows_a_scene(self._fields)

    def kind(self) -> str:
        kinds = {field.kind for field in self._fields}
        if "grid" in kinds:
            return "grid"
        return "pixels" if "image" in kinds else "vector"

    def actions(self) -> str:
        with closing(self.stock()) as env:
            return "continuous" if isinstance(env.action_space, gymnasium.spaces.Box) else "discrete"

    def takes_one_choice(self) -> bool:
        with closing(self.stock()) as env:
            return isinstance(env.action_space, gymnasium.spaces.Discrete)

    def is_goal_env(self) -> bool:
        with closing(self.stock()) as env:
            return is_goal_env(env, self._fields)

    def task(self) -> dict[str, Any]:
        if ":" in self.settings.id:
            return {}
        with closing(self._make()) as env:
            world = env.unwrapped
            return {"task": TASKS.get(type(world)), "room_size": getattr(world, "maxRoomSize", None)}

    def describe(self, earlier: EnvSpec | None = None) -> EnvSpec:
        with fixed_global_streams(), closing(self.stock()) as env:
            spec = Survey(env, self.settings, earlier.fields if earlier else ()).spec()
            if not (self.settings.subprocesses == "each" or is_of_a_twins_family(env)):
                shares = shares_state(env, self.stock)
                # Where the probe cannot tell, a user who has asked for processes gets the safe kind.
                spec.shares_state = bool(self.settings.subprocesses) if shares is None else shares
            return spec

    def batched(self, spec: EnvSpec, size: int, seed: int) -> BatchedEnv:
        if (twin := self._twin(spec, size, seed)) is not None:
            return twin
        backend = GymBackend(self.settings, spec)
        if backend.keeps_copies_apart:
            return GymEnvInWorkers(backend, spec, size, seed, workers=size)
        if self.settings.subprocesses:
            return GymEnvInWorkers(backend, spec, size, seed, workers=min(size, cores_of_a_rank()))
        return GymEnv(backend, spec, size, seed)

    def started(self, seed: int, render: bool = False) -> Started:
        env, observation, info = super().started(seed, render)
        if is_plain_minigrid(env, PLAIN_LAYERS | OneLayout):
            remember_views(env.unwrapped, {})
        return env, observation, info

    def _twin(self, spec: EnvSpec, size: int, seed: int) -> BatchedEnv | None:
        """A compiled copy of the env, if there is one that reproduces these settings."""
        settings = self.settings
        reads_more = settings.position_key or settings.success
        reads_otherwise = settings.keys is not None or settings.categorical
        if reads_more or reads_otherwise or settings.subprocesses:
            return None
        if "grid" in spec.shapes and not settings.cell_size:
            with closing(self.stock()) as env:
                return twin_of(env, spec, size, seed)
        return None

    def success(self, before: bool | None, reward: float, terminated: bool, info: Info) -> bool | None:
        return success_so_far(self.settings, before, reward, terminated, info)

    def stock(self, render: bool = False) -> gymnasium.Env:
        env = self._make()
        if render and "rgb_array" in env.metadata.get("render_modes", []):
            env.close()
            env = self._make(render_mode="rgb_array")
            if not can_draw(env):
                env.close()
                env = self._make()
        env = with_api_check(env)
        if self.settings.max_steps:
            lift_inner_limits(env, self.settings.max_steps)
        if self.spec:
            load_statistics(env, self.spec.statistics, keep_updating=False)
            if self.spec.added_time_limit and not states_a_limit(env):
                env = TimeLimit(env, self.spec.added_time_limit)
        if self.settings.layout_seed is not None:
            env = OneLayout(env, self.settings.layout_seed)
        return MaskInInfo(with_stock_rule(env))

    def _make(self, **extra: Any) -> gymnasium.Env:
        settings = self.settings
        module, _, name = settings.id.rpartition(":")
        options: dict[str, Any] = {"max_episode_steps": settings.max_steps, "disable_env_checker": True}
        options |= revealed(settings.arguments()) | extra
        try:
            if module:
                importlib.import_module(module)
            else:
                registered(name)
            return gymnasium.make(name, **options)
        except ImportError as error:
            if name == CRAFTER:
                raise DsrError(
                    'env=crafter needs its extra. In a clone, run: pip install ".[crafter]"'
                ) from None
            raise DsrError(f"Cannot import {settings.id} ({error}). Put its module on PYTHONPATH.") from None
        except (gymnasium.error.Error, TypeError) as error:
            if name not in gymnasium.registry:
                hint = "" if module else " An id that another module registers is written module:Name-v0."
                raise DsrError(f"{unknown('env id', name, gymnasium.registry)}{hint}") from None
            # Gymnasium goes on to list the arguments' values, which may be secrets.
            cause = str(error).partition(" was raised from the environment creator")[0]
            if "must inherit from the gymnasium.Env" in cause or "Gym is incompatible" in cause:
                raise DsrError(f"{name} is no gymnasium.Env. {OLD_API}") from None
            raise DsrError(f"Cannot make {name}; check env.kwargs and its packages: {cause}") from None
