"""`stage=goal_transfer`: learn a task with a bonus (DS-VIC, Algorithm 1, second half)."""

from typing import Any, ClassVar

from lightning.pytorch import Callback
from tensordict import TensorDict
from torch import Tensor

from dsr.config.schema import Config, RewardConfig
from dsr.config.types import Positive
from dsr.envs.spec import EnvSpec
from dsr.runs.snapshot import Snapshot
from dsr.training.fading import BonusFade
from dsr.training.on_policy import OnPolicyConfig, OnPolicyStage
from dsr.training.policy_gradient import advantages
from dsr.training.rewards import ActionCosts, ReturnSize, RewardSize
from dsr.training.schedules import BarrierFade

SHARE_WITHOUT_PLACES = 0.25
"""A MiniGrid world whose layouts vary has no places to find, and this share of the usual discovery is enough.

The search for events goes on while the task is learnt. Other envs need all of it: with this share,
MiniHack's door is missed.
"""


class TransferConfig(OnPolicyConfig, RewardConfig):
    reward_size: Positive | None = None
    """Rescale the task's rewards so that a typical one is this large. `null` leaves them as they are."""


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
        self.return_size = ReturnSize(config.rollout.gamma) if config.rollout.largest_return else None
        self.typical_reward = RewardSize() if config.reward_size else None
        self.task_scale = config.reward_scale
        self.fade = BonusFade(self.bonus.fade, config.steps) if self.bonus.fade else None
        if self.fade:
            self.action_costs = ActionCosts(spec.action)

    def learn(self, batch: TensorDict) -> None:
        if self.fade:
            self.fade.observe(batch["next", "reward"], self.steps)
        if self.bonus.practice:
            self.bonus.practice.learn_from_task(batch)
        next_values = self.next_values(batch)
        self.follow_reward_size(batch["next", "reward"])
        self.estimate_advantages(batch, self.in_critics_units(batch, self.reward(batch)), next_values)
        if self.has_bonus_critic:
            self.add_fading_bonus(batch, next_values["bonus_value"])
        self.update_policy(batch)

    def follow_reward_size(self, reward: Tensor) -> None:
        """Set the factor on the task's reward, so that a typical reward has the size `reward_size`."""
        config = self.config
        if self.typical_reward and config.reward_size:
            size = self.typical_reward.update(reward, self.fade.weight(self.steps) if self.fade else 0.0)
            self.task_scale = config.reward_scale * config.reward_size / size

    def reward(self, batch: TensorDict) -> Tensor:
        """Task reward plus bonus (DS-VIC, Eq. 8). A bonus that fades is left to its own critic."""
        reward = self.task_scale * batch["next", "reward"]
        if weight := self.config.rollout.entropy_reward:
            reward = reward - weight * batch["action_log_prob"].unsqueeze(-1)
        return reward if self.has_bonus_critic else reward + self.pay_bonus(batch)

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
        """Only the schedule may skip the bonus, since all ranks must pay it together."""
        scheduled = weight = self.fade.weight(self.steps) if self.fade else 1.0
        if self.fade and scheduled:
            # Lower the weight where the reward is dense, since the bonus would only distract from it. The
            # exponent was chosen on Pendulum, where it leaves a tenth of the weight.
            weight *= (1 - self.action_costs.guidance(batch, self.task_scale)) ** 2
        self.meter.add("bonus_weight", weight)
        if scheduled:
            self.add_bonus_advantages(batch, weight, next_values)

    @classmethod
    def pretraining_steps(cls, config: Any, spec: EnvSpec, usual: int) -> int:
        if spec.kind == "grid" and spec.layout_varies and config.bonus.arguments.get("keep_learning"):
            return round(SHARE_WITHOUT_PLACES * usual)
        return usual

    def schedules(self) -> list[Callback]:
        return super().schedules() + ([BarrierFade(self.fade, self.config.loss)] if self.fade else [])
