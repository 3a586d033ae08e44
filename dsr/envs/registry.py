"""Gymnasium's registry of envs."""

import importlib
from dataclasses import replace
from importlib.util import find_spec

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

ROBOTICS = "gymnasium_robotics"


def registered(name: str) -> EnvSpec | None:
    """The entry of an id. Gymnasium-Robotics is slow to import, so that is done only when needed."""
    if name not in gymnasium.registry and find_spec(ROBOTICS):
        importlib.import_module(ROBOTICS)
    return gymnasium.registry.get(name)


def entries_of_the_main_program(wanted: str) -> dict[str, EnvSpec]:
    """What a new process could not register by importing: the envs of a notebook or a script.

    Each entry holds its class itself, which cloudpickle can send. The `wanted` id is always among them.
    """
    entries = {}
    for name, entry in gymnasium.registry.items():
        creator = entry.entry_point
        if isinstance(creator, str) and creator.startswith("__main__:"):
            entries[name] = replace(entry, entry_point=load_env_creator(creator))  # type: ignore[arg-type]
        elif name == wanted or getattr(creator, "__module__", None) == "__main__":
            entries[name] = entry
    return entries
