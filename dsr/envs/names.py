"""The names that an env gives to its actions, its tiles, and the values and entries of its observation."""

from collections.abc import Mapping
from typing import Any

import gymnasium

from dsr.envs.actions import ActionSpec, Choice


def _attribute(env: gymnasium.Env, name: str) -> Any:
    return env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else None


def action_names(env: gymnasium.Env, action: ActionSpec) -> list[str]:
    """From `action_names`, Atari's `get_action_meanings()`, or an enum `actions` as MiniGrid and NLE have."""
    if (names := _attribute(env, "action_names")) is None:
        if meanings := _attribute(env, "get_action_meanings"):
            names = meanings()
        elif hasattr(members := _attribute(env, "actions"), "__iter__"):
            names = [member.name for member in members if hasattr(member, "name")]
    is_one_for_each = names is not None and isinstance(action, Choice) and len(names) == action.count
    return [str(name).lower() for name in names] if is_one_for_each else []


def tile_names(env: gymnasium.Env) -> list[str]:
    names = _attribute(env, "tile_names")
    return [] if names is None else [str(name) for name in names]


def names_by_part(env: gymnasium.Env, attribute: str) -> dict[str, list[str]]:
    """The env gives a list of names for each part, or just one list if its observation has no parts."""
    if (names := _attribute(env, attribute)) is None:
        return {}
    lists = names if isinstance(names, Mapping) else {"observation": names}
    return {str(part): [str(name) for name in each] for part, each in lists.items()}
