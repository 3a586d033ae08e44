"""Compiled walks along the replay's episodes. Each array is [envs, capacity], and each row is a ring."""

import numpy as np

from dsr.compiled import compiled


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


@compiled
def reach(
    envs: np.ndarray, slots: np.ndarray, limit: int, acted: np.ndarray, doomed: np.ndarray
) -> np.ndarray:
    """How many steps, up to `limit`, each slot's episode goes on before its end or its death window."""
    lengths = np.zeros_like(slots)
    for i, env in enumerate(envs):
        while lengths[i] < limit:
            slot = (slots[i] + lengths[i]) % acted.shape[1]
            if not acted[env, slot] or doomed[env, slot]:
                break
            lengths[i] += 1
    return lengths


@compiled
def stack_frames(
    rows: np.ndarray,
    envs: np.ndarray,
    slots: np.ndarray,
    step: np.ndarray,
    frames: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out[rows]` with stacks of four frames, channels last, and zero before the episode's start."""
    blank = np.zeros(frames[0, 0].size, np.uint8)
    for i in rows:
        env, slot = envs[i], slots[i]
        # A negative index wraps around the ring.
        a = frames[env, slot - 3].ravel() if step[env, slot] > 2 else blank
        b = frames[env, slot - 2].ravel() if step[env, slot] > 1 else blank
        c = frames[env, slot - 1].ravel() if step[env, slot] > 0 else blank
        d = frames[env, slot].ravel()
        stack = out[i].ravel()
        for pixel in range(len(blank)):
            stack[4 * pixel], stack[4 * pixel + 1] = a[pixel], b[pixel]
            stack[4 * pixel + 2], stack[4 * pixel + 3] = c[pixel], d[pixel]
