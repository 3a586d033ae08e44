"""From a policy's features to a distribution over the env's actions."""

import math

import torch
from torch import Tensor, nn

from dsr.envs.actions import ActionSpec, Amounts, Choice
from dsr.models.distributions import Categorical, Categoricals, Distribution, Gaussian
from dsr.models.layers import orthogonal

LOG_STD_RANGE = (-5.0, 1.0)
FIRST_SPREAD = 0.75


class ActionHead(nn.Linear):
    """A policy's last layer. Its outputs are the `logits` of its `distribution`."""

    def __init__(self, inputs: int, action: ActionSpec, gain: float, persistence: float = 0.0) -> None:
        super().__init__(inputs, action.width)
        orthogonal(self, gain)
        self.action = action
        self.log_std: nn.Parameter | None = None
        if isinstance(action, Amounts):
            # However much of the last action is carried on, the first actions spread alike.
            deviation = FIRST_SPREAD * math.sqrt(1 - persistence**2)
            self.log_std = nn.Parameter(torch.full((action.width,), math.log(deviation)))

    def forward(self, input: Tensor, carried: Tensor | None = None) -> Tensor:
        """`carried` is added to a Gaussian's mean."""
        outputs = super().forward(input)
        if self.log_std is None:
            return outputs
        mean = outputs.float() if carried is None else outputs + carried
        return torch.cat([mean, self.log_std.clamp(*LOG_STD_RANGE).expand(mean.shape)], -1)

    def distribution(self, logits: Tensor) -> Distribution:
        if isinstance(self.action, Choice):
            return Categorical(logits)
        if isinstance(self.action, Amounts):
            return Gaussian(logits)
        return Categoricals(logits, self.action.sizes)
