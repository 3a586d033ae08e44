"""Compiled loops over a replay. Each array is [envs, capacity], and each row is a ring buffer."""

import numpy as np

from dsr.compiled import compiled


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
