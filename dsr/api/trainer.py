"""The Trainer that the command uses."""

import inspect
import os
from typing import Any

from lightning.pytorch import Callback, Trainer
from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from dsr.api.cluster import cluster_environment
from dsr.api.devices import usable_accelerator
from dsr.config.schema import Config
from dsr.errors import DsrError, unknown
from dsr.training.progress import Progress

DEFAULTS: dict[str, Any] = {
    "max_epochs": 1,
    "logger": False,
    "enable_checkpointing": False,
    "enable_model_summary": False,
    "enable_progress_bar": False,
    # Under SLURM, Lightning resumes from any hpc_ckpt_* file that it finds there.
    "default_root_dir": os.devnull,
}
REPLACED = {
    "gradient_clip_val": "optimizer.max_grad_norm",
    "gradient_clip_algorithm": "optimizer.max_grad_norm",
    "accumulate_grad_batches": "the size of a batch",
    "log_every_n_steps": "log_every",
}
"""Arguments that do nothing under manual optimisation, and what to set in their place."""


def make_trainer(config: Config, *callbacks: Callback) -> Trainer:
    settings: dict[str, Any] = config.trainer.model_dump()
    accepted = inspect.signature(Trainer).parameters.keys() - {"callbacks", "logger", "plugins"}
    for key in settings.keys() - accepted:
        raise unknown("key", f"trainer.{key}", (f"trainer.{name}" for name in accepted))
    for key in settings.keys() & REPLACED.keys():
        raise DsrError(f"trainer.{key} does nothing in dsr. Set {REPLACED[key]}.")
    if settings.pop("enable_progress_bar", True):
        callbacks = (Progress(), *callbacks)
    settings["accelerator"] = usable_accelerator(config)
    plugins = cluster_environment(config.trainer.model_copy(update={"accelerator": settings["accelerator"]}))
    try:
        trainer = Trainer(**DEFAULTS | settings, callbacks=list(callbacks), plugins=plugins)
    except (MisconfigurationException, ValueError, TypeError, RuntimeError) as error:
        raise DsrError(f"Bad trainer settings: {' '.join(str(error).split())}") from None
    rank_zero_only.rank = trainer.global_rank  # type: ignore[attr-defined]
    return trainer
