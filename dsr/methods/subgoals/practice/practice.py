"""Practising subgoals: paying for the requests that are met, and learning which subgoals serve a task."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback
from tensordict import TensorDict
from torch import Tensor

from dsr import ranks
from dsr.methods.subgoals.model import MOST_SUBGOALS
from dsr.methods.subgoals.novelty.feature_bonus import FeatureBonus
from dsr.methods.subgoals.practice.goal_choice import ChooseGoals
from dsr.methods.subgoals.practice.requests import PATIENCE, RequestingActor, encoded, had_of, is_met
from dsr.methods.subgoals.tracker import Reached
from dsr.models.actors import NOTHING
from dsr.training.practice import Practice

CREDIT = 0.8
"""A reward counts for the subgoals before it, by this factor less for each step between them."""
ENDING_COST = 0.2
"""What an ending that nobody asked for costs, as a share of what a request pays.

With no cost, nothing keeps an idle agent from it. With a whole one, it is shunned before it is learnt.
"""
DOUBT = 3
"""A subgoal's worth is averaged as if it had also been reached this often for nothing."""


class SubgoalPractice(Practice):
    width = 2 * MOST_SUBGOALS
    odds: Tensor
    """The odds of asking for nothing, and then for each subgoal. A callback sets them."""
    earnings: Tensor
    """For each subgoal, the task's reward that was credited to it, and how many episodes have reached it."""

    def __init__(self, subgoals: FeatureBonus, reward: float, first_policy: Callable[[], Any] | None) -> None:
        super().__init__()
        self.reward, self.first_policy = reward, first_policy
        # In a list, or it would count as a part of this module, which is a part of it.
        self._owner = [subgoals]
        self.register_buffer("odds", torch.eye(1 + MOST_SUBGOALS)[0].clone())
        self.register_buffer("earnings", torch.zeros(2, MOST_SUBGOALS))

    def actor(self, network: Any) -> RequestingActor:
        return RequestingActor(network, self._owner[0], self._own_odds)

    def _own_odds(self) -> np.ndarray:
        """An ending is practised, but a trained policy seeks it only when it is told to, or for the task."""
        odds = self.odds.cpu().numpy().copy()
        if not self.training:
            odds[1:][self.unwanted_endings()] = 0
        return odds

    def unwanted_endings(self) -> list[int]:
        """The events that end the episode, and that the task's reward has not shown to be good."""
        return [id for id in self._owner[0].model.ending_ids() if self.earnings[0, id] <= 0]

    def schedules(self) -> list[Callback]:
        return [ChooseGoals()]

    def judge(self, batch: TensorDict, reached: Reached) -> None:
        """Write each step's `next_request`, whether its request `is_met`, and whether it `is_fatal`."""
        wanted, had, device = batch["wanted"].cpu().numpy(), had_of(batch["request"]), batch["request"].device
        met = is_met(wanted, mask := reached.mask())
        batch["next_request"] = encoded(np.where(met, NOTHING, wanted), had | mask).to(device)
        batch["is_met"] = torch.from_numpy(met).to(device)
        is_fatal = np.isin(reached.event, self.unwanted_endings()) & ~met
        batch["is_fatal"] = torch.from_numpy(is_fatal).to(device)

    def outcomes(self, batch: TensorDict) -> tuple[Tensor, Tensor]:
        reward = self.reward * (batch["is_met"].float() - ENDING_COST * batch["is_fatal"])
        return reward, batch["is_met"] | (batch["waited"] + 1 >= PATIENCE)

    def share_met(self, batch: TensorDict) -> tuple[int, int]:
        is_over = self.outcomes(batch)[1] | batch["next", "done"].squeeze(-1)
        return int(batch["is_met"].sum()), int((is_over & (batch["wanted"] != NOTHING)).sum())

    def learn_from_task(self, batch: TensorDict) -> None:
        """Credit the task's rewards to the subgoals that came just before. All ranks call this together."""
        is_first_time = had_of(batch["next_request"]) & ~had_of(batch["request"])
        reward, done, terminated = (
            batch["next", key].squeeze(-1).cpu().numpy() for key in ("reward", "done", "terminated")
        )
        # A wage or a cost that every step brings is no subgoal's doing, but an ending puts a stop to it.
        usual = np.median(reward)
        credit = reward - usual - terminated * usual * CREDIT / (1 - CREDIT)
        for t in reversed(range(credit.shape[1] - 1)):
            credit[:, t] += CREDIT * credit[:, t + 1] * ~done[:, t]
        envs, steps, ids = np.nonzero(is_first_time)
        sums = [np.bincount(ids, weights, MOST_SUBGOALS) for weights in (credit[envs, steps], None)]
        self.earnings += ranks.total(torch.tensor(np.stack(sums)).to(self.earnings))

    def worth(self, ignored: list[int]) -> Tensor:
        """The task's reward that comes with each subgoal. It is NaN if that is ignored, or yet to come."""
        earned, times = self.earnings
        worth = torch.where(times > 0, earned / (times + DOUBT), torch.nan)
        worth[ignored] = torch.nan
        return worth
