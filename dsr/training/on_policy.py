"""What the stages that train an `ActorCritic` with a bonus share."""

from collections.abc import Iterator
from typing import Any

import torch
from lightning.pytorch import Callback
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.config.networks import MemorySettings, NetworkSettings, PolicySettings, unread_model_keys
from dsr.config.schema import BonusConfig
from dsr.config.sections import EntropySettings, RolloutSettings
from dsr.config.types import Share
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError
from dsr.models.actor_critic import ActorCritic
from dsr.models.actors import Actor, SamplingActor
from dsr.models.torchrl_modules import actor_critic_modules
from dsr.runs.snapshot import Snapshot
from dsr.training.actor_critic_losses import bonus_critic_error
from dsr.training.loss import Key, keys_read
from dsr.training.parts import build_bonus, env_keys
from dsr.training.policy_gradient import advantages, advantages_with_neutral_endings, standardized_across_envs
from dsr.training.schedules import EntropyAnnealing, LinearDecay
from dsr.training.stage import Stage

ADDED_KEYS: list[Key] = ["action_log_prob", "state_value", "advantage", "value_target", ("next", "bonus")]
BONUS_CRITIC_KEYS = ["bonus_target", "bonus_weight"]
BONUS_CRITIC_COEFF = 0.5
"""The weight of the bonus critic's error, for a loss that does not train that critic itself."""


def take(batch: TensorDict, rows: Tensor) -> TensorDict:
    """The same as `batch[rows]`, but faster, since it copies whole rows."""
    taken = {key: value.index_select(0, rows.to(value.device)) for key, value in batch.items(True, True)}
    return TensorDict(taken, [len(rows), *batch.batch_size[1:]], device=batch.device)


class OnPolicyConfig(BonusConfig):
    agent: str
    """The file of `conf/agent` that has set the learner: see [Agents](recipes.md#agents)."""
    rollout: RolloutSettings
    entropy: EntropySettings
    lr_decay: Share = 0
    """The last share of the budget, over which the learning rate falls to zero so that the policy settles."""
    subgoals_agent: bool = False
    """Choose the agent that `bonus=subgoals` would get for any other bonus, to compare the two fairly."""

    def networks(self) -> list[type[NetworkSettings]]:
        return [*super().networks(), PolicySettings]

    def idle_keys(self) -> dict[str, str]:
        idle = super().idle_keys()
        others = [each for each in self.networks() if each is not PolicySettings]
        if not self.model.recurrent and "model.memory" in unread_model_keys(others):
            idle["model.memory"] = MemorySettings.purpose
        return idle


def _check_same_model(config: OnPolicyConfig, source: Snapshot) -> None:
    for key in PolicySettings.model_fields.keys() - {"bf16"}:
        if getattr(config.model, key) != (earlier := getattr(source.config.model, key)):
            raise DsrError(
                f"The policy starts from the pretrained run's, which has model.{key}={earlier}. Keep that."
            )


