"""Comparing the planner with PPO on a task, by the returns of their latest episodes."""

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr import ranks

MEMORY = 100
"""Means are over about this many of the latest episodes."""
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
    marks: Tensor
    """Who plays, and the planner's best success rate with the step at which it had that."""

    def __init__(self, planner_plays: bool) -> None:
        super().__init__()
        self.register_buffer("sums", torch.zeros(2, 4, dtype=torch.float64))
        self.register_buffer(
            "marks", torch.tensor([PLANNER if planner_plays else POLICY, 0.0, 0.0], dtype=torch.float64)
        )

    @property
    def planner_plays(self) -> bool:
        return int(self.marks[0]) == PLANNER

    @property
    def progress_at(self) -> int:
        return int(self.marks[2])

    def _mean(self, player: int, column: int) -> float:
        return float(self.sums[player, column] / self.sums[player, EPISODES])

    @property
    def has_solved_it(self) -> bool:
        """The planner succeeds, and nothing but the ending is paid. A policy could then only be quicker."""
        return self._mean(PLANNER, SUCCESS) >= SOLVED and self._mean(PLANNER, SIDE_REWARDS) < 1 - SOLVED

    @property
    def planner_wins(self) -> bool:
        return self.planner_plays or self._mean(PLANNER, RETURN) > self._mean(POLICY, RETURN)

    def observe(self, batch: TensorDict, returns_so_far: list[float], steps: int) -> None:
        """All ranks call this together."""
        reward, done, success = (
            batch["next", key].squeeze(-1).cpu().numpy() for key in ("reward", "done", "success")
        )
        running, totals = np.array(returns_so_far), np.zeros(4)
        for t in range(reward.shape[1]):
            running += reward[:, t]
            totals[RETURN] += running[done[:, t]].sum()
            running[done[:, t]] = 0
        totals[EPISODES], totals[SUCCESS] = done.sum(), (done & (success > 0)).sum()
        totals[SIDE_REWARDS] = (~done & (reward != np.median(reward))).sum()
        shared, player = ranks.total(torch.from_numpy(totals)).to(self.sums), int(self.marks[0])
        self.sums[player] = self.sums[player] * (1 - 1 / MEMORY) ** shared[EPISODES] + shared
        if self.planner_plays and (rate := self._mean(PLANNER, SUCCESS)) > self.marks[1] + PROGRESS:
            self.marks[1] = rate
            self.note_progress(steps)

    def note_progress(self, steps: int) -> None:
        self.marks[2] = steps

    def hand_over(self) -> None:
        self.marks[0] = POLICY
