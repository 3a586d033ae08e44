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


class CostGain(nn.Module):
    """A factor that lets a bonus outweigh the cost of moving, or the agent would learn to keep still.

    It falls to 1 as the task is solved, and stays there on an env that does not tell success.
    """

    averages: Tensor
    RATE = 0.05

    def __init__(self, step_cost: float) -> None:
        super().__init__()
        self.step_cost = step_cost
        self.register_buffer("averages", torch.zeros(5))

    def update(self, reward: Tensor, done: Tensor, success: Tensor) -> float:
        """`success` is 1, 0, or negative where it is unknown."""
        columns = [-reward * ~done, ~done, success >= 0, done & (success > 0), done]
        means = torch.stack([column.float().mean() for column in columns])
        self.averages.lerp_(ranks.mean(means), self.RATE)
        costs, steps, known, successes, endings = self.averages.tolist()
        if not (known and steps):
            return 1.0
        failures = 1 - successes / endings if endings else 1.0
        return max(1.0, failures * costs / steps / self.step_cost)
