"""The task's reward as Q-learning sees it."""

import torch
from torch import Tensor, nn

from dsr import ranks


class RewardUnit(nn.Module):
    """The largest reward so far, if that exceeds 1.

    In this unit a prize is about 1, as bonuses and the Huber loss expect, and its odds still count in full.
    """

    largest: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("largest", torch.tensor(1.0))

    def update(self, reward: Tensor) -> tuple[float, float]:
        """The unit before and after this batch."""
        before, seen = self.largest.item(), ranks.maximum(reward.abs().max()).item()
        if not seen > before:
            return before, before
        self.largest.fill_(seen)
        return before, seen
