"""The loss that trains the control features, in discovery and afterwards."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field
from tensordict import TensorDict
from torch import nn

from dsr.config.types import Weight
from dsr.training.loss import Key, KeyedLoss


class InverseLoss(KeyedLoss):
    """Inverse dynamics with a penalty on any change in the features.

    The features of two states must predict the first action between them. The penalty then removes
    whatever does not help with that, such as noise.

    `on_policy` is set when the steps come from a learning agent.
    """

    @dataclass
    class _AcceptedKeys:
        pair: Key = "pair"
        length: Key = "length"
        action: Key = "action"

    default_keys = _AcceptedKeys

    def __init__(
        self,
        network: nn.Module,
        length_coeff: Annotated[Weight, Field(description="Weight of the features' change in one step.")],
        on_policy: bool = False,
    ) -> None:
        super().__init__(network)
        self.length_coeff, self.on_policy = length_coeff, on_policy

    def forward(self, batch: TensorDict) -> TensorDict:
        keys = self.tensor_keys
        first, last = self.network.embed(batch[keys.pair]).unbind(1)
        is_step = batch[keys.length] == 1
        error = self.network.action_error(first, last, batch[keys.action], ~is_step)
        confidence = (-error.detach()).exp()
        change = self.network.paired(first, last)
        if self.on_policy:
            # A confident policy's action can be predicted from the first state alone, so a full penalty would
            # shrink every feature. Penalise a change only where the action is predicted badly.
            change = (1 - confidence) * change
        step_length = (change * is_step).sum() / is_step.sum().clamp(min=1)
        terms = {"loss_inverse": error.mean(), "loss_length": self.length_coeff * step_length}
        return TensorDict(terms | {"action_confidence": confidence.mean()})