class OnPolicyStage(Stage):
    losses = ("ppo", "a2c")

    def __init__(self, config: OnPolicyConfig, spec: EnvSpec, source: Snapshot | None) -> None:
        if source and source.config.stage_class.hands_on_a_policy(source):
            spec = spec.read_as(source.spec)
        super().__init__(config, spec, source)
        self.length, self.staggers = config.rollout.length, config.rollout.stagger
        self.network = self.build_network(config, spec)
        self.bonus = build_bonus(config, spec, source)
        self.bonus.prepare_to_learn(self.build_loss)
        practice = self.bonus.practice
        self.has_bonus_critic = bool(self.bonus.fade or practice or not self.has_task)
        if self.has_bonus_critic:
            self.network.add_bonus_critic(practice.width if practice else 0)
        if practice and practice.first_policy:
            assert source
            _check_same_model(config, source)
            self.network.start_from(practice.first_policy())
        self.loss = self.build_loss(
            [*env_keys(spec), *self.network.in_keys, *ADDED_KEYS],
            network=self.network,
            reward_unit=config.reward_unit or 1,
            **actor_critic_modules(self.network),
        )

    def make_actor(self) -> Actor:
        practice = self.bonus.practice
        return practice.actor(self.network) if practice else SamplingActor(self.network)

    def calibrate(self, frames: Tensor) -> None:
        """A policy that has been trained keeps its input statistics."""
        if not (self.bonus.practice and self.bonus.practice.first_policy):
            super().calibrate(frames)

    @torch.no_grad()
    def next_values(self, batch: TensorDict) -> dict[str, Tensor]:
        """The critics' values of the state that each step reached: [envs, time, values]."""
        network, reached = self.network, batch["next"]
        # The next step's value is already known, except at the batch's end and after a time-out.
        unknown = reached["truncated"].squeeze(-1).clone()
        unknown[:, -1] = True
        inputs = {key: reached[key][unknown] for key in network.step_keys if key != "request"}
        for key in {"memory", "trace", "request"} & set(network.in_keys):
            inputs[key] = batch[f"next_{key}"][unknown]
        if network.latent:
            inputs["noise"] = batch["noise"][unknown]
        outputs = network.step(inputs)
        return {
            key: batch[key].roll(-1, 1).masked_scatter(unknown.unsqueeze(-1), outputs[key])
            for key in outputs.keys() & {"state_value", "bonus_value"}
        }

    def add_bonus_advantages(self, batch: TensorDict, weight: float, next_values: Tensor) -> None:
        """Add `weight` times the advantages of the bonus, and of its requests, to the batch's."""
        rollout, reached = self.config.rollout, batch["next"]
        done, terminated = reached["done"].squeeze(-1), reached["terminated"].squeeze(-1)
        values, rates = batch["bonus_value"], (rollout.gamma, rollout.gae_lambda)
        unit = self.config.reward_unit or 1
        bonus = unit * self.pay_bonus(batch).squeeze(-1)
        estimates = [
            advantages_with_neutral_endings(
                bonus, values[..., 0], next_values[..., 0], done, terminated, *rates
            )
        ]
        if self.bonus.practice:
            # A request's return ends when it is met. So a goal that ends the episode is worth as much as any
            # other, and to die before the goal is to lose it.
            reward, is_over = self.bonus.practice.outcomes(batch)
            endings = done | is_over, terminated | (reward > 0)
            # Where it is given up, the next state's value is another request's. This state's stands in.
            next_value = torch.where(is_over, values[..., 1], next_values[..., 1])
            estimates.append(advantages(unit * reward, values[..., 1], next_value, *endings, *rates))
        advantage, target = (torch.stack(columns, -1) for columns in zip(*estimates, strict=True))
        batch["advantage"] = batch["advantage"] + weight * advantage.sum(-1, keepdim=True)
        batch["bonus_target"] = target
        batch["bonus_weight"] = torch.full_like(batch["advantage"], weight)

    def update_policy(self, batch: TensorDict) -> None:
        if self.bonus.practice and (requests := self.bonus.practice.share_met(batch))[1]:
            self.meter.add("requests_met", *requests)
        if self.config.rollout.standardize_each_step:
            batch["advantage"] = standardized_across_envs(batch["advantage"].squeeze(-1)).unsqueeze(-1)
        for minibatch in self.minibatches(batch):
            self.descent.step(self.loss_terms(minibatch), "policy")

    def loss_terms(self, minibatch: TensorDict) -> TensorDict:
        """The loss's terms. If the loss does not train the bonus's critic, that term is added here."""
        terms = self.loss(minibatch)
        if "bonus_target" in minibatch and "loss_bonus_critic" not in terms:
            error = bonus_critic_error(self.network(minibatch), minibatch)
            terms["loss_bonus_critic"] = BONUS_CRITIC_COEFF * error
        return terms

    def minibatches(self, batch: TensorDict) -> Iterator[TensorDict]:
        """Shuffled steps, or whole rows for a recurrent network."""
        rollout = self.config.rollout
        if wanted := keys_read(self.loss):
            batch = batch.select(*wanted, *self.network.in_keys, *BONUS_CRITIC_KEYS, strict=False)
        if not self.network.memory_width:
            batch = batch.reshape(-1)
        parts = min(rollout.minibatches, len(batch))
        for _ in range(rollout.epochs):
            if parts == 1:
                yield batch
            else:
                yield from (take(batch, rows) for rows in torch.randperm(len(batch)).tensor_split(parts))

    def schedules(self) -> list[Callback]:
        config = self.config
        schedules: list[Callback] = [EntropyAnnealing(config.entropy, config.loss), *self.bonus.schedules()]
        if self.bonus.practice:
            schedules += self.bonus.practice.schedules()
        if config.lr_decay:
            schedules.append(LinearDecay("policy", config.lr_decay))
        return schedules

    @classmethod
    def build_network(cls, config: Any, spec: EnvSpec) -> nn.Module:
        return ActorCritic(spec, config.model)

    @classmethod
    def blank_network(cls, snapshot: Snapshot) -> nn.Module:
        network = super().blank_network(snapshot)
        if isinstance(network, ActorCritic):
            network.make_room_for(snapshot.part("network"))
        return network

    @classmethod
    def trained_actor(cls, snapshot: Snapshot) -> Actor:
        network = snapshot.network()
        practice = cls.frozen_bonus(snapshot).practice if "request" in network.in_keys else None
        return practice.actor(network) if practice else SamplingActor(network)
