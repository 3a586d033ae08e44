"""From a policy's features to a distribution over the env's actions."""

import torch
from torch import Tensor, nn

from dsr.envs.actions import ActionSpec, Amounts, Choice
from dsr.models.distributions import Categorical, Categoricals, Distribution, Gaussian
from dsr.models.layers import orthogonal

LEAST_LOG_STD, LOG_STD_SPAN = -5.0, 6.0
"""The log standard deviation of a Gaussian policy lies between -5 and 1."""
FIRST_SPREAD = 1.28
"""This starts the standard deviation at 0.74, so that samples cover most of the range from -1 to 1."""


class ActionHead(nn.Linear):
    """A policy's last layer. Its outputs are the `logits` of its `distribution`."""

    def __init__(self, inputs: int, action: ActionSpec, gain: float) -> None:
        super().__init__(inputs, action.width)
        orthogonal(self, gain)
        self.action = action
        is_continuous = isinstance(action, Amounts)
        self.spread = nn.Parameter(torch.full((action.width,), FIRST_SPREAD)) if is_continuous else None

    def forward(self, input: Tensor) -> Tensor:
        outputs = super().forward(input)
        if self.spread is None:
            return outputs
        # A sigmoid, not a clamp, since a clamped parameter would get no gradient.
        log_std = LEAST_LOG_STD + LOG_STD_SPAN * self.spread.sigmoid()
        return torch.cat([outputs.float(), log_std.expand(outputs.shape)], -1)

    def distribution(self, logits: Tensor) -> Distribution:
        if isinstance(self.action, Choice):
            return Categorical(logits)
        if isinstance(self.action, Amounts):
            return Gaussian(logits)
        return Categoricals(logits, self.action.sizes)
