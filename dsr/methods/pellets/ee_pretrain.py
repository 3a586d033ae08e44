"""`stage=ee_pretrain`: Algorithm 1 of Dann et al. with random play, and no Q-learning."""

import math
from collections.abc import Callable
from typing import Any

import torch
from lightning.pytorch import Callback
from pydantic import model_validator
from tensordict import TensorDict
from torch.optim import Optimizer

from dsr import ranks
from dsr.analysis.episodes import play
from dsr.analysis.results import Evaluation
from dsr.analysis.run import Run
from dsr.config.networks import DistanceSettings, NetworkSettings
from dsr.config.sections import PartitionSettings
from dsr.envs.spec import EnvSpec
from dsr.methods.pellets.actor import EpsilonGreedyActor
from dsr.methods.pellets.bonus import Pellets, partition_distance
from dsr.methods.pellets.distance import PartitionDistance
from dsr.methods.pellets.distance_learner import DistanceLearner
from dsr.methods.pellets.returns import Returns
from dsr.methods.pellets.schedules import PartitionSchedule, TargetCopy, promotion_times
from dsr.methods.pellets.scores import score_metric
from dsr.methods.pellets.settings import MetricSettings
from dsr.methods.pellets.stage import PelletStage
from dsr.models.actors import Actor
from dsr.runs.snapshot import Snapshot
from dsr.training.off_policy import OffPolicyConfig

RANDOM_PLAY_STEPS = 2000
"""Scored episodes of random play are cut at this many steps."""
CHANCE_CORRELATION = 0.2
"""A run whose rank correlation is below this gets a warning that it has learnt nothing."""
EFFORT_KEYS = [
    *(f"metric.{key}" for key in ("gamma", "horizon", "monte_carlo_share", "clip", "reward_scale")),
    *(f"model.{key}" for key in ("channels", "hidden", "saturate", "moments")),
]


class EffortConfig(OffPolicyConfig):
    metric: MetricSettings
    partitions: PartitionSettings

    @model_validator(mode="after")
    def _check_partitions(self) -> "EffortConfig":
        if self.partitions.initial > self.partitions.max:
            raise ValueError("partitions.initial must not exceed partitions.max")
        return self

    @model_validator(mode="after")
    def _check_distance(self) -> "EffortConfig":
        if self.loss.name in EffortPretrain.losses and self.loss.name != self.model.distance:
            raise ValueError(f"loss={self.loss.name} cannot train that model.distance. Give only loss=")
        return self

    def networks(self) -> list[type[NetworkSettings]]:
        return [DistanceSettings]

    def idle_keys(self) -> dict[str, str]:
        idle = dict.fromkeys(EFFORT_KEYS, "loss=effort") if self.model.distance == "player" else {}
        return super().idle_keys() | idle


class FirstPartitions(PartitionSchedule):
    """Makes the first partitions at the end of pre-training, when the distance is best.

    If their schedule would take more than half of the budget, it is compressed.
    """

    def __init__(self, settings: PartitionSettings, budget: int, grow: Callable[[], None]) -> None:
        times = promotion_times(settings, settings.initial - 1)
        span = times[-1] if times else 0
        squeeze = min(1, budget / 2 / span) if times else 1
        self.start = budget - math.floor(squeeze * span)
        super().__init__([budget - math.floor(squeeze * (span - time)) for time in times], grow)

    def at_start(self, stage: "EffortPretrain") -> None:
        if stage.steps <= self.start:  # A finished run that is extended finds its partitions again.
            stage.bonus.start_over()

    def before_batch(self, stage: "EffortPretrain") -> None:
        stage.partitioning = stage.steps >= self.start


class EffortPretrain(PelletStage):
    config: EffortConfig
    bonus: Pellets
    config_class = EffortConfig
    losses = ("effort", "player")
    curves = ("loss_effort", "loss_action", "loss_player", "partitions")
    gif_episodes = 0
    next_stages = ("pellet_q", "goal_transfer")
    has_task = False
    later_loss_key = "metric.loss"

    def __init__(self, config: EffortConfig, spec: EnvSpec, source: Snapshot | None) -> None:
        super().__init__(config, spec, source)
        self.bonus = Pellets(1.0, 1.0, config.partitions, spec, config.model, source=None)
        self.learner = DistanceLearner(self.bonus.distance(), config.metric, self.build_loss)
        self.network = self.learner.network
        self.partitioning = False
        """Set by the partition schedule. Until then, no state needs a look-up."""

    def make_actor(self) -> Actor:
        return EpsilonGreedyActor(self.spec.action)

    def make_optimizers(self) -> dict[str, Optimizer]:
        return {"metric": self.make_optimizer(self.learner.loss.parameters())}

    def schedules(self) -> list[Callback]:
        config = self.config
        return [
            TargetCopy(config.metric.target_every, self.learner.publish),
            FirstPartitions(config.partitions, config.steps, self.bonus.grow),
        ]

    def replay_options(self) -> dict[str, Any]:
        return {"returns": Returns(pellet_values=self.bonus.values), "death_window": self.bonus.death_window}

    def calibrate(self, frames: torch.Tensor) -> None:
        self.network.calibrate(frames)
        self.learner.publish()

    def learn(self, batch: TensorDict) -> None:
        self.rollout.act_ahead()
        if not len(self.bonus.partitions):
            self.bonus.partitions.add(ranks.gather(batch[0, 0].clone().to_dict())[0])
        if self.partitioning:
            self.bonus(batch)
        else:
            self.bonus.distance().observe(batch, batch["next"])
        self.store(batch)
        if self.is_warm:
            self.learn_distance(self.learner, "metric")

    @classmethod
    def build_network(cls, config: EffortConfig, spec: EnvSpec) -> PartitionDistance:
        return partition_distance(spec, config.model)

    @classmethod
    def handed_bonus(cls, config: EffortConfig) -> str:
        return "pellets"

    @classmethod
    def trained_actor(cls, snapshot: Snapshot) -> Actor:
        return EpsilonGreedyActor(snapshot.spec.action)

    @classmethod
    def evaluate(cls, run: Run, seeds: range) -> Evaluation:
        episodes = play(run, seeds, RANDOM_PLAY_STEPS, keep_states=True)
        evaluation = score_metric(run, episodes) | Evaluation(run.bonus.final_metrics())
        if evaluation.metrics.get("rank_correlation", 1) < CHANCE_CORRELATION:
            evaluation.caveats.append("Its metric follows true distance little or no better than chance.")
        return evaluation
