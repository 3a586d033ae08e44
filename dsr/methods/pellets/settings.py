"""The config sections of `ee_pretrain` and `pellet_q`."""

from typing import Annotated

from pydantic import Field

from dsr.config.networks import NetworkSettings, QNetworkSettings
from dsr.config.schema import RewardConfig
from dsr.config.sections import LossSettings
from dsr.config.types import Count, Discount, Positive, Section, Share, Size
from dsr.training.off_policy import OffPolicyConfig


class UpdateSettings(Section):
    batch: Size
    """Samples in an update."""
    every: Count
    """Steps between updates."""
    target_every: Count
    """Steps between copies to the target network."""
    gamma: Discount
    """Discount."""


class MetricSettings(UpdateSettings):
    horizon: Annotated[int, Field(ge=2, le=10_000)]
    """Pairs are fewer than this many steps apart (m)."""
    monte_carlo_share: Share
    """Share of the Monte Carlo return in the target (eta)."""
    clip: Positive
    """Limit of the Monte Carlo error, for each action."""
    reward_scale: Positive
    """Scale of the auxiliary reward (kappa)."""


class TandemSettings(MetricSettings):
    loss: LossSettings | None
    """The metric's loss in `pellet_q`. `null` is the pretrained distance's own."""
    tandem: bool
    """Go on training the metric in `pellet_q`."""
    lr: Positive
    """Adam's learning rate for that. `ee_pretrain` has `optimizer.lr`."""


class QSettings(UpdateSettings):
    n_step: Size
    """Steps before the temporal-difference target bootstraps."""
    clip_reward: bool
    """Learn from task rewards clipped to [-1, 1]. Scores are never clipped."""
    priority: Share
    """Replay steps by the `td_error` that the loss last wrote for them, to this power. 0 is uniform."""
    average: Count | None
    """Hand on a moving average of the weights over about this many steps. `null` hands on the last ones."""


class EpsilonSettings(Section):
    final: Share
    """Chance of a random action at the end of the decay."""
    steps: Count
    """Length of the decay."""
    patience: Count
    """After this many steps with no reward or pellet, act at random, for as long as `spell` says."""
    spell: Count | None
    """The longest burst of that random play. With `null`, it lasts until the episode ends."""
    guided: Share
    """Share of episodes that may follow a stored route to a rare goal. It needs the player's distance."""
    evaluation: Share
    """Chance of a random action in evaluation."""
    evaluation_patience: Count | None
    """`patience` in evaluation. `null` never gives up on the greedy action."""


class PelletConfig(OffPolicyConfig, RewardConfig):
    metric: TandemSettings
    q: QSettings
    epsilon: EpsilonSettings

    def networks(self) -> list[type[NetworkSettings]]:
        return [*super().networks(), QNetworkSettings]

    def idle_keys(self) -> dict[str, str]:
        idle = super().idle_keys()
        if "partitions" in idle:
            idle |= dict.fromkeys(("metric", "epsilon.guided"), "bonus=pellets")
        return idle
