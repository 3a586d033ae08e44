"""TorchRL loss modules: a TensorDict in, named terms out. Terms named `loss_*` are summed and minimised."""

from dsr import torchrl_import  # noqa: F401
from dsr.losses.actor_critic import A2CLoss, PPOLoss
from dsr.losses.control import InverseLoss
from dsr.losses.discovery import DIAYNLoss, DSVICLoss, VICLoss
from dsr.losses.effort import EffortLoss, MixedQLoss
from dsr.losses.player import PlayerLoss

__all__ = [
    "A2CLoss",
    "DIAYNLoss",
    "DSVICLoss",
    "EffortLoss",
    "InverseLoss",
    "MixedQLoss",
    "PPOLoss",
    "PlayerLoss",
    "VICLoss",
]
