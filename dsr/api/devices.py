"""Choosing a device that torch can really run on. `torch.cuda.is_available()` only counts GPUs."""

import os
import warnings

import torch

from dsr.config.schema import Config
from dsr.config.sections import TrainerSettings
from dsr.envs import backend_for
from dsr.errors import DsrError, DsrWarning


def usable_accelerator(config: Config) -> str:
    """`auto` is CUDA or the CPU. Lightning would also pick Apple's MPS, on which dsr is untested."""
    settings = config.trainer
    if settings.accelerator not in ("auto", "cuda", "gpu"):
        return settings.accelerator
    if settings.accelerator == "auto" and torch.cuda.device_count() and not _gains_from_a_gpu(config):
        return "cpu"
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        has_gpu = torch.cuda.is_available()
        failure = _failure_of_a_kernel(settings) if has_gpu else None
    if has_gpu and not failure:
        return "cuda"
    # Torch gives its reason, such as an old driver or an old GPU, only as a warning.
    reason = " ".join(" ".join([*(str(each.message) for each in caught), failure or ""]).split())
    if not reason:
        # There is no GPU at all. If one was asked for, Lightning will say so.
        return "cpu" if settings.accelerator == "auto" else settings.accelerator
    # Each rank tries only its own GPU, and one that fell back to the CPU alone would hang the others.
    if settings.accelerator != "auto" or _wants_several(settings):
        raise DsrError(
            f"Torch cannot run on the GPU: {reason} Give trainer.accelerator=cpu, or another torch."
        )
    warnings.warn(f"Training on the CPU, since torch cannot run on the GPU: {reason}", DsrWarning, 1)
    return "cpu"


def _wants_several(settings: TrainerSettings) -> bool:
    is_one = settings.devices == 1 or (isinstance(settings.devices, list) and len(settings.devices) == 1)
    return not is_one or settings.num_nodes > 1


def _gains_from_a_gpu(config: Config) -> bool:
    """Our networks without convolutions are so small that the CPU is faster: see docs/speed.md."""
    names_devices = config.trainer.devices != 1 or config.trainer.num_nodes > 1
    if names_devices or config.compile == "cuda-graph" or config.model.target:
        return True
    return config.model.grid_cnn or backend_for(config.env).kind() == "pixels"


def _failure_of_a_kernel(settings: TrainerSettings) -> str | None:
    """On this rank's own GPU, so that no rank opens a context on another's."""
    rank = int(os.environ.get("LOCAL_RANK") or os.environ.get("SLURM_LOCALID") or 0)
    gpus = settings.devices if isinstance(settings.devices, list) else range(torch.cuda.device_count())
    try:
        gpu = gpus[rank % len(gpus)] if gpus else 0
        (torch.ones(1, device=f"cuda:{gpu}") + 1).item()
    except (RuntimeError, AssertionError) as error:
        return str(error).partition("\n")[0]
    return None
