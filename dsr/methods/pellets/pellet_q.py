"""`stage=pellet_q`: Q-learning with pellet rewards (Dann et al., Algorithm 1).

`learn` is the algorithm's main loop. Our additions lie beside it, and on Atari `recipe=paper` uses none of
them: routes are in `player/`, the reward's unit and the fade of other bonuses in `rewards.py`, and averaged
weights in `schedules.py`.
"""

from copy import deepcopy
from functools import partial
from typing import Any

from lightning.pytorch import Callback
from tensordict import TensorDict
from torch import Tensor
from torch.optim import Optimizer

from dsr.envs.spec import EnvSpec
from dsr.methods.pellets.actor import EpsilonGreedyActor
from dsr.methods.pellets.bonus import Pellets, saved_pellets
from dsr.methods.pellets.distance_learner import DistanceLearner
from dsr.methods.pellets.player.guide import RouteFollowing
from dsr.methods.pellets.q_network import QNet
from dsr.methods.pellets.returns import Returns
from dsr.methods.pellets.rewards import StoredRewards
from dsr.methods.pellets.schedules import EpsilonDecay, TargetCopy, WeightAveraging
from dsr.methods.pellets.settings import PelletConfig
from dsr.methods.pellets.stage import PelletStage
from dsr.methods.pellets.storage import sample_keys
from dsr.methods.pellets.torchrl_dqn import TorchRLTargets, q_value_modules
from dsr.models.actors import Actor
from dsr.runs.snapshot import Snapshot
from dsr.training.loss import loss_settings
from dsr.training.parts import build_bonus


class PelletQ(PelletStage):
    config: PelletConfig
    config_class = PelletConfig
    losses = ("mixed_q",)
    curves = ("score", "success_rate", "partitions", "episode_bonus")
    inherits_env = "always"
    needs_one_choice = True

    def learn(self, batch: TensorDict) -> None:
        """One step of every env. The `schedules` lower epsilon, copy the targets and add partitions."""
        self.collect_pellets(batch)
        self.routes.follow(batch)
        self.rollout.act_ahead()
        self.store(self.rewards(batch, self))
        if self.is_warm:
            self.learn_q()
        if self.is_warm and self.learner:
            self.learn_distance(self.learner, "metric")

    def collect_pellets(self, batch: TensorDict) -> None:
        """Pay for new partitions, and count the steps since a reward or a pellet, for the 500-step rule."""
        bonus = batch["next", "bonus"] = self.pay_bonus(
            batch if self.pellets else batch.to(self.device)
        ).cpu()
        is_rewarded = batch["next", "reward"] != 0
        if self.pellets:
            is_rewarded |= bonus > 0
        self.actor.note(is_rewarded.flatten(), batch["next", "done"].flatten())

    def learn_q(self) -> None:
        """The paper's QLearn. Pellets count at what they are worth now, not when they were collected."""
        for size in self.updates_due(self.config.q.batch, self.config.q.every):
            sample = self.replay.sample(size)
            if self.pellets:
                for states in (sample, sample["next"], sample["cut"]):
                    states["pellet_values"] = self.pellets.collected_values(states["collected"])
            errors = self.descent.update(self.loss, sample, "q").get("td_error", None)
            if self.config.q.priority and errors is not None:
                self.replay.update_priority(sample["index"], errors)

    def schedules(self) -> list[Callback]:
        config = self.config
        schedules: list[Callback] = [EpsilonDecay(config.epsilon)]
        schedules.append(TargetCopy(config.q.target_every, self.copy_targets))
        if self.averaged and config.q.average:
            schedules.append(WeightAveraging(self.averaged, config.q.average, self.rewards.is_fading))
        if self.learner:
            schedules.append(TargetCopy(config.metric.target_every, self.learner.publish))
        return [*schedules, *self.bonus.schedules()]

    # The parts

    def __init__(self, config: PelletConfig, spec: EnvSpec, source: Snapshot | None) -> None:
        super().__init__(config, spec, source)
        self.bonus = build_bonus(config, spec, source)
        self.network = QNet(spec, config.model, self.pellet_count)
        self.lagged = deepcopy(self.network).requires_grad_(False)
        self.averaged = deepcopy(self.lagged) if config.q.average else None
        self.bonus.prepare_to_learn(self.build_loss)
        self.rewards = StoredRewards(config, self.bonus.fade)
        self.routes = RouteFollowing(self.pellets, config.epsilon.guided)
        modules, keys = q_value_modules(self.network), sample_keys(self.network.in_keys)
        self.loss = self.build_loss(keys, network=self.network, lagged=self.lagged, **modules)
        self.torchrl_targets = TorchRLTargets(self.loss, modules, config.q.gamma)
        self.learner: DistanceLearner | None = None
        if config.metric.tandem and self.pellets:
            distance = self.pellets.distance()
            settings = config.metric.loss or loss_settings(None, distance.default_loss)
            self.learner = DistanceLearner(
                distance, config.metric, partial(self.build_loss, settings=settings)
            )

    @property
    def actor(self) -> EpsilonGreedyActor:
        assert isinstance(self.rollout.actor, EpsilonGreedyActor)
        return self.rollout.actor

    def make_actor(self) -> Actor:
        settings, values = self.config.epsilon, self.pellets.network_input if self.pellets else None
        return EpsilonGreedyActor(
            self.spec.action, self.network, 1.0, values, settings.patience, settings.spell
        )

    def make_optimizers(self) -> dict[str, Optimizer]:
        optimizers = {"q": self.make_optimizer(self.loss.parameters())}
        if self.learner:
            optimizers["metric"] = self.make_optimizer(self.learner.loss.parameters(), self.config.metric.lr)
        return optimizers

    def replay_options(self) -> dict[str, Any]:
        q = self.config.q
        return {
            "returns": Returns(q.n_step, q.gamma, self.pellets.values)
            if self.pellets
            else Returns(q.n_step, q.gamma),
            "death_window": self.spec.death_window(self.config.partitions.death_window),
            "priority": q.priority,
            "rescalable": self.rewards.may_change,
            "guided": self.routes.is_on,
        }

    def copy_targets(self) -> None:
        self.lagged.load_state_dict(self.network.state_dict())
        self.torchrl_targets.copy()

    def calibrate(self, frames: Tensor) -> None:
        super().calibrate(frames)
        self.copy_targets()

    def gauges(self) -> dict[str, float]:
        return super().gauges() | {"epsilon": self.actor.epsilon}

    def prepare_rank(self) -> None:
        super().prepare_rank()
        self.routes.prepare(self.replay, self.rollout)

    def save_rank(self) -> dict[str, Any]:
        return super().save_rank() | {"routes": self.routes.save()}

    def restore_rank(self, saved: dict[str, Any]) -> None:
        super().restore_rank(saved)
        self.routes.restore(saved["routes"])

    # A finished run

    @classmethod
    def blank_network(cls, snapshot: Snapshot) -> QNet:
        assert isinstance(snapshot.config, PelletConfig)
        pellets = snapshot.config.partitions.max if issubclass(snapshot.config.bonus_class(), Pellets) else 0
        return QNet(snapshot.spec, snapshot.config.model, pellets)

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
        settings, pellets = snapshot.config.epsilon, saved_pellets(snapshot)
        values, patience = pellets.follow if pellets else None, settings.evaluation_patience
        return EpsilonGreedyActor(
            snapshot.spec.action, snapshot.network(), settings.evaluation, values, patience, settings.spell
        )
