"""The progress bar: steps, steps/s, time left and the stage's key metric."""

import sys
from typing import Any

from lightning.pytorch import Callback, Trainer
from tqdm import tqdm

from dsr.training.stage import Stage


class Progress(Callback):
    def on_train_start(self, trainer: Trainer, stage: Stage) -> None:  # type: ignore[override]
        self.bar = tqdm(
            desc=stage.config.stage,
            total=stage.steps + stage.remaining_batches() * stage.steps_per_batch,
            initial=stage.steps,
            unit=" steps",
            unit_scale=True,
            bar_format="{desc} {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt}, "
            "{rate_noinv_fmt}, {remaining} left{postfix}",
            mininterval=0.3 if sys.stderr.isatty() or "ipykernel" in sys.modules else 10,
            maxinterval=60,
            smoothing=0.1,
            disable=not trainer.is_global_zero,
        )

    def on_train_batch_end(self, trainer: Trainer, stage: Stage, *_: Any) -> None:  # type: ignore[override]
        if name := next((name for name in stage.curves if name in stage.latest), None):
            self.bar.set_postfix_str(f"{name} {stage.latest[name]:.3g}", refresh=False)
        self.bar.update(stage.steps_per_batch)

    def on_train_end(self, trainer: Trainer, stage: Stage) -> None:  # type: ignore[override]
        self.bar.close()
        if trainer.is_global_zero and not stage.remaining_batches():
            # Whole Atari games can take minutes.
            print(f"Scoring on {stage.config.eval_episodes} fresh episodes...", file=sys.stderr)

    def on_exception(self, trainer: Trainer, stage: Stage, exception: BaseException) -> None:  # type: ignore[override]
        if hasattr(self, "bar"):
            self.bar.close()
