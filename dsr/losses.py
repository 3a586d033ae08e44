"""The public names of the losses. Each maps a TensorDict to named terms, of which `loss*` are minimised."""

from dsr.methods.baselines.icm import CuriosityLoss
from dsr.methods.baselines.temporal_distance import TemporalLoss
from dsr.methods.decision_states.losses import DIAYNLoss, DSVICLoss, VICLoss
from dsr.methods.pellets.losses import EffortLoss, MixedQLoss
from dsr.methods.pellets.player.loss import PlayerLoss
from dsr.methods.subgoals.novelty.losses import InverseLoss
from dsr.methods.subgoals.skills.network import HindsightLoss
from dsr.training.actor_critic_losses import A2CLoss, PPOLoss
from dsr.training.novelty import DistillationLoss

__all__ = [
    "A2CLoss",
    "CuriosityLoss",
    "DIAYNLoss",
    "DSVICLoss",
    "DistillationLoss",
    "EffortLoss",
    "HindsightLoss",
    "InverseLoss",
    "MixedQLoss",
    "PPOLoss",
    "PlayerLoss",
    "TemporalLoss",
    "VICLoss",
]
