"""`stage=pellet_q`: Q-learning with pellet rewards (Dann et al., Algorithm 1)."""

import math
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import torch
from lightning.pytorch import Callback
from tensordict import TensorDict
from torch import Tensor
from torch.optim import Optimizer

from dsr import ranks
from dsr.config.networks import NetworkSettings, QNetworkSettings
from dsr.config.schema import RewardConfig
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError
from dsr.methods.pellets.actor import EpsilonGreedyActor
from dsr.methods.pellets.bonus import NONE, Pellets, saved_pellets
from dsr.methods.pellets.distance_learner import DistanceLearner
from dsr.methods.pellets.guide import Guide
from dsr.methods.pellets.player_distance import PlayerDistance
from dsr.methods.pellets.q_network import QNet
from dsr.methods.pellets.returns import Returns
from dsr.methods.pellets.routes import Routes
from dsr.methods.pellets.schedules import EpsilonDecay, TargetCopy, WeightAveraging
from dsr.methods.pellets.settings import EpsilonSettings, QSettings, TandemSettings
from dsr.methods.pellets.slots import PrizeSlots, SlotFollower
from dsr.methods.pellets.stage import PelletStage
from dsr.methods.pellets.torchrl_dqn import TorchRLTargets, q_value_modules
from dsr.models.actors import Actor
from dsr.runs.snapshot import Snapshot
from dsr.training.fading import BonusFade
from dsr.training.frozen import trained_bonus
from dsr.training.loss import Key, loss_settings
from dsr.training.off_policy import OffPolicyConfig
from dsr.training.parts import build_bonus
from dsr.training.rewards import RewardUnit

RETURN_KEYS = [
    "action",
    "reward",
    "discount",
    "next",
    "steps_to_next_obs",
    "monte_carlo_return",
    "cut_discount",
    "cut",
]
FADE_LEVELS = 20
"""A bonus fades in this many steps, since each takes a pass over the replay."""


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


