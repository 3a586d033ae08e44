"""A learning rate that falls over the budget."""

from typing import TYPE_CHECKING, Any

from dsr.callbacks.base import Schedule

if TYPE_CHECKING:
    from dsr.stages.base import Stage


class LinearDecay(Schedule[Any]):
    """To zero, so that the weights of inputs that are only noise come to rest there."""

    def __init__(self, optimizer: str) -> None:
        self.optimizer = optimizer

    def before_batch(self, stage: "Stage") -> None:
        for group in stage.descent.optimizers[self.optimizer].param_groups:
            group["lr"] = stage.config.optimizer.lr * (1 - stage.steps / stage.config.steps)
