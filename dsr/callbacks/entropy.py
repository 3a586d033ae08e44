"""The entropy schedule of the on-policy stages."""

from typing import TYPE_CHECKING

from torch import Tensor

from dsr.callbacks.base import Schedule
from dsr.config.sections import EntropySettings, LossSettings

if TYPE_CHECKING:
    from dsr.stages.base import Stage


class EntropyAnnealing(Schedule["Stage"]):
    """More entropy at first, or an action that pays only later, such as opening a door, dies out."""

    def __init__(self, settings: EntropySettings, loss: LossSettings) -> None:
        self.settings, self.final = settings, loss.arguments.get("entropy_coeff")

    def before_batch(self, stage: "Stage") -> None:
        if not self.final:
            return
        left = max(0.0, 1 - stage.steps / self.settings.steps)
        weight = self.final * (1 + left * (self.settings.boost - 1))
        if isinstance(getattr(stage.loss, "entropy_coeff", None), Tensor):  # As in TorchRL's losses.
            stage.loss.entropy_coeff.fill_(weight)
        else:
            stage.loss.entropy_coeff = weight
