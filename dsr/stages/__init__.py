"""One LightningModule for each stage."""

from collections.abc import Callable

from dsr.stages.base import Stage
from dsr.stages.discovery import OptionDiscovery
from dsr.stages.effort import EffortPretrain, PelletQ
from dsr.stages.transfer import GoalTransfer, InfoBotPretrain

STAGES: dict[str, Callable[..., Stage]] = {
    "option_discovery": OptionDiscovery,
    "goal_transfer": GoalTransfer,
    "infobot_pretrain": InfoBotPretrain,
    "ee_pretrain": EffortPretrain,
    "pellet_q": PelletQ,
}
