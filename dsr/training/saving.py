"""Saving a checkpoint and its replay so that, whenever the process dies, one whole pair is on disk."""

import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.plugins import TorchCheckpointIO

from dsr import ranks
from dsr.errors import DsrError, SharedError
from dsr.files import atomic_writer
from dsr.runs.folder import replay_folder
from dsr.training.stage import Stage


class _InMemory(TorchCheckpointIO):
    """Catches the checkpoint in memory.

    Lightning's writer uses the temporary folder, and so is not atomic.
    """

    def __init__(self) -> None:
        self.content = io.BytesIO()

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        torch.save(checkpoint, self.content)


@contextmanager
def together(action: str) -> Iterator[None]:
    """Wait for all ranks, and if any has failed, fail on all."""
    problem = None
    try:
        yield
    except OSError as error:
        problem = f"Cannot {action}: {error.strerror}."
    except DsrError as error:
        problem = str(error)
    if problem := next(filter(None, ranks.gather(problem)), None):
        raise ranks.shared_error(problem)


def save(trainer: Trainer, stage: Stage, path: Path) -> None:
    """Write the new replay, then the checkpoint, and only then remove the old replay."""
    usual, trainer.strategy.checkpoint_io = trainer.strategy.checkpoint_io, (memory := _InMemory())
    try:
        trainer.save_checkpoint(path, weights_only=False)
    finally:
        trainer.strategy.checkpoint_io = usual
    replay = replay_folder(path, stage.steps)
    action = f"save {path}"
    try:
        with together(action):
            path.parent.mkdir(exist_ok=True)
            stage.save_files(replay)
        with together(action):
            if trainer.is_global_zero:
                with atomic_writer(path) as file:
                    file.write(memory.content.getbuffer())
    except SharedError as error:
        shutil.rmtree(replay, ignore_errors=True)
        raise ranks.shared_error(
            f"{error} The last good checkpoint is kept; mend that, and resume={path.parents[1]}."
        ) from None
    if trainer.is_global_zero:
        for stale in set(path.parent.glob("replay-*")) - {replay}:
            shutil.rmtree(stale)
