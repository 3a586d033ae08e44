"""Paying from a fixed sum, so that an episode's bonus is bounded and the goal forfeits none of it."""

import numpy as np

from dsr.compiled import compiled


@compiled
def pay(left: np.ndarray, shares: np.ndarray, is_init: np.ndarray, is_goal: np.ndarray) -> np.ndarray:
    """Each step [envs, time] takes its share of what is `left` of 1, and the goal takes all the rest.

    So every successful episode is paid the same in all, and with the goal in reach, waiting never pays.
    """
    paid = np.zeros(shares.shape)
    for env in range(len(left)):
        for t in range(shares.shape[1]):
            if is_init[env, t]:
                left[env] = 1
            paid[env, t] = left[env] if is_goal[env, t] else left[env] * shares[env, t]
            left[env] -= paid[env, t]
    return paid
