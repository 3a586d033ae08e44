"""Making a Gymnasium env from its settings."""

import importlib
from contextlib import closing
from importlib.util import find_spec
from typing import Any

import ale_py
import gymnasium
from gymnasium.envs.classic_control import MountainCarEnv
from gymnasium.wrappers import TimeLimit
from minigrid.envs import FourRoomsEnv, MultiRoomEnv
from minigrid.minigrid_env import MiniGridEnv

from dsr.config.env import GymSettings
from dsr.config.variables import revealed
from dsr.envs.base import Backend, BatchedEnv
from dsr.envs.grid.twins import twin_of
from dsr.envs.gym.drawing import can_draw
from dsr.envs.gym.env import GymEnv
from dsr.envs.gym.success import reported_success, with_stock_rule
from dsr.envs.gym.survey import Survey, fields_of
from dsr.envs.spec import EnvSpec
from dsr.envs.wrappers import OneLayout, layers
from dsr.errors import DsrError, unknown

FALLBACK_TIME_LIMIT = 1000
ROBOTICS = "gymnasium_robotics"
TASKS = {
    MultiRoomEnv: "multiroom",
    FourRoomsEnv: "four_rooms",
    MountainCarEnv: "mountain_car",
    ale_py.AtariEnv: "atari",
}

gymnasium.register_envs(ale_py)


class GymBackend(Backend):
    def __init__(self, settings: GymSettings) -> None:
        self.settings = settings

    def kind(self) -> str:
        with closing(self.stock()) as env:
            kinds = {field.kind for field in fields_of(env)}
        if "grid" in kinds:
            return "grid"
        return "pixels" if "image" in kinds else "vector"

    def actions(self) -> str:
        with closing(self.stock()) as env:
            return "continuous" if isinstance(env.action_space, gymnasium.spaces.Box) else "discrete"

    def task(self) -> dict[str, Any]:
        if ":" in self.settings.id:
            return {}
        with closing(self._make()) as env:
            world = env.unwrapped
            return {"task": TASKS.get(type(world)), "room_size": getattr(world, "maxRoomSize", None)}

    def describe(self) -> EnvSpec:
        with closing(self.stock()) as env:
            return Survey(env, self.settings).spec()

    def batched(self, spec: EnvSpec, size: int, seed: int) -> BatchedEnv:
        settings = self.settings
        reads_more = settings.position_key or settings.cell_size or settings.success
        if "grid" in spec.shapes and not (reads_more or settings.subprocesses):
            with closing(self.stock()) as env:
                if (twin := twin_of(env, spec, size, seed)) is not None:
                    return twin
        return GymEnv(self, spec, size, seed, settings.subprocesses)

    def success(self, reward: float, terminated: bool, info: dict[str, Any]) -> bool | None:
        return reported_success(self.settings.success, reward, terminated, info)

    def stock(self, render: bool = False) -> gymnasium.Env:
        env = self._make()
        if render and "rgb_array" in env.metadata.get("render_modes", []):
            env.close()
            env = self._make(render_mode="rgb_array")
            env = env if can_draw(env) else self._make()
        if self.settings.max_steps:
            _lift_inner_limits(env, self.settings.max_steps)
        elif not any(isinstance(layer, TimeLimit) for layer in layers(env)):
            own_limit = env.unwrapped.max_steps if isinstance(env.unwrapped, MiniGridEnv) else None
            env = TimeLimit(env, own_limit or FALLBACK_TIME_LIMIT)
        if self.settings.layout_seed is not None:
            env = OneLayout(env, self.settings.layout_seed)
        return with_stock_rule(env)

    def _make(self, **extra: Any) -> gymnasium.Env:
        settings = self.settings
        module, _, name = settings.id.rpartition(":")
        options: dict[str, Any] = {"max_episode_steps": settings.max_steps, "disable_env_checker": True}
        options |= revealed(settings.kwargs) | extra
        try:
            if module:
                importlib.import_module(module)
            elif name not in gymnasium.registry and find_spec(ROBOTICS):
                importlib.import_module(ROBOTICS)
            return gymnasium.make(name, **options)
        except ImportError as error:
            raise DsrError(f"Cannot import {settings.id} ({error}). Put its module on PYTHONPATH.") from None
        except (gymnasium.error.Error, TypeError) as error:
            if name not in gymnasium.registry:
                hint = "" if module else " An id that another module registers is written module:Name-v0."
                raise DsrError(f"{unknown('env id', name, gymnasium.registry)}{hint}") from None
            # Gymnasium goes on to list the arguments' values, which may be secrets.
            cause = str(error).partition(" was raised from the environment creator")[0]
            raise DsrError(f"Cannot make {name}; check env.kwargs and its packages: {cause}") from None


def _lift_inner_limits(env: gymnasium.Env, limit: int) -> None:
    """An outer time limit alone could only shorten an episode."""
    layer: Any
    for layer in layers(env):
        if isinstance(layer, TimeLimit):
            layer._max_episode_steps = limit
        elif isinstance(layer, MiniGridEnv):
            vars(layer).update(max_steps=max(layer.max_steps, limit), fixed_max_steps=True)
