"""The callback that writes a run folder."""

import signal
import threading
import time
from itertools import count
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer

from dsr import ranks
from dsr.analysis.finish import finish
from dsr.callbacks.loggers import MetricsFile, configured_loggers
from dsr.callbacks.saving import save, together
from dsr.files import write_text
from dsr.runs.folder import CHECKPOINT, CONFIG, SUMMARY, check_is_free, config_text
from dsr.stages.base import Stage

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class RunFolder(Callback):
    """Writes the config, metrics and checkpoints as a stage trains, and its scores and report at the end.

    SIGTERM and Ctrl-C save and stop at the end of the batch. `out` defaults to the config's. With `resume`,
    the folder may already hold this run; give its `checkpoints/last.ckpt` to `Trainer.fit` as `ckpt_path`.
    """

    def __init__(self, out: str | Path | None = None, resume: bool = False) -> None:
        self.out, self.resume = out, resume
        self.stopped_by: int | None = None
        """The signal that cut the run short."""
        self._signal = 0
        self._handlers: dict[signal.Signals, Any] = {}

    def on_fit_start(self, trainer: Trainer, stage: Stage) -> None:  # type: ignore[override]
        # Last, so that a checkpoint holds what every schedule did with the batch.
        trainer.callbacks = [*(other for other in trainer.callbacks if other is not self), self]  # type: ignore[attr-defined]
        out = self.out or stage.config.out
        with together(f"write to {out or 'runs'}"):
            if trainer.is_global_zero:
                self.folder = Path(out).expanduser() if out else _new_folder(stage.config.stage)
                self._open(stage)
        self.folder = Path(ranks.gather(str(self.folder) if trainer.is_global_zero else "")[0])
        loggers = configured_loggers(stage.config, self.folder, stage.steps)
        for logger in loggers:
            logger.log_hyperparams(stage.config.plain())
        trainer.loggers = [*trainer.loggers, MetricsFile(self.folder, stage.steps), *loggers]
        self._saved_steps = stage.steps if self.resume and trainer.ckpt_path else None

    def _open(self, stage: Stage) -> None:
        if not self.resume:
            check_is_free(self.folder)
        (self.folder / CHECKPOINT).parent.mkdir(parents=True, exist_ok=True)
        write_text(
            self.folder / CONFIG, config_text(stage.config.model_copy(update={"out": str(self.folder)}))
        )
        (self.folder / SUMMARY).unlink(missing_ok=True)

    def on_train_start(self, trainer: Trainer, stage: Stage) -> None:  # type: ignore[override]
        # Lightning's own handler talks to the other ranks at once, which can deadlock.
        if threading.current_thread() is threading.main_thread():
            self._handlers = {number: signal.signal(number, self._note) for number in STOP_SIGNALS}
        self._save(trainer, stage)

    def _note(self, number: int, frame: Any) -> None:
        self._signal = number

    def on_train_batch_end(self, trainer: Trainer, stage: Stage, *_: Any) -> None:  # type: ignore[override]
        flags = [self._signal, time.monotonic() - self._saved_at >= stage.config.checkpoint_seconds]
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
        self._release_signals()
        self.stopped_by = self.stopped_by or self._signal or None
        if trainer.is_global_zero and not self.stopped_by:
            finish(self.folder, stage.steps, stage.seconds)

    def on_exception(self, trainer: Trainer, stage: Any, exception: BaseException) -> None:
        self._release_signals()

    def _release_signals(self) -> None:
        # Lightning has put its predecessors' handlers back if it has already torn down.
        for number, handler in self._handlers.items():
            if signal.getsignal(number) == self._note:
                signal.signal(number, handler)


def _new_folder(stage: str) -> Path:
    name = f"{stage}-{time.strftime('%Y%m%d-%H%M%S')}"
    for attempt in count():
        folder = Path("runs", f"{name}-{attempt}" if attempt else name)
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder
