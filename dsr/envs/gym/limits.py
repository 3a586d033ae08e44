"""An env's time limit, wherever it keeps it."""

from typing import Any

import gymnasium
from ale_py.env import AtariEnv
from gymnasium.wrappers import TimeLimit
from minigrid.minigrid_env import MiniGridEnv

from dsr.envs.wrappers import layers

LONGEST_EPISODE = 50_000
"""The limit for an env that states none but ends its episodes itself, in case a good policy never does."""
ENDLESS_LIMIT = 1000
"""The limit for an env in which random play does not end an episode within `LONGEST_EPISODE` steps."""


def stated_limit(env: gymnasium.Env) -> int | None:
    """The time limit that the env declares. Call it after a reset, since BabyAI sets its limit then."""
    world = env.unwrapped
    limits = [layer._max_episode_steps for layer in layers(env) if isinstance(layer, TimeLimit)]
    if isinstance(world, MiniGridEnv):
        limits.append(world.max_steps)
    if isinstance(world, AtariEnv):
        limits.append(world.ale.getInt("max_num_frames_per_episode"))
    return min(filter(None, limits), default=None)


def states_a_limit(env: gymnasium.Env) -> bool:
    return isinstance(env.unwrapped, MiniGridEnv) or stated_limit(env) is not None


def lift_inner_limits(env: gymnasium.Env, limit: int) -> None:
    """Raise the env's own limits to `limit`. Adding an outer wrapper could only shorten its episodes."""
    layer: Any
    for layer in layers(env):
        if isinstance(layer, TimeLimit):
            layer._max_episode_steps = limit
        elif isinstance(layer, MiniGridEnv):
            vars(layer).update(max_steps=max(layer.max_steps, limit), fixed_max_steps=True)
