"""Discover subgoals without reward, see them, and use them to learn sparse-reward tasks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dsr.build import build_stage
    from dsr.callbacks.run_folder import RunFolder
    from dsr.config.compose import configure
    from dsr.errors import DsrError
    from dsr.runs.run import load
    from dsr.runs.wrapper import SubgoalBonus

__all__ = ["DsrError", "RunFolder", "SubgoalBonus", "build_stage", "configure", "load"]

# Imported on first use, so that `dsr-train --help` does not wait for torch.
_HOMES = {
    "DsrError": "errors",
    "RunFolder": "callbacks.run_folder",
    "SubgoalBonus": "runs.wrapper",
    "build_stage": "build",
    "configure": "config.compose",
    "load": "runs.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dsr' has no attribute '{name}'")
    return getattr(import_module(f"dsr.{_HOMES[name]}"), name)
