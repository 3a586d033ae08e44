"""What a task's rewards tell an agent that explores: nothing yet, that it has found a goal, or the way."""

from typing import NamedTuple

import numpy as np
import torch
from tensordict import TensorDict

from dsr import ranks
from dsr.envs.actions import ActionSpec
from dsr.envs.base import UNKNOWN

FEWEST_SHAPED_VALUES = 8
"""A reward with fewer different values is made of prizes and penalties, and shows no way."""
LEAST_SHARE_OF_THE_STATE = 0.1
"""Rewards are only a price on actions if the actions leave less than this share of their variance open."""


class Feedback(NamedTuple):
    has_paid: bool
    """The agent has found something that the task wants."""
    is_dense: bool
    """Nearly every step is rewarded on its own merits, so the task needs little exploration."""
    is_a_price: bool
    """The rewards are only a price on actions, such as the fuel that a force burns."""


def feedback_of(
    reward: np.ndarray, effort: np.ndarray, terminated: np.ndarray, success: np.ndarray
) -> Feedback:
    """Judge some steps. `effort` [steps, entries] holds the squares of their encoded actions.

    A constant wage or cost, a price on actions and a penalty are no sign that a goal has been found.
    """
    goes_on = ~terminated
    is_a_price = _is_a_price(reward[goes_on], effort[goes_on])
    is_shaped = len(np.unique(reward[goes_on])) >= FEWEST_SHAPED_VALUES and not is_a_price
    has_prize = reward.max() > max(0, reward.min()) and not (is_a_price and goes_on.all())
    # Under a wage or a cost, the time at which an episode ends decides its return.
    ending_matters = terminated.any() and reward.any()
    has_outcome = (success > 0).any() if (success != UNKNOWN).any() else ending_matters
    is_dense = is_shaped or np.median(reward) > 0
    return Feedback(bool(is_shaped or has_prize or has_outcome), bool(is_dense), is_a_price)


def feedback_of_batch(batch: TensorDict, action: ActionSpec) -> Feedback:
    """What holds on any rank. All ranks call this together."""
    reached = batch["next"]
    reward, terminated = (reached[key].flatten().cpu().numpy() for key in ("reward", "terminated"))
    success = reached["success"].flatten().cpu().numpy() if "success" in reached else np.array([UNKNOWN])
    effort = action.encoded(batch["action"].cpu()).square().flatten(0, 1).numpy()
    own = torch.tensor(feedback_of(reward, effort, terminated, success), dtype=torch.int64)
    return Feedback(*map(bool, ranks.maximum(own)))


def _is_a_price(reward: np.ndarray, effort: np.ndarray) -> bool:
    """Does a least-squares fit to the actions explain the rewards? A constant is no price."""
    if not len(reward) or not np.ptp(reward):
        return False
    reward, effort = reward - reward.mean(dtype=float), effort - effort.mean(0, dtype=float)
    prices = np.linalg.lstsq(effort, reward)[0]
    return bool(np.var(reward - effort @ prices) < LEAST_SHARE_OF_THE_STATE * np.var(reward))
