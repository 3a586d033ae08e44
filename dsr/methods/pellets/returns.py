"""Discounted returns along a replay's episodes, with pellets at their present values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dsr.compiled import compiled

NEGLIGIBLE_DISCOUNT = 0.01
"""A Monte Carlo return stops once the discount has fallen below this."""


@dataclass
class Returns:
    """How a transition's rewards are summed."""

    n_step: int = 1
    gamma: float = 0.99
    pellet_values: Callable[[], Tensor] = lambda: torch.zeros(0)


@compiled
def discounted_returns(
    envs: np.ndarray,
    slots: np.ndarray,
    horizon: int,
    gamma: float,
    acted: np.ndarray,
    reward: np.ndarray,
    terminated: np.ndarray,
    pellet: np.ndarray,
    pellet_values: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sum up to `horizon` rewards and pellets from each slot, within its episode.

    Returns the sum, the slot that follows it, and that slot's discount, which is zero after a termination.
    """
    capacity = acted.shape[1]
    totals, discounts = np.zeros(len(envs), np.float32), np.zeros(len(envs), np.float32)
    ends = np.empty_like(slots)
    for i, env in enumerate(envs):
        slot, total, discount = slots[i], 0.0, 1.0
        for _ in range(horizon):
            if not acted[env, slot]:
                break
            total += discount * reward[env, slot]
            if pellet[env, slot] >= 0:
                total += discount * pellet_values[pellet[env, slot]]
            discount *= 0.0 if terminated[env, slot] else gamma
            slot = slot + 1 if slot + 1 < capacity else 0
        totals[i], ends[i], discounts[i] = total, slot, discount
    return totals, ends, discounts
