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
FAINTEST_SHAPING = 1e-3
"""A reward whose deviation is smaller is noise beside a prize of about 1."""
RARE = 0.05
"""This share of the lowest rewards, and of the highest, may be penalties and prizes. The rest are usual."""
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
    usual, effort = _usual(reward[~terminated], effort[~terminated])
    is_a_price = _is_a_price(usual, effort)
    varies = len(np.unique(usual)) >= FEWEST_SHAPED_VALUES and usual.std() >= FAINTEST_SHAPING
    is_shaped = varies and not is_a_price
    has_prize = reward.max() > max(0, usual.min())
    # Under a wage, staying alive is the task. Under a cost, so is any ending that has no penalty.
    is_wage, endings = np.median(usual) > 0, reward[terminated]
    ending_matters = len(endings) and usual.any() and (is_wage or endings.max() >= usual.min())
    has_outcome = (success > 0).any() if (success != UNKNOWN).any() else ending_matters
    return Feedback(bool(is_shaped or has_prize or has_outcome), bool(is_shaped or is_wage), is_a_price)


def _usual(reward: np.ndarray, effort: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The steps whose rewards are not among the rare lowest and highest. If there is none, one idle step."""
    if not len(reward):
        return np.zeros(1), np.zeros((1, effort.shape[1]))
    low, high = np.quantile(reward, [RARE, 1 - RARE], method="nearest")
    is_usual = (low <= reward) & (reward <= high)
    return reward[is_usual], effort[is_usual]


def feedback_of_batch(batch: TensorDict, action: ActionSpec) -> Feedback:
    """What holds on any rank. All ranks call this together."""
    reached = batch["next"]
    reward, terminated = (reached[key].flatten().cpu().numpy() for key in ("reward", "terminated"))
    success = reached["success"].flatten().cpu().numpy() if "success" in reached else np.array([UNKNOWN])
    effort = action.encoded(batch["action"].cpu()).square().flatten(0, 1).numpy()
    own = torch.tensor(feedback_of(reward, effort, terminated, success), dtype=torch.int64)
    return Feedback(*map(bool, ranks.maximum(own)))


def _is_a_price(reward: np.ndarray, effort: np.ndarray) -> bool:
    """Does a least-squares fit to the actions explain the rewards? A constant or a gain is no price."""
    if not np.ptp(reward) or reward.max() > 0:
        return False
    reward, effort = reward - reward.mean(dtype=float), effort - effort.mean(0, dtype=float)
    prices = np.linalg.lstsq(effort, reward)[0]
    return bool(np.var(reward - effort @ prices) < LEAST_SHARE_OF_THE_STATE * np.var(reward))
