"""Batched TorchRL envs: the compiled gridworld, Atari, and any Gymnasium env."""

from dsr import torchrl_import  # noqa: F401
from dsr.config.env import AtariSettings, GridSettings, GymSettings
from dsr.envs.base import Backend


def backend_for(settings: GridSettings | AtariSettings | GymSettings) -> Backend:
    # Imported on demand: each brings a heavy library that the others do not need.
    if isinstance(settings, GridSettings):
        from dsr.envs.grid.env import GridBackend

        return GridBackend(settings)
    if isinstance(settings, AtariSettings):
        from dsr.envs.atari import AtariBackend

        return AtariBackend(settings)
    from dsr.envs.gym.backend import GymBackend

    return GymBackend(settings)
