"""Fading a bonus out, so that the policy that is handed on has been trained on the task alone."""

import math
from collections.abc import Sequence

import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr import ranks

NEVER = -1
RECENT_EPISODES = 100
"""The success rate is a moving average over about this many episodes."""
PAID_EPISODES = 100
"""For each copy of the env. Most agents have learnt a small task by then, and have yet to settle."""


class BonusFade(nn.Module):
    """The weight of a bonus. It falls to zero on a schedule, and sooner if episodes succeed.

    The schedule begins at the task's first reward, since until then there is nothing else to learn from.
    Its `span` is a start and an end, as shares of the budget that is left at that point.
    """

    first_reward_at: Tensor
    success_rate: Tensor

    def __init__(self, span: Sequence[float], budget: int) -> None:
        super().__init__()
        (self.start, self.end), self.budget = span, budget
        self.register_buffer("first_reward_at", torch.tensor(NEVER))
        self.register_buffer("success_rate", torch.tensor(0.0))

    def observe(self, reached: TensorDict, steps: int) -> None:
        """Take note of a batch's outcomes. All ranks call this together."""
        done = reached["done"]
        succeeded = done & (reached["success"] > 0) if "success" in reached else torch.zeros_like(done)
        counts = torch.stack([reached["reward"].count_nonzero(), succeeded.sum(), done.sum()])
        rewards, successes, episodes = (ranks.mean(counts.float()) * ranks.world_size()).tolist()
        if rewards and self.first_reward_at == NEVER:
            self.first_reward_at.fill_(steps)
        if episodes:
            share = 1 - (1 - 1 / RECENT_EPISODES) ** episodes
            self.success_rate += share * (successes / episodes - self.success_rate)

    def scheduled(self, steps: int) -> float:
        """The weight that is left if no episode succeeds."""
        first = int(self.first_reward_at)
        if first == NEVER:
            return 1.0
        progress = (steps - first) / max(1, self.budget - first)
        if progress >= self.end:
            return 0.0
        return 1.0 if progress <= self.start else (self.end - progress) / (self.end - self.start)

    def weight(self, steps: int) -> float:
        return self.scheduled(steps) * (1 - float(self.success_rate))


class EpisodeFade:
    """The same for an agent whose budget is unknown. The weight falls with each paid episode."""

    def __init__(self) -> None:
        self.paid_episodes = 0
        self.worst_return = math.inf

    def note(self, task_return: float, success: bool | None) -> None:
        """Unless the env tells success, an episode was paid if it earned something, or beat the worst one."""
        self.worst_return = min(self.worst_return, task_return)
        self.paid_episodes += task_return > min(0, self.worst_return) if success is None else success

    @property
    def weight(self) -> float:
        return max(0.0, 1 - self.paid_episodes / PAID_EPISODES)
