"""`stage=skill_learning` with a PPO agent: one policy sets itself subgoals, and is paid for reaching them."""

import torch
from tensordict import TensorDict

from dsr.methods.subgoals.bonus import Subgoals
from dsr.methods.subgoals.skills.runs import SkillsConfig, SkillsRun
from dsr.runs.snapshot import Snapshot
from dsr.training.on_policy import OnPolicyConfig, OnPolicyStage


class PracticeConfig(SkillsConfig, OnPolicyConfig):
    """PPO's or A2C's settings, with no task."""


class SkillPractice(SkillsRun, OnPolicyStage):
    bonus: Subgoals

    config_class = PracticeConfig
    curves = ("requests_met", "subgoals", "achievement_score", "success_rate", "return")
    steps_without_places = 30_000
    handed_settings = (
        "model",
        "optimizer",
        "rollout",
        "reward_unit",
        "num_envs",
        "loss.normalize_advantage",
        "bonus.practice",
    )

    def learn(self, batch: TensorDict) -> None:
        # The task's critic is kept at zero, from where a later task starts.
        batch["advantage"], batch["value_target"] = torch.zeros(2, *batch.batch_size, 1, device=self.device)
        self.add_bonus_advantages(batch, 1.0, self.next_values(batch)["bonus_value"])
        self.update_policy(batch)

    def gauges(self) -> dict[str, float]:
        return super().gauges() | {"subgoals": float(len(self.bonus.model))}

    @classmethod
    def has_skills(cls, snapshot: Snapshot) -> bool:
        """With `bonus.practice=0` it has only those of the run that it started from."""
        assert snapshot.source and isinstance(snapshot.config, PracticeConfig)
        has_practised = bool(snapshot.config.bonus.arguments.get("practice"))
        return has_practised or snapshot.source.config.stage_class.hands_on_a_policy(snapshot.source)

    @classmethod
    def hands_on_a_policy(cls, snapshot: Snapshot) -> bool:
        return cls.has_skills(snapshot)
