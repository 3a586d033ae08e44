"""Paying from a fixed sum, so that an episode's bonus is bounded however long it lasts."""

import numpy as np

from dsr.compiled import compiled


@compiled
def pay(left: np.ndarray, shares: np.ndarray, is_init: np.ndarray) -> np.ndarray:
    """Each step [envs, time] takes its share of what is `left`, which is 1 when an episode begins."""
    paid = np.zeros(shares.shape)
    for env in range(len(left)):
        for t in range(shares.shape[1]):
            if is_init[env, t]:
                left[env] = 1
            paid[env, t] = left[env] * shares[env, t]
            left[env] -= paid[env, t]
    return paid
