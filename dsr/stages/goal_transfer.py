"""`stage=goal_transfer`: learn a task with a bonus (DS-VIC, Algorithm 1, second half)."""

from collections.abc import Iterator
from typing import ClassVar

import torch
from lightning.pytorch import Callback
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.callbacks.entropy import EntropyAnnealing
from dsr.callbacks.partitions import PartitionSchedule
from dsr.config.schema import Config, RewardConfig
from dsr.config.sections import EntropySettings, RolloutSettings
from dsr.envs.spec import EnvSpec
from dsr.functional.policy_gradient import advantages, standardized_across_envs
from dsr.losses.base import Key, keys_read
from dsr.models.actor_critic import ActorCritic
from dsr.models.snapshot import Snapshot
from dsr.models.torchrl_modules import actor_critic_modules
from dsr.stages.base import Stage
from dsr.training.parts import build_bonus, env_keys
from dsr.training.rewards import CostGain, ReturnSize

ADDED_KEYS: list[Key] = ["action_log_prob", "state_value", "advantage", "value_target", ("next", "bonus")]


def take(batch: TensorDict, rows: Tensor) -> TensorDict:
    """`batch[rows]`, copied by whole rows and not element by element."""
    taken = {key: value.index_select(0, rows.to(value.device)) for key, value in batch.items(True, True)}
    return TensorDict(taken, [len(rows), *batch.batch_size[1:]], device=batch.device)


class TransferConfig(RewardConfig):
    rollout: RolloutSettings
    entropy: EntropySettings
    subgoals_agent: bool = False
    """Give any bonus the agent's settings that `bonus=subgoals` has, to compare the two fairly."""

    def idle_keys(self) -> dict[str, str]:
        memory = ["model.memory"] if self.model.recurrent else []
        return self.idle_but("model.recurrent", "model.action_trace", "model.towers", *memory)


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
        self.cost_gain = CostGain(config.rollout.step_cost) if config.rollout.step_cost else None
        self.loss = self.build_loss(
            [*env_keys(spec), *self.network.in_keys, *ADDED_KEYS],
            network=self.network,
            value_scale=config.rollout.value_scale,
            **actor_critic_modules(self.network),
        )

    def learn(self, batch: TensorDict) -> None:
        self.estimate_advantages(batch, self.in_critics_units(batch, self.reward(batch)))
        for minibatch in self.minibatches(batch):
            self.descent.step(self.loss(minibatch), "policy")

    def reward(self, batch: TensorDict) -> Tensor:
        """Task reward plus bonus (DS-VIC, Eq. 8)."""
        reached, gain = batch["next"], 1.0
        reward = self.config.reward_scale * reached["reward"]
        if self.cost_gain and "success" in reached:
            gain = self.cost_gain.update(reward, reached["done"], reached["success"])
            self.meter.add("bonus_gain", gain)
        if weight := self.config.rollout.entropy_reward:
            reward = reward - weight * batch["action_log_prob"].unsqueeze(-1)
        return reward + gain * self.pay_bonus(batch)

    def in_critics_units(self, batch: TensorDict, reward: Tensor) -> Tensor:
        """A critic with large targets takes over the layers that it shares with the policy."""
        scale, limit = self.config.rollout.value_scale, self.config.rollout.largest_return
        if (
            limit
            and self.return_size
            and (size := self.return_size.update(reward, batch["next", "terminated"]))
        ):
            scale = min(scale, limit / size)
        return scale * reward

    @torch.no_grad()
    def estimate_advantages(self, batch: TensorDict, reward: Tensor) -> None:
        network, reached, rollout = self.network, batch["next"], self.config.rollout
        value = batch["state_value"].squeeze(-1)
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
        next_value = value.roll(-1, 1).masked_scatter(unknown, network.step(inputs)["state_value"])
        done = reached["done"].squeeze(-1)
        terminated = done if rollout.time_out_ends else reached["terminated"].squeeze(-1)
        advantage, target = advantages(
            reward.squeeze(-1), value, next_value, done, terminated, rollout.gamma, rollout.gae_lambda
        )
        if rollout.standardize_each_step:
            advantage = standardized_across_envs(advantage)
        batch["advantage"], batch["value_target"] = advantage.unsqueeze(-1), target.unsqueeze(-1)

    def minibatches(self, batch: TensorDict) -> Iterator[TensorDict]:
        """Shuffled steps, or whole rows for a recurrent network."""
        rollout = self.config.rollout
        if wanted := keys_read(self.loss):
            batch = batch.select(*wanted, *self.network.in_keys, strict=False)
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
        return [EntropyAnnealing(config.entropy, config.loss), PartitionSchedule.of(config.partitions)]

    @classmethod
    def build_network(cls, config: TransferConfig, spec: EnvSpec) -> nn.Module:
        return ActorCritic(spec, config.model)
