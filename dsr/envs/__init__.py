"""Batched TorchRL envs: the compiled gridworld, Atari, and any Gymnasium env."""

from dsr import torchrl_import  # noqa: F401
from dsr.config.env import AtariSettings, GridSettings, GymSettings
from dsr.envs.base import Backend
from dsr.envs.spec import EnvSpec


def backend_for(settings: GridSettings | AtariSettings | GymSettings, spec: EnvSpec | None = None) -> Backend:
    """Give a run's `spec` for a stock env that behaves as it did in that run's training."""
    # Imported on demand: each brings a heavy library that the others do not need.
    if isinstance(settings, GridSettings):
        from dsr.envs.grid.env import GridBackend

        return GridBackend(settings)
    if isinstance(settings, AtariSettings):
        from dsr.envs.atari import AtariBackend

        return AtariBackend(settings)
    from dsr.envs.gym.backend import GymBackend

    return GymBackend(settings, spec)
