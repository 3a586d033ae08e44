"""A learning rate that falls over the budget."""

from typing import TYPE_CHECKING, Any

from dsr.callbacks.base import Schedule

if TYPE_CHECKING:
    from dsr.stages.base import Stage


class LinearDecay(Schedule[Any]):
    """To zero, over the last `share` of the budget, so that the weights come to rest."""

    def __init__(self, optimizer: str, share: float = 1.0) -> None:
        self.optimizer, self.share = optimizer, share

    def before_batch(self, stage: "Stage") -> None:
        left = 1 - stage.steps / stage.config.steps
        for group in stage.descent.optimizers[self.optimizer].param_groups:
            group["lr"] = stage.config.optimizer.lr * min(1, left / self.share)