class PelletQ(PelletStage):
    config: PelletConfig
    config_class = PelletConfig
    losses = ("mixed_q",)
    curves = ("score", "success_rate", "partitions", "episode_bonus")
    inherits_env = "always"
    needs_one_choice = True
    bonus_weight: Tensor
    """The weight that a fading bonus has in the replay's rewards."""

    def __init__(self, config: PelletConfig, spec: EnvSpec, source: Snapshot | None) -> None:
        super().__init__(config, spec, source)
        self.bonus = build_bonus(config, spec, source)
        self.slots = PrizeSlots(self.bonus)
        self.network = QNet(spec, config.model, self.slots.count)
        self.lagged = deepcopy(self.network).requires_grad_(False)
        self.averaged = deepcopy(self.lagged) if config.q.average else None
        self.unit = RewardUnit() if config.q.normalize_reward and not config.q.clip_reward else None
        self.bonus.prepare_to_learn(self.build_loss)
        self.fade = BonusFade(self.bonus.fade, config.steps) if self.bonus.fade else None
        if self.fade and self.slots.count:
            raise DsrError("In stage=pellet_q, a bonus can have `slots` or `fade`, but not both.")
        self.register_buffer("bonus_weight", torch.tensor(1.0) if self.fade else None)
        modules = q_value_modules(self.network)
        self.loss = self.build_loss(self.sample_keys(), network=self.network, lagged=self.lagged, **modules)
        self.torchrl_targets = TorchRLTargets(self.loss, modules, config.q.gamma)
        self.is_guided = config.epsilon.guided > 0 and isinstance(self.bonus, Pellets)
        self.guide: Guide | None = None
        self.learner: DistanceLearner | None = None
        if config.metric.tandem and isinstance(self.bonus, Pellets):
            distance = self.bonus.distance()
            settings = config.metric.loss or loss_settings(None, distance.default_loss)
            self.learner = DistanceLearner(
                distance, config.metric, partial(self.build_loss, settings=settings)
            )

    def check(self, world_size: int) -> None:
        super().check(world_size)
        if self.is_guided and not isinstance(self.pellets.distance(), PlayerDistance):
            raise DsrError("epsilon.guided needs the player's distance. Pre-train with loss=player.")

    def prepare_rank(self) -> None:
        super().prepare_rank()
        if self.is_guided:
            routes = Routes(self.pellets.partitions, self.replay)
            self.guide = Guide(routes, self.rollout.env.size, self.config.epsilon.guided)

    def save_rank(self) -> dict[str, Any]:
        return super().save_rank() | {"routes": self.guide.routes.save() if self.guide else None}

    def restore_rank(self, saved: dict[str, Any]) -> None:
        super().restore_rank(saved)
        if self.guide and saved["routes"]:
            self.guide.routes.restore(saved["routes"])

    def sample_keys(self) -> list[Key]:
        states = [*self.network.in_keys, "collected"]
        nested = [(name, key) for name in ("next", "cut") for key in states]
        return [*states, *RETURN_KEYS, *nested, *(("next", key) for key in ("reward", "done", "terminated"))]

    def learn(self, batch: TensorDict) -> None:
        """The main loop of Algorithm 1. Schedules lower epsilon, copy the targets and add partitions."""
        bonus = self.collect_pellets(batch)
        self.count_idle_steps(batch, bonus)
        self.follow_routes(batch)
        self.rollout.act_ahead()
        self.store(batch.set(("next", "training_reward"), self.training_reward(batch, bonus)))
        if self.is_warm:
            self.learn_q()
        if self.is_warm and self.learner:
            self.learn_distance(self.learner, "metric")

    def collect_pellets(self, batch: TensorDict) -> Tensor:
        seen = batch if self.slots.count else batch.to(self.device)
        batch["next", "bonus"] = self.pay_bonus(seen).cpu()
        return batch["next", "bonus"]

    def count_idle_steps(self, batch: TensorDict, bonus: Tensor) -> None:
        """Update the counts of the 500-step rule.

        A pellet counts as a reward for it, and no other bonus does.
        """
        rewarded = batch["next", "reward"] != 0
        if self.slots.count:
            rewarded |= bonus > 0
        self.actor.note(rewarded.flatten(), batch["next", "done"].flatten())

    def follow_routes(self, batch: TensorDict) -> None:
        """The guide learns where the task paid, and dictates the next actions of the envs that it leads."""
        if not self.guide:
            return
        is_paid = batch["next", "reward"].squeeze(-1) > 0
        batch["paid_in"] = self.pellets.latest.where(is_paid, NONE)
        scores, done = self.rollout.tracker.scores(), batch["next", "done"].flatten()
        self.actor.dictate(*self.guide.step(self.pellets.points.cpu(), scores, done))

    def training_reward(self, batch: TensorDict, bonus: Tensor) -> Tensor:
        """What the replay stores. Pellets are left out, since they are valued when they are sampled."""
        reward, scale = batch["next", "reward"], self.config.reward_scale
        if self.config.q.clip_reward:
            reward = reward.clamp(-1, 1)
        batch["next", "task_reward"] = reward
        if self.unit:
            before, unit = self.unit.update(reward)
            if unit != before:
                self.replay.rescale(scale / unit - scale / before)
            scale /= unit
        if self.fade:
            bonus = self.faded_weight(batch, self.fade, scale) * bonus
        return scale * reward if "pellet" in batch else scale * reward + bonus

    def is_fading(self) -> bool:
        """Is a bonus on its way out? The average that is handed on must not keep weights from then."""
        return self.fade is not None and 0 < float(self.bonus_weight) < 1

    def faded_weight(self, batch: TensorDict, fade: BonusFade, task_scale: float) -> float:
        """The bonus's weight. When it falls, so do the bonuses that the replay already holds."""
        fade.observe(batch["next", "reward"], self.steps)
        weight = math.ceil(FADE_LEVELS * fade.weight(self.steps)) / FADE_LEVELS
        if weight < (before := float(self.bonus_weight)) - 1e-6:
            self.replay.scale_bonuses(weight / before, task_scale)
        self.bonus_weight.fill_(weight)
        self.meter.add("bonus_weight", weight)
        return weight

    def learn_q(self) -> None:
        """The paper's QLearn."""
        for _ in range(self.crossed(self.config.q.every)):
            sample = self.replay.sample(ranks.share(self.config.q.batch))
            for states in (sample, sample["next"], sample["cut"]) if self.slots.count else ():
                states["pellet_values"] = self.slots.collected_values(states["collected"])
            errors = self.descent.update(self.loss, sample, "q").get("td_error", None)
            if self.config.q.priority and errors is not None:
                self.replay.update_priority(sample["index"], errors)

    def copy_targets(self) -> None:
        self.lagged.load_state_dict(self.network.state_dict())
        self.torchrl_targets.copy()

    def calibrate(self, frames: Tensor) -> None:
        super().calibrate(frames)
        self.copy_targets()

    @property
    def actor(self) -> EpsilonGreedyActor:
        assert isinstance(self.rollout.actor, EpsilonGreedyActor)
        return self.rollout.actor

    @property
    def pellets(self) -> Pellets:
        assert isinstance(self.bonus, Pellets)
        return self.bonus

    def make_actor(self) -> Actor:
        settings, values = self.config.epsilon, self.slots.network_input if self.slots.count else None
        return EpsilonGreedyActor(
            self.spec.action, self.network, 1.0, values, settings.patience, settings.spell
        )

    def make_optimizers(self) -> dict[str, Optimizer]:
        optimizers = {"q": self.make_optimizer(self.loss.parameters())}
        if self.learner:
            optimizers["metric"] = self.make_optimizer(self.learner.loss.parameters(), self.config.metric.lr)
        return optimizers

    def schedules(self) -> list[Callback]:
        config = self.config
        schedules: list[Callback] = [EpsilonDecay(config.epsilon)]
        schedules.append(TargetCopy(config.q.target_every, self.copy_targets))
        if self.averaged and config.q.average:
            schedules.append(WeightAveraging(self.averaged, config.q.average, self.is_fading))
        if self.learner:
            schedules.append(TargetCopy(config.metric.target_every, self.learner.publish))
        return [*schedules, *self.bonus.schedules()]

    def replay_options(self) -> dict[str, Any]:
        q = self.config.q
        return {
            "returns": Returns(q.n_step, q.gamma, self.slots.values),
            "death_window": self.spec.death_window(self.config.partitions.death_window),
            "priority": q.priority,
            "rescalable": self.unit is not None or self.fade is not None,
            "guided": self.is_guided,
        }

    def gauges(self) -> dict[str, float]:
        return super().gauges() | {"epsilon": self.actor.epsilon}

    @classmethod
    def blank_network(cls, snapshot: Snapshot) -> QNet:
        """The saved network's inputs beyond the observation's are the bonus's slots."""
        plain = QNet(snapshot.spec, snapshot.config.model, 0)
        first = "encoder.dense.0.weight" if snapshot.config.model.hidden else "advantage.weight"
        if (saved := snapshot.part("network").get(first)) is None:
            return plain
        slots = saved.shape[1] - plain.get_parameter(first).shape[1]
        return QNet(snapshot.spec, snapshot.config.model, slots) if slots > 0 else plain

    @classmethod
    def handed_weights(cls, checkpoint: dict[str, Any]) -> dict[str, Tensor]:
        weights = super().handed_weights(checkpoint)
        for key, value in checkpoint["state_dict"].items():
            if key.startswith("averaged."):
                weights[key.replace("averaged.", "network.", 1)] = value
        return weights

    @classmethod
    def trained_actor(cls, snapshot: Snapshot) -> Actor:
        assert isinstance(snapshot.config, PelletConfig)
        network, settings = snapshot.network(), snapshot.config.epsilon
        values: Callable[[TensorDict], Tensor] | None = None
        if pellets := saved_pellets(snapshot):
            values = pellets.follow
        elif "pellet_values" in network.in_keys:
            values = SlotFollower(trained_bonus(snapshot))
        patience = settings.evaluation_patience
        return EpsilonGreedyActor(
            snapshot.spec.action, network, settings.evaluation, values, patience, settings.spell
        )
