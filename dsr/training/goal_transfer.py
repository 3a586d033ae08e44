"""`stage=goal_transfer`: learn a task with a bonus (DS-VIC, Algorithm 1, second half)."""

from typing import ClassVar

from lightning.pytorch import Callback
from tensordict import TensorDict
from torch import Tensor

from dsr.config.schema import Config, RewardConfig
from dsr.envs.spec import EnvSpec
from dsr.runs.snapshot import Snapshot
from dsr.training.fading import BonusFade
from dsr.training.feedback import feedback_of_batch
from dsr.training.on_policy import OnPolicyConfig, OnPolicyStage
from dsr.training.policy_gradient import advantages
from dsr.training.rewards import RewardUnit
from dsr.training.schedules import BarrierFade


class TransferConfig(OnPolicyConfig, RewardConfig):
    """PPO's or A2C's settings, with those of a task."""


class GoalTransfer(OnPolicyStage):
    config: TransferConfig
    config_class: ClassVar[type[Config]] = TransferConfig
    inherits_env = "unless_named"
    curves: ClassVar[tuple[str, ...]] = (
        "success_rate",
        "return",
        "achievement_score",
        "farthest_room",
        "episode_bonus",
    )

    def __init__(self, config: TransferConfig, spec: EnvSpec, source: Snapshot | None) -> None:
        super().__init__(config, spec, source)
        self.unit = RewardUnit(config.rollout.gamma) if config.reward_unit else None
        self.fade = BonusFade(self.bonus.fade, config.steps) if self.bonus.fade else None

    def learn(self, batch: TensorDict) -> None:
        if self.fade:
            self.fade.observe(feedback_of_batch(batch, self.spec.action), self.steps)
        if self.bonus.practice:
            self.bonus.practice.learn_from_task(batch)
        next_values = self.next_values(batch)
        self.estimate_advantages(batch, self.in_units(batch, self.reward(batch)), next_values)
        if self.has_bonus_critic:
            self.add_fading_bonus(batch, next_values["bonus_value"])
        self.update_policy(batch)

    def reward(self, batch: TensorDict) -> Tensor:
        """Task reward plus bonus (DS-VIC, Eq. 8). A bonus that fades is left to its own critic."""
        reward = self.config.reward_scale * batch["next", "reward"]
        if self.fade:
            reward = self.fade.refunded(reward, self.steps)
        if weight := self.config.rollout.entropy_reward:
            reward = reward - weight * batch["action_log_prob"].unsqueeze(-1)
        return reward if self.has_bonus_critic else reward + self.pay_bonus(batch)

    def in_units(self, batch: TensorDict, reward: Tensor) -> Tensor:
        """Scale the reward for the critic.

        Large targets give the critic large gradients, which would take over the layers that it shares with
        the policy. Small ones would lose against the loss's entropy or barrier.
        """
        if not (self.unit and self.config.reward_unit):
            return reward
        self.unit.update(batch["next", "reward"], batch["next", "terminated"])
        return reward * (self.config.reward_unit / self.unit.size(self.may_magnify()))

    def may_magnify(self) -> bool:
        """May small rewards be scaled up? Not while that would drown a bonus."""
        return self.fade.has_begun if self.fade else self.bonus.pays_nothing()

    def estimate_advantages(self, batch: TensorDict, reward: Tensor, next_values: dict[str, Tensor]) -> None:
        reached, rollout = batch["next"], self.config.rollout
        values = batch["state_value"].squeeze(-1), next_values["state_value"].squeeze(-1)
        done = reached["done"].squeeze(-1)
        terminated = done if rollout.time_out_ends else reached["terminated"].squeeze(-1)
        advantage, target = advantages(
            reward.squeeze(-1), *values, done, terminated, rollout.gamma, rollout.gae_lambda
        )
        batch["advantage"], batch["value_target"] = advantage.unsqueeze(-1), target.unsqueeze(-1)

    def add_fading_bonus(self, batch: TensorDict, next_values: Tensor) -> None:
        weight = self.fade.bonus_weight(self.steps) if self.fade else 1.0
        self.meter.add("bonus_weight", weight)
        if weight:
            self.add_bonus_advantages(batch, weight, next_values)

    def schedules(self) -> list[Callback]:
        return super().schedules() + ([BarrierFade(self.fade, self.config.loss)] if self.fade else [])
