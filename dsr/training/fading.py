"""Fading a bonus out, so that the policy that is handed on has been trained on the task alone."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from dsr.training.feedback import Feedback

NEVER = -1


class BonusFade(nn.Module):
    """The weight of a bonus, which falls from one to zero on a schedule.

    The schedule begins when the task first pays, since until then there is nothing else to learn from.
    Its `span` is a start and an end, as shares of the budget that is left at that point. The `budget` and
    the `clock` count steps in a stage, and paid episodes in `SubgoalBonus`.
    """

    first_paid_at: Tensor
    latest: Tensor
    """The latest `Feedback`."""

    def __init__(self, span: Sequence[float], budget: int) -> None:
        super().__init__()
        (self.start, self.end), self.budget = span, budget
        self.register_buffer("first_paid_at", torch.tensor(NEVER))
        self.register_buffer("latest", torch.zeros(len(Feedback._fields), dtype=torch.int64))

    @property
    def feedback(self) -> Feedback:
        return Feedback(*map(bool, self.latest.tolist()))

    @property
    def has_begun(self) -> bool:
        return int(self.first_paid_at) != NEVER

    @property
    def is_dense(self) -> bool:
        return self.has_begun and self.feedback.is_dense

    def observe(self, feedback: Feedback, clock: int) -> None:
        self.latest.copy_(torch.tensor(feedback))
        if self.feedback.has_paid and not self.has_begun:
            self.first_paid_at.fill_(clock)

    def scheduled(self, clock: int) -> float:
        if not self.has_begun:
            return 1.0
        first = int(self.first_paid_at)
        progress = (clock - first) / max(1, self.budget - first)
        if progress >= self.end:
            return 0.0
        return 1.0 if progress <= self.start else (self.end - progress) / (self.end - self.start)

    def bonus_weight(self, clock: int) -> float:
        """While the task's reward shows the way at every step, a bonus would only distract from it."""
        return 0.0 if self.is_dense else self.scheduled(clock)

    def refunded(self, reward: Tensor, clock: int) -> Tensor:
        """A price on actions would teach an agent to keep still, so it comes in only as the bonus goes."""
        share = self.scheduled(clock) if self.feedback.is_a_price else 0.0
        return reward - share * reward.clamp(max=0)
