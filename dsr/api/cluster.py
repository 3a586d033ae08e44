"""Deciding who starts the ranks. Lightning assumes that `srun` has, in every SLURM allocation."""

import os

import torch
from lightning.pytorch.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)

from dsr.config.sections import TrainerSettings
from dsr.errors import DsrError

FIRST_SPECIAL_STEP = 0xFFFFFFF0
"""SLURM gives step ids from here up to a batch script or an interactive shell, not to `srun`."""


class SrunRanks(SLURMEnvironment):
    """Each task of the step is a rank, however the allocation was asked for."""

    def __init__(self) -> None:
        super().__init__(auto_requeue=False)

    @staticmethod
    def _validate_srun_variables() -> None: ...

    def validate_settings(self, num_devices: int, num_nodes: int) -> None: ...

    def world_size(self) -> int:
        return srun_tasks()


def srun_tasks() -> int:
    """How many copies of this program `srun` has started."""
    step = os.environ.get("SLURM_STEP_ID")
    if step is None or not 0 <= int(step) < FIRST_SPECIAL_STEP:
        return 1
    return int(os.environ.get("SLURM_STEP_NUM_TASKS") or os.environ.get("SLURM_NTASKS", "1"))


def cluster_environment(settings: TrainerSettings) -> ClusterEnvironment | None:
    """`None` leaves the choice to Lightning."""
    in_slurm = "SLURM_NTASKS" in os.environ or "SLURM_JOB_ID" in os.environ
    if TorchElasticEnvironment.detect() or not in_slurm:
        return None
    devices = _devices(settings)
    ranks, tasks = devices * settings.num_nodes, srun_tasks()
    if ranks == tasks > 1:
        return SrunRanks()
    if ranks == 1 or (tasks == 1 and (settings.num_nodes == 1 or "NODE_RANK" in os.environ)):
        return LightningEnvironment()
    raise DsrError(
        f"The trainer has {ranks} ranks, and srun started {tasks}. "
        f"Start it with srun --nodes={settings.num_nodes} --ntasks-per-node={devices}."
    )


def _devices(settings: TrainerSettings) -> int:
    if isinstance(settings.devices, list):
        return len(settings.devices)
    if isinstance(settings.devices, int) and settings.devices > 0:
        return settings.devices
    return 1 if settings.accelerator == "cpu" else max(1, torch.cuda.device_count())
