"""Comparing the planner with PPO on a task, by the returns of their latest episodes."""

import math

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr import ranks

MEMORY, FEWEST_EPISODES = 64, 16
"""Means are over about the first number of the latest episodes. Fewer than the second say nothing."""
SOLVED, PROGRESS = 0.9, 0.05
"""The success rate at which a task counts as solved, and the rise in it that counts as progress."""
PLANNER, POLICY = range(2)
EPISODES, RETURN, SUCCESS, SIDE_REWARDS = range(4)


def prizes_of(batch: TensorDict) -> Tensor:
    """What each step was paid. Where only the costs stop, a success is a prize of 1."""
    reached = batch["next"]
    reward = reached["reward"].squeeze(-1)
    is_won = (reached["success"] > 0).squeeze(-1) & reached["terminated"].squeeze(-1)
    return torch.where(is_won & (reward <= 0), 1.0, reward.clamp(min=0))


class Contest(nn.Module):
    sums: Tensor
    """For each player, decaying sums over its episodes."""
    player: Tensor
    best_success: Tensor
    progress_at: Tensor
    """The planner's best success rate, and the step at which it last got further."""

    def __init__(self, planner_plays: bool) -> None:
        super().__init__()
        self.register_buffer("sums", torch.zeros(2, 4))
        self.register_buffer("player", torch.tensor(PLANNER if planner_plays else POLICY))
        self.register_buffer("best_success", torch.zeros(()))
        self.register_buffer("progress_at", torch.tensor(0))

    @property
    def planner_plays(self) -> bool:
        return int(self.player) == PLANNER

    def _mean(self, player: int, column: int) -> float:
        """It is NaN, and so fails every comparison, until there are enough episodes."""
        episodes = float(self.sums[player, EPISODES])
        return float(self.sums[player, column]) / episodes if episodes >= FEWEST_EPISODES else math.nan

    @property
    def has_solved_it(self) -> bool:
        """The planner succeeds, and nothing but the ending is paid. A policy could then only be quicker."""
        return self._mean(PLANNER, SUCCESS) >= SOLVED and self._mean(PLANNER, SIDE_REWARDS) < 1 - SOLVED

    @property
    def planner_wins(self) -> bool:
        if math.isnan(to_beat := self._mean(POLICY, RETURN)):
            return self.planner_plays or self._mean(PLANNER, SUCCESS) > 0
        return self._mean(PLANNER, RETURN) > to_beat

    def observe(self, batch: TensorDict, returns: np.ndarray, steps: int) -> None:
        """All ranks call this together.

        `returns` holds each env's so far, and is brought up to date. An episode with NaN does not count.
        """
        reward, done, success = (
            batch["next", key].squeeze(-1).cpu().numpy() for key in ("reward", "done", "success")
        )
        totals = np.zeros(4, np.float32)
        for t in range(reward.shape[1]):
            returns += reward[:, t]
            counts = done[:, t] & ~np.isnan(returns)
            totals[:SIDE_REWARDS] += counts.sum(), returns[counts].sum(), (success[counts, t] > 0).sum()
            returns[done[:, t]] = 0
        totals[SIDE_REWARDS] = (~done & (reward != np.median(reward))).sum()
        shared, player = ranks.total(torch.from_numpy(totals)), int(self.player)
        self.sums[player] = self.sums[player] * (1 - 1 / MEMORY) ** float(shared[EPISODES]) + shared.to(
            self.sums
        )
        if (
            self.planner_plays
            and (rate := self._mean(PLANNER, SUCCESS)) > float(self.best_success) + PROGRESS
        ):
            self.best_success.fill_(rate)
            self.progress_at.fill_(steps)
