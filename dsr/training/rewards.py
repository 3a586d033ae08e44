"""Bringing rewards of any size into the range that networks learn well."""

import torch
from torch import Tensor, nn

from dsr import ranks

LEAST_ENDINGS = 1e-3
"""With no discount and no termination, a return counts as 1,000 steps long."""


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


class ReturnSize(nn.Module):
    """The mean size of a discounted return so far: all rewards, over all the ways in which a return ends."""

    totals: Tensor

    def __init__(self, gamma: float) -> None:
        super().__init__()
        self.gamma = gamma
        self.register_buffer("totals", torch.zeros(2))

    def update(self, reward: Tensor, terminated: Tensor) -> float:
        endings = (terminated.float().mean() + 1 - self.gamma).clamp(min=LEAST_ENDINGS)
        self.totals += ranks.mean(torch.stack([reward.abs().mean(), endings]))
        rewards, all_endings = self.totals.tolist()
        return rewards / all_endings
