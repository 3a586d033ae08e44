"""The entropy schedule of the on-policy stages."""

from typing import Any

from lightning.pytorch import Callback, Trainer

from dsr.config.sections import EntropySettings


class EntropyAnnealing(Callback):
    """More entropy at first, or an action that pays only later, such as opening a door, dies out."""

    def __init__(self, settings: EntropySettings, final: float) -> None:
        self.settings, self.final = settings, final

    def on_train_batch_start(self, trainer: Trainer, stage: Any, *_: Any) -> None:  # type: ignore[override]
        left = max(0.0, 1 - stage.steps / self.settings.steps)
        stage.loss.entropy_coeff = self.final * (1 + left * (self.settings.boost - 1))
