"""`stage=goal_transfer`: learn a task with a bonus (DS-VIC, Algorithm 1), and InfoBot's pre-training."""

from collections.abc import Iterator
from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor
from torch.optim import Optimizer

from dsr import ranks
from dsr.config.schema import InfoBotConfig, TransferConfig
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError
from dsr.functional.policy_gradient import advantages
from dsr.losses.base import Key, declared_keys
from dsr.models.actors import SamplingActor
from dsr.models.snapshot import Snapshot, build_network
from dsr.stages.base import Stage


def take(batch: TensorDict, rows: Tensor) -> TensorDict:
    """`batch[rows]`, copied by whole rows and not element by element."""
    taken = {key: value.index_select(0, rows.to(value.device)) for key, value in batch.items(True, True)}
    return TensorDict(taken, [len(rows), *batch.batch_size[1:]], device=batch.device)


class GoalTransfer(Stage):
    config: TransferConfig
    network: Any
    key_metric = "success_rate"

    def __init__(self, config: TransferConfig, spec: EnvSpec, source: Snapshot | None) -> None:
        super().__init__(config, spec, source)
        self.length = config.rollout.length
        self.network = build_network(config, spec)
        self.bonus = self.build_bonus()
        added: list[Key] = ["action_log_prob", "state_value", "advantage", "value_target", ("next", "bonus")]
        provided = [*self.env_keys(), *self.network.in_keys, *added]
        self.loss = self.build_loss(provided, network=self.network, value_scale=config.rollout.value_scale)

    def make_actor(self) -> SamplingActor:
        return SamplingActor(self.network)

    def configure_optimizers(self) -> list[Optimizer]:
        return [self.make_optimizer(self.loss.parameters()), *self.bonus_optimizers(self.bonus)]

    def learn(self, batch: TensorDict) -> None:
        self.estimate_advantages(batch, self.config.rollout.value_scale * self.reward(batch))
        self.rank_parts["tracker"].update(batch)
        for minibatch in self.minibatches(batch):
            self.descend(self.loss(minibatch), self.trainer.optimizers[0])

    def reward(self, batch: TensorDict) -> Tensor:
        """Task reward plus bonus (DS-VIC, Eq. 8)."""
        return self.config.reward_scale * batch["next", "reward"] + self.pay_bonus(batch, self.bonus)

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
        if network.latent:
            inputs["noise"] = batch["noise"][unknown]
        next_value = value.roll(-1, 1).masked_scatter(unknown, network.step(inputs)["state_value"])
        done, terminated = reached["done"].squeeze(-1), reached["terminated"].squeeze(-1)
        results = advantages(
            reward.squeeze(-1), value, next_value, done, terminated, rollout.gamma, rollout.gae_lambda
        )
        batch["advantage"], batch["value_target"] = (result.unsqueeze(-1) for result in results)

    def minibatches(self, batch: TensorDict) -> Iterator[TensorDict]:
        """Shuffled steps, or whole rows for a recurrent network."""
        rollout = self.config.rollout
        if wanted := getattr(self.loss, "in_keys", None) or declared_keys(self.loss):
            batch = batch.select(*wanted, *self.network.in_keys)
        if not self.network.memory_width:
            batch = batch.reshape(-1)
        parts = min(rollout.minibatches, len(batch))
        for _ in range(rollout.epochs):
            if parts == 1:
                yield batch
            else:
                yield from (take(batch, rows) for rows in torch.randperm(len(batch)).tensor_split(parts))


class InfoBotPretrain(GoalTransfer):
    """The same, through a bottleneck on the goal whose information costs beta a nat (Goyal et al. 2019)."""

    config: InfoBotConfig

    def __init__(self, config: InfoBotConfig, spec: EnvSpec, source: Snapshot | None) -> None:
        if "goal" not in spec.shapes:
            raise DsrError("InfoBot needs the vector to the goal. Use a gridworld with env.goal_vector=true.")
        super().__init__(config, spec, source)

    def reward(self, batch: TensorDict) -> Tensor:
        information = batch["information"]
        self.meter.add("information", information.mean().item())
        self.network.mean_information.lerp_(ranks.mean(information.mean()), 0.05)
        return super().reward(batch) - self.network.beta * information.unsqueeze(-1)

    def gauges(self) -> dict[str, float]:
        return {"beta": float(self.network.beta)}
