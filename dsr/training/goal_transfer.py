"""`stage=goal_transfer`: learn a task with a bonus (DS-VIC, Algorithm 1, second half)."""

from collections.abc import Iterator
from typing import Any, ClassVar

import torch
from lightning.pytorch import Callback
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.config.networks import MemorySettings, NetworkSettings, PolicySettings, unread_model_keys
from dsr.config.schema import Config, RewardConfig
from dsr.config.sections import EntropySettings, RolloutSettings
from dsr.config.types import Positive, Share
from dsr.envs.spec import EnvSpec
from dsr.models.actor_critic import ActorCritic
from dsr.models.torchrl_modules import actor_critic_modules
from dsr.runs.snapshot import Snapshot
from dsr.training.actor_critic_losses import bonus_critic_error
from dsr.training.fading import BonusFade
from dsr.training.loss import Key, keys_read
from dsr.training.parts import build_bonus, env_keys
from dsr.training.policy_gradient import advantages, advantages_with_neutral_endings, standardized_across_envs
from dsr.training.rewards import ActionCosts, ReturnSize, RewardSize
from dsr.training.schedules import BarrierFade, EntropyAnnealing, LinearDecay
from dsr.training.stage import Stage

ADDED_KEYS: list[Key] = ["action_log_prob", "state_value", "advantage", "value_target", ("next", "bonus")]
BONUS_CRITIC_KEYS = ["bonus_target", "bonus_weight"]
BONUS_CRITIC_COEFF = 0.5
"""The weight of the bonus critic's error, for a loss that does not train that critic itself."""


def take(batch: TensorDict, rows: Tensor) -> TensorDict:
    """The same as `batch[rows]`, but faster, since it copies whole rows."""
    taken = {key: value.index_select(0, rows.to(value.device)) for key, value in batch.items(True, True)}
    return TensorDict(taken, [len(rows), *batch.batch_size[1:]], device=batch.device)


class TransferConfig(RewardConfig):
    rollout: RolloutSettings
    entropy: EntropySettings
    lr_decay: Share = 0
    """The last share of the budget, over which the learning rate falls to zero so that the policy settles."""
    reward_size: Positive | None = None
    """Rescale the task's rewards so that a typical one is this large. `null` leaves them as they are."""
    subgoals_agent: bool = False
    """Use the PPO settings of `bonus=subgoals` with any other bonus, to compare the two fairly."""

    def networks(self) -> list[type[NetworkSettings]]:
        return [*super().networks(), PolicySettings]

    def idle_keys(self) -> dict[str, str]:
        idle = super().idle_keys()
        others = [each for each in self.networks() if each is not PolicySettings]
        if not self.model.recurrent and "model.memory" in unread_model_keys(others):
            idle["model.memory"] = MemorySettings.purpose
        return idle


