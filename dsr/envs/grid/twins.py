"""Compiled copies ("twins") of stock MiniGrid envs, which give the same steps several times faster."""

from typing import Any

import gymnasium
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
from minigrid.envs import MultiRoomEnv

from dsr.config.env import GridSettings
from dsr.envs.grid.env import GridEnv
from dsr.envs.grid.worlds import Grids, StockLevels, Worlds
from dsr.envs.gym.limits import stated_limit
from dsr.envs.spec import EnvSpec
from dsr.envs.wrappers import Listener, layers

FAMILIES = (
    "blockedunlockpickup",
    "crossing",
    "distshift",
    "doorkey",
    "empty",
    "fourrooms",
    "keycorridor",
    "lavagap",
    "multiroom",
    "obstructedmaze",
    "obstructedmaze_v1",
    "unlock",
    "unlockpickup",
)
MODULES = {f"minigrid.envs.{family}" for family in FAMILIES}
PLAIN_LAYERS = OrderEnforcing | PassiveEnvChecker | TimeLimit | Listener
WIDEST_VIEW, LARGEST_SIDE = 31, 500


def is_of_a_twins_family(env: gymnasium.Env) -> bool:
    return type(env.unwrapped).__module__ in MODULES


def is_plain_minigrid(env: gymnasium.Env, harmless: Any = PLAIN_LAYERS) -> bool:
    """Is it of a twin's family, and under no wrappers but `harmless` ones?"""
    *wrappers, _ = layers(env)
    return is_of_a_twins_family(env) and all(isinstance(each, harmless) for each in wrappers)


def twin_of(env: gymnasium.Env, spec: EnvSpec, size: int, seed: int) -> GridEnv | None:
    """The env's twin, or `None`. A subclass or a wrapped env could behave differently, so it has none."""
    world: Any = env.unwrapped
    if not is_plain_minigrid(env) or world.agent_view_size > WIDEST_VIEW:
        return None
    return GridEnv(_worlds(world, size, seed), spec, stated_limit(env) or world.max_steps, world.max_steps)


def _worlds(world: Any, size: int, seed: int) -> Worlds:
    """Layouts come from MiniGrid's generator. MultiRoom's is slower than an episode, so it uses ours."""
    is_plain = world.width == world.height <= LARGEST_SIDE and not world.see_through_walls
    if not (is_plain and isinstance(world, MultiRoomEnv) and world.minNumRooms == world.maxNumRooms):
        return StockLevels(world, size, seed)
    settings = GridSettings(
        name="multiroom",
        rooms=world.maxNumRooms,
        room_size=world.maxRoomSize,
        grid_size=world.width,
        max_steps=world.max_steps,
        view_size=world.agent_view_size,
        goal_vector=False,
        layout_seed=None,
        goal=True,
        doors_open=False,
        random_start=False,
        face_east=False,
    )
    return Grids(settings, size, seed)
