"""The callback that writes a run folder."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer

from dsr import ranks
from dsr.analysis.finish import finish
from dsr.commands import resume_command
from dsr.errors import DsrError
from dsr.runs.claim import check_is_free, claimed, new_folder
from dsr.runs.folder import CHECKPOINT, PLANNED, keep_finished_weights
from dsr.runs.settings import check_is_same_run, write_config
from dsr.training.loggers import RunLoggers
from dsr.training.saving import save, together
from dsr.training.stage import Stage
from dsr.training.stop_signals import StopSignals


class RunFolder(Callback):
    """Writes the config, metrics and checkpoints as a stage trains, and its scores and report at the end.

    SIGTERM and Ctrl-C save and stop at the end of the batch. `out` defaults to the config's. With `resume`,
    the folder may already hold this run; give its `checkpoints/last.ckpt` to `Trainer.fit` as `ckpt_path`.
    """

    def __init__(self, out: str | Path | None = None, resume: bool = False) -> None:
        self.out, self.resume = out, resume
        self.stopped_by: int | None = None
        """The signal that cut the run short."""
        self._signals = StopSignals()
        self._held = ExitStack()
        """The lock and the loggers."""
        self._is_open = False

    def setup(self, trainer: Trainer, pl_module: Any, stage: str) -> None:
        # Last, so that a checkpoint holds what every schedule did with the batch.
        trainer.callbacks = [*(other for other in trainer.callbacks if other is not self), self]  # type: ignore[attr-defined]
        out = self.out or pl_module.config.out
        folder = Path(out or "").expanduser()
        with together(f"write to {out or 'runs'}"):
            if trainer.is_global_zero:
                folder = folder if out else new_folder(pl_module.config.stage)
                self._claim(folder, pl_module, is_new=not out)
        self.folder = ranks.gather(folder)[0]

    def _claim(self, folder: Path, stage: Stage, is_new: bool) -> None:
        self._held.enter_context(claimed(folder, is_new))
        if self.resume:
            check_is_same_run(folder, stage.config)
        else:
            check_is_free(folder)

    def on_load_checkpoint(self, trainer: Trainer, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        if (path := Path(trainer.ckpt_path or "")).name.startswith("hpc_ckpt_") and not self.resume:
            raise DsrError(
                f"Under SLURM, Lightning would start this new run from {path}. Move that file away."
            )

    def on_train_start(self, trainer: Trainer, stage: Stage) -> None:  # type: ignore[override]
        self._open(trainer, stage)
        self._signals.catch(lambda: stage.rollout.is_collecting)
        self._save(trainer, stage)

    def _open(self, trainer: Trainer, stage: Stage) -> None:
        """Start writing to the folder. By now every check has passed, so a refused run changes nothing."""
        goes_on = bool(self.resume and trainer.ckpt_path)
        with together(f"write to {self.folder}"):
            if (self.folder / CHECKPOINT).exists() and not goes_on:
                raise DsrError(f"To resume, give {self.folder / CHECKPOINT} to Trainer.fit as ckpt_path.")
            if trainer.is_global_zero:
                loggers = RunLoggers(stage.config, self.folder, stage.steps)
                keep_finished_weights(self.folder, stage.steps)
                write_config(self.folder, stage.config)
                (self.folder / PLANNED).unlink(missing_ok=True)
                trainer.loggers = [*trainer.loggers, *self._held.enter_context(loggers.opened())]
        self._saved_steps = stage.steps if goes_on else None
        self._is_open = True

    def on_train_batch_end(self, trainer: Trainer, stage: Stage, *_: Any) -> None:  # type: ignore[override]
        flags = [self._signals.number, time.monotonic() - self._saved_at >= stage.config.checkpoint_seconds]
        stop, due = ranks.maximum(torch.tensor(flags)).tolist() if trainer.world_size > 1 else flags
        if stop:
            self.stopped_by, trainer.should_stop = stop, True
        if stop or due:
            self._save(trainer, stage)

    def on_train_end(self, trainer: Trainer, stage: Stage) -> None:  # type: ignore[override]
        self._save(trainer, stage)

    def _save(self, trainer: Trainer, stage: Stage) -> None:
        if stage.steps != self._saved_steps:
            for logger in trainer.loggers:
                logger.save()
            save(trainer, stage, self.folder / CHECKPOINT)
        self._saved_steps, self._saved_at = stage.steps, time.monotonic()

    def on_fit_end(self, trainer: Trainer, stage: Stage) -> None:  # type: ignore[override]
        if not self._is_open:  # No step was left to take.
            self._open(trainer, stage)
        with self._held:
            self._signals.release()
            if trainer.is_global_zero and not (self.stopped_by or self._signals.number):
                with self._signals.interrupting():
                    finish(self.folder, stage.steps, stage.seconds, device_of(trainer))
            self.stopped_by = self.stopped_by or self._signals.number or None

    def on_exception(self, trainer: Trainer, stage: Any, exception: BaseException) -> None:
        with self._held:
            self._held.callback(self._signals.release)
            if self._is_open and stage.rollout.has_failed:
                self._save(trainer, stage)
                self.stopped_by = self._signals.number or None
                exception.add_note(
                    f"Saved at step {stage.steps:,}. Go on with:\n  {resume_command(self.folder)}"
                )


def device_of(trainer: Trainer) -> str:
    device = trainer.strategy.root_device
    name = f"cuda ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else device.type
    return f"{trainer.world_size} x {name}" if trainer.world_size > 1 else name
