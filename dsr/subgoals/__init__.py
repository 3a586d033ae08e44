"""Sets of subgoals. The bonuses that pay for them live in `dsr.bonuses`, and are named from here too."""

from importlib import import_module
from typing import Any

__all__ = [
    "DIAYN",
    "ETD",
    "Bonus",
    "DecisionStates",
    "InfoBot",
    "Landmarks",
    "Novelty",
    "Pellets",
    "RandomEncoder",
    "Subgoals",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'dsr.subgoals' has no attribute '{name}'")
    return getattr(import_module("dsr.bonuses"), name)