class GoalTransfer(Stage):
    config: TransferConfig
    config_class: ClassVar[type[Config]] = TransferConfig
    losses = ("ppo", "a2c")
    inherits_env = "unless_named"
    curves: ClassVar[tuple[str, ...]] = ("success_rate", "return", "farthest_room", "episode_bonus")

    def __init__(self, config: TransferConfig, spec: EnvSpec, source: Snapshot | None) -> None:
        super().__init__(config, spec, source)
        self.length, self.staggers = config.rollout.length, config.rollout.stagger
        self.network = self.build_network(config, spec)
        self.bonus = build_bonus(config, spec, source)
        self.return_size = ReturnSize(config.rollout.gamma) if config.rollout.largest_return else None
        self.typical_reward = RewardSize() if config.reward_size else None
        self.task_scale = config.reward_scale
        self.bonus.prepare_to_learn(self.build_loss)
        self.fade = BonusFade(self.bonus.fade, config.steps) if self.bonus.fade else None
        if self.fade:
            self.network.add_bonus_critic()
            self.action_costs = ActionCosts(spec.action)
        self.loss = self.build_loss(
            [*env_keys(spec), *self.network.in_keys, *ADDED_KEYS],
            network=self.network,
            value_scale=config.rollout.value_scale,
            **actor_critic_modules(self.network),
        )

    def learn(self, batch: TensorDict) -> None:
        if self.fade:
            self.fade.observe(batch["next", "reward"], self.steps)
        next_values = self.next_values(batch)
        self.follow_reward_size(batch["next", "reward"])
        self.estimate_advantages(batch, self.in_critics_units(batch, self.reward(batch)), next_values)
        if self.fade:
            self.add_fading_bonus(batch, self.fade, next_values["bonus_value"])
        if self.config.rollout.standardize_each_step:
            batch["advantage"] = standardized_across_envs(batch["advantage"].squeeze(-1)).unsqueeze(-1)
        for minibatch in self.minibatches(batch):
            self.descent.step(self.loss_terms(minibatch), "policy")

    def follow_reward_size(self, reward: Tensor) -> None:
        """Set the factor on the task's reward, so that a typical reward has the size `reward_size`."""
        config = self.config
        if self.typical_reward and config.reward_size:
            self.task_scale = config.reward_scale * config.reward_size / self.typical_reward.update(reward)

    def reward(self, batch: TensorDict) -> Tensor:
        """Task reward plus bonus (DS-VIC, Eq. 8). A bonus that fades is left to its own critic."""
        reward = self.task_scale * batch["next", "reward"]
        if weight := self.config.rollout.entropy_reward:
            reward = reward - weight * batch["action_log_prob"].unsqueeze(-1)
        return reward if self.fade else reward + self.pay_bonus(batch)

    def in_critics_units(self, batch: TensorDict, reward: Tensor) -> Tensor:
        """Scale the reward for the critic, and refund the costs of actions while a fading bonus lasts.

        Large targets give the critic large gradients, which would take over the layers that it shares with
        the policy.
        """
        scale, limit = self.config.rollout.value_scale, self.config.rollout.largest_return
        if limit and self.return_size:
            # Sizes are summed in fixed units, since `task_scale` changes as the rewards do.
            unit = self.task_scale / self.config.reward_scale if self.config.reward_scale else 1
            if size := unit * self.return_size.update(reward / unit, batch["next", "terminated"]):
                scale = min(scale, limit / size)
        if self.fade and (weight := self.fade.weight(self.steps)):
            reward = reward + weight * self.task_scale * self.action_costs.refund(batch)
        return scale * reward

    @torch.no_grad()
    def next_values(self, batch: TensorDict) -> dict[str, Tensor]:
        """Each critic's value of the state that each step reached: [envs, time]."""
        network, reached = self.network, batch["next"]
        # The next step's value is already known, except at the batch's end and after a time-out.
        unknown = reached["truncated"].squeeze(-1).clone()
        unknown[:, -1] = True
        inputs = {key: reached[key][unknown] for key in network.step_keys}
        if network.memory_width:
            inputs["memory"] = batch["next_memory"][unknown]
        if network.trace_width:
            inputs["trace"] = batch["next_trace"][unknown]
        if network.latent:
            inputs["noise"] = batch["noise"][unknown]
        outputs = network.step(inputs)
        return {
            key: batch[key].squeeze(-1).roll(-1, 1).masked_scatter(unknown, outputs[key])
            for key in outputs.keys() & {"state_value", "bonus_value"}
        }

    def estimate_advantages(self, batch: TensorDict, reward: Tensor, next_values: dict[str, Tensor]) -> None:
        reached, rollout = batch["next"], self.config.rollout
        values = batch["state_value"].squeeze(-1), next_values["state_value"]
        done = reached["done"].squeeze(-1)
        terminated = done if rollout.time_out_ends else reached["terminated"].squeeze(-1)
        advantage, target = advantages(
            reward.squeeze(-1), *values, done, terminated, rollout.gamma, rollout.gae_lambda
        )
        batch["advantage"], batch["value_target"] = advantage.unsqueeze(-1), target.unsqueeze(-1)

    def add_fading_bonus(self, batch: TensorDict, fade: BonusFade, next_value: Tensor) -> None:
        """Add the bonus's advantage, at its current weight, to the task's."""
        reached, config = batch["next"], self.config
        if not (scheduled := fade.weight(self.steps)):
            self.meter.add("bonus_weight", 0.0)
            return
        # Lower the weight where the reward is dense, since the bonus would only distract from it. The
        # exponent was chosen on Pendulum, where it leaves a tenth of the weight.
        weight = scheduled * (1 - self.action_costs.guidance(batch)) ** 2
        self.meter.add("bonus_weight", weight)
        bonus = config.rollout.value_scale * self.pay_bonus(batch).squeeze(-1)
        done, terminated = reached["done"].squeeze(-1), reached["terminated"].squeeze(-1)
        value, rates = batch["bonus_value"].squeeze(-1), (config.rollout.gamma, config.rollout.gae_lambda)
        advantage, target = advantages_with_neutral_endings(
            bonus, value, next_value, done, terminated, *rates
        )
        batch["advantage"] = batch["advantage"] + weight * advantage.unsqueeze(-1)
        batch["bonus_target"] = target.unsqueeze(-1)
        batch["bonus_weight"] = torch.full_like(batch["bonus_target"], weight)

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
        if self.fade:
            schedules.append(BarrierFade(self.fade, config.loss))
        if config.lr_decay:
            schedules.append(LinearDecay("policy", config.lr_decay))
        return schedules

    @classmethod
    def build_network(cls, config: TransferConfig, spec: EnvSpec) -> nn.Module:
        return ActorCritic(spec, config.model)

    @classmethod
    def blank_network(cls, snapshot: Snapshot) -> nn.Module:
        network: Any = super().blank_network(snapshot)
        if "network.bonus_critic.weight" in snapshot.weights:
            network.add_bonus_critic()
        return network
