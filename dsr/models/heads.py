"""From a policy's features to a distribution over the env's actions."""

import torch
from torch import Tensor, nn

from dsr.envs.actions import ActionSpec, Amounts, Choice
from dsr.models.distributions import Categorical, Categoricals, Distribution, Gaussian
from dsr.models.layers import orthogonal

LOG_STD_RANGE = (-5.0, 1.0)
FIRST_LOG_STD = -0.3


class ActionHead(nn.Linear):
    """A policy's last layer. Its outputs are the `logits` of its `distribution`."""

    def __init__(self, inputs: int, action: ActionSpec, gain: float) -> None:
        super().__init__(inputs, action.width)
        orthogonal(self, gain)
        self.action = action
        is_continuous = isinstance(action, Amounts)
        self.log_std = nn.Parameter(torch.full((action.width,), FIRST_LOG_STD)) if is_continuous else None

    def forward(self, input: Tensor) -> Tensor:
        outputs = super().forward(input)
        if self.log_std is None:
            return outputs
        log_std = self.log_std.clamp(*LOG_STD_RANGE).expand(outputs.shape)
        return torch.cat([outputs.float(), log_std], -1)

    def distribution(self, logits: Tensor) -> Distribution:
        if isinstance(self.action, Choice):
            return Categorical(logits)
        if isinstance(self.action, Amounts):
            return Gaussian(logits)
        return Categoricals(logits, self.action.sizes)
