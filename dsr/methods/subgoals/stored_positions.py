"""A replay that stores positions too. They say where to draw a subgoal, and no network reads them."""

import torch
from tensordict import TensorDict

from dsr.envs.spec import EnvSpec


def with_positions(stored: EnvSpec) -> EnvSpec:
    """A position that is the whole vector is not stored a second time."""
    if not stored.position or stored.position.source == "vector":
        return stored
    return stored.model_copy(update={"shapes": stored.shapes | {"position": (len(stored.position.low),)}})


def add_positions(history: TensorDict, spec: EnvSpec) -> None:
    if "position" not in history:
        history["position"] = history["vector"] if spec.position else torch.zeros(len(history), 0)
