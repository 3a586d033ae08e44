"""Fading a bonus out, so that the policy that is handed on has been trained on the task alone."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from dsr import ranks

NEVER = -1
PAID_EPISODES = 100
"""`EpisodeFade` lasts this many paid episodes. By then most agents have found the goal of a small task."""


class BonusFade(nn.Module):
    """The weight of a bonus, which falls from one to zero on a schedule.

    The schedule begins at the task's first reward, since until then there is nothing else to learn from.
    Its `span` is a start and an end, as shares of the budget that is left at that point.
    """

    first_reward_at: Tensor

    def __init__(self, span: Sequence[float], budget: int) -> None:
        super().__init__()
        (self.start, self.end), self.budget = span, budget
        self.register_buffer("first_reward_at", torch.tensor(NEVER))

    def observe(self, reward: Tensor, steps: int) -> None:
        """Take note of a batch's task rewards. All ranks call this together."""
        if self.first_reward_at == NEVER and ranks.on_any(bool(reward.any())):
            self.first_reward_at.fill_(steps)

    def weight(self, steps: int) -> float:
        first = int(self.first_reward_at)
        if first == NEVER:
            return 1.0
        progress = (steps - first) / max(1, self.budget - first)
        if progress >= self.end:
            return 0.0
        return 1.0 if progress <= self.start else (self.end - progress) / (self.end - self.start)


class EpisodeFade:
    """The same for an agent whose budget is unknown. The weight falls with each paid episode.

    That agent adds the bonus to its reward, and would put off the goal for a bonus that never ran out. So
    each payment is lowered by the share of the episode's `allowance` that has been spent.
    """

    def __init__(self, allowance: float) -> None:
        self.allowance, self.spent = allowance, 0.0
        self.paid_episodes = 0
        self.worst_return = math.inf

    def pay(self, bonus: float, is_first_step: bool) -> float:
        if is_first_step:
            self.spent = 0.0
        paid = min(bonus, self.allowance) * (1 - self.spent / self.allowance) if self.allowance else 0.0
        self.spent += paid
        return self.weight * paid

    def note(self, task_return: float, success: bool | None) -> None:
        """Unless the env tells success, an episode was paid if it earned something, or beat the worst one."""
        self.worst_return = min(self.worst_return, task_return)
        self.paid_episodes += task_return > min(0, self.worst_return) if success is None else success

    @property
    def weight(self) -> float:
        return max(0.0, 1 - self.paid_episodes / PAID_EPISODES)
