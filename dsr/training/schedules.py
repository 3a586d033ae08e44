"""Callbacks that change a setting as training goes on."""

from typing import Any

from lightning.pytorch import Callback, Trainer
from torch import Tensor

from dsr.config.sections import EntropySettings, LossSettings
from dsr.training.fading import BonusFade
from dsr.training.stage import Stage


class Schedule(Callback):
    """A callback with three simpler hooks, each of which gets the stage."""

    def at_start(self, stage: Any) -> None: ...
    def before_batch(self, stage: Any) -> None: ...

    def after_batch(self, stage: Any, outputs: dict[str, float]) -> None:
        """`outputs` is what the stage's `learn` returned."""

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        self.at_start(pl_module)

    def on_train_batch_start(self, trainer: Trainer, pl_module: Any, batch: Any, batch_idx: int) -> None:
        self.before_batch(pl_module)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        self.after_batch(pl_module, outputs or {})


class EntropyAnnealing(Schedule):
    """Starts with a larger entropy weight.

    Otherwise an action that pays only later, such as opening a door, dies out before it has paid.
    """

    def __init__(self, settings: EntropySettings, loss: LossSettings) -> None:
        self.settings, self.final = settings, loss.arguments.get("entropy_coeff")

    def before_batch(self, stage: Stage) -> None:
        if not self.final:
            return
        left = max(0.0, 1 - stage.steps / self.settings.steps)
        weight = self.final * (1 + left * (self.settings.boost - 1))
        if isinstance(getattr(stage.loss, "entropy_coeff", None), Tensor):  # As in TorchRL's losses.
            stage.loss.entropy_coeff.fill_(weight)
        else:
            stage.loss.entropy_coeff = weight


class BarrierFade(Schedule):
    """Lowers the loss's barrier as a bonus fades.

    An agent that begins to fail after the fade has no reward at all. The full barrier would then push it to
    random play, from which it cannot recover. A dense reward needs no such help.
    """

    LEAST_SHARE = 0.2
    """Some barrier stays, so that the agent can still find a better prize. It was chosen on N6S25."""

    def __init__(self, fade: BonusFade, loss: LossSettings) -> None:
        self.fade, self.full = fade, loss.arguments.get("barrier_coeff")

    def before_batch(self, stage: Stage) -> None:
        if self.full:
            share = 1 if self.fade.is_dense else max(self.LEAST_SHARE, self.fade.scheduled(stage.steps))
            stage.loss.barrier_coeff = self.full * share


class LinearDecay(Schedule):
    """Lowers the learning rate to zero over the last `share` of the budget."""

    def __init__(self, optimizer: str, share: float = 1.0) -> None:
        self.optimizer, self.share = optimizer, share

    def before_batch(self, stage: Stage) -> None:
        left = 1 - stage.steps / stage.config.steps
        for group in stage.descent.optimizers[self.optimizer].param_groups:
            group["lr"] = stage.config.optimizer.lr * min(1, left / self.share)
