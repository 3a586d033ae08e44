"""Discover subgoals without reward, see them, and use them to learn sparse-reward tasks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dsr.analysis.run import load
    from dsr.api.configure import configure
    from dsr.api.skill_actions import SkillActions
    from dsr.api.train import build_stage, solve, train
    from dsr.api.wrapper import SubgoalBonus
    from dsr.config.schema import Config
    from dsr.errors import DsrError
    from dsr.training.run_folder import RunFolder
    from dsr.training.stage import Stage

__all__ = [
    "Config",
    "DsrError",
    "RunFolder",
    "SkillActions",
    "Stage",
    "SubgoalBonus",
    "build_stage",
    "configure",
    "load",
    "solve",
    "train",
]

# Imported on first use, so that `dsr-train --help` does not wait for torch.
_HOMES = {
    "Config": "config.schema",
    "DsrError": "errors",
    "RunFolder": "training.run_folder",
    "SkillActions": "api.skill_actions",
    "Stage": "training.stage",
    "SubgoalBonus": "api.wrapper",
    "build_stage": "api.train",
    "configure": "api.configure",
    "load": "analysis.run",
    "solve": "api.train",
    "train": "api.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dsr' has no attribute '{name}'")
    return getattr(import_module(f"dsr.{_HOMES[name]}"), name)
