"""The loss of `stage=subgoal_discovery`."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field
from tensordict import TensorDict
from torch import nn

from dsr.config.types import Weight
from dsr.methods.subgoals.equations import order_error
from dsr.training.loss import Key, KeyedLoss


class InverseLoss(KeyedLoss):
    """Features keep what tells the action, and pay for any change. Ages tell which state came later."""

    @dataclass
    class _AcceptedKeys:
        pair: Key = "pair"
        length: Key = "length"
        action: Key = "action"
        terminated: Key = "terminated"

    default_keys = _AcceptedKeys

    def __init__(
        self,
        network: nn.Module,
        age: nn.Module,
        length_coeff: Annotated[Weight, Field(description="Weight of the features' change in one step.")],
    ) -> None:
        super().__init__(network)
        self.age, self.length_coeff = age, length_coeff

    def forward(self, batch: TensorDict) -> TensorDict:
        keys = self.tensor_keys
        first, last = self.network.embed(batch[keys.pair]).unbind(1)
        is_step = batch[keys.length] == 1
        error = self.network.action_error(first, last, batch[keys.action], ~is_step)
        step_length = (self.network.paired(first, last) * is_step).sum() / is_step.sum().clamp(min=1)
        # No ending is ever taken back, and that makes no subgoal of it.
        disorder = order_error(*self.age(batch[keys.pair]).unbind(1)) * ~batch[keys.terminated]
        return TensorDict(
            loss_inverse=error.mean(),
            loss_length=self.length_coeff * step_length,
            loss_order=disorder.mean(),
            action_confidence=(-error.detach()).exp().mean(),
        )
