"""Action masks, in whichever of the usual ways an env gives them."""

from typing import Any

import numpy as np

from dsr.envs.actions import ACTION_MASK, ActionSpec
from dsr.errors import DsrError


def given_mask(observation: Any, info: dict[str, Any]) -> Any:
    """`None` if there is none."""
    if ACTION_MASK in info:
        return info[ACTION_MASK]
    return observation.get(ACTION_MASK) if isinstance(observation, dict) else None


def read_mask(action: ActionSpec, mask: Any) -> np.ndarray:
    """One flag for each value of each part of the action. With no mask, everything is allowed."""
    if mask is None:
        return np.ones(action.width, bool)
    allowed = np.concatenate([np.ravel(part) for part in mask]) if isinstance(mask, tuple | list) else mask
    allowed = np.ravel(allowed) != 0
    if len(allowed) != action.width:
        raise DsrError(
            f"The env's action mask has {len(allowed)} entries, and its actions are {action}. "
            f"Give it one entry for each choice, {action.width} in all."
        )
    for part in np.split(allowed, np.cumsum(action.sizes)[:-1]):
        # A last state often allows nothing, and a policy must still be defined there.
        if not part.any():
            part[:] = True
    return allowed
