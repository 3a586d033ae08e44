"""`stage=skill_learning`: one policy learns to reach each subgoal on request, with no reward from the env."""

from functools import partial
from typing import Any

import torch
from pydantic import field_validator, model_validator
from tensordict import TensorDict

from dsr.analysis.evaluation import score_task
from dsr.analysis.results import Evaluation
from dsr.analysis.run import Run
from dsr.analysis.skills import mean_scores, skill_scores, skills_figure
from dsr.config.schema import AUTO
from dsr.envs.spec import EnvSpec
from dsr.methods.subgoals.bonus import USUAL_FADE, Subgoals
from dsr.runs.snapshot import Snapshot
from dsr.training.bonus import Bonus
from dsr.training.frozen import trained_bonus
from dsr.training.on_policy import OnPolicyConfig, OnPolicyStage

DISCOVERY_SHARE, FEWEST_DISCOVERY_STEPS = 0.25, 5000
"""The random play that comes first takes at most this share of the steps, unless that is fewer than these."""
STEPS_WITHOUT_PLACES = 30_000
"""That is enough random play where there are no places to find, since the search for events goes on."""
MOST_SCORED = 32
"""A run is scored on this many of its skills. `dsr-eval --subgoal` scores any."""
NOTHING_FOUND = "It found no subgoal, so it has no skills, and has only explored by novelty."
SOME_UNSCORED = f"Only its first {MOST_SCORED} skills are scored. `dsr-eval --subgoal` scores any other."


class SkillConfig(OnPolicyConfig):
    @field_validator("pretrained")
    @classmethod
    def _discover_first(cls, pretrained: str | None) -> str:
        return pretrained or AUTO

    @model_validator(mode="after")
    def _check_bonus(self) -> "SkillConfig":
        if not issubclass(self.bonus_class(), Subgoals):
            raise ValueError("stage=skill_learning takes only bonus=subgoals")
        return self

    def idle_keys(self) -> dict[str, str]:
        return super().idle_keys() | dict.fromkeys(("bonus.fade", "reward_scale"), "a stage with a task")


class SkillLearning(OnPolicyStage):
    bonus: Subgoals
    config_class = SkillConfig
    curves = ("requests_met", "subgoals", "achievement_score", "success_rate", "return")
    next_stages = ("goal_transfer",)
    inherits_env = "always"
    has_task = False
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
    def pretraining_steps(cls, config: Any, spec: EnvSpec, usual: int) -> int:
        needed = min(usual, STEPS_WITHOUT_PLACES) if spec.layout_varies else usual
        return min(needed, max(FEWEST_DISCOVERY_STEPS, round(DISCOVERY_SHARE * config.steps)))

    @classmethod
    def handed_bonus(cls, config: Any) -> str:
        return "subgoals"

    @classmethod
    def frozen_bonus(cls, snapshot: Snapshot) -> Bonus:
        bonus = trained_bonus(snapshot)
        bonus.fade = USUAL_FADE  # Whoever uses it now has a task.
        return bonus

    @classmethod
    def has_skills(cls, snapshot: Snapshot) -> bool:
        """With `bonus.practice=0` it has only those of the run that it started from."""
        assert snapshot.source and isinstance(snapshot.config, SkillConfig)
        has_practised = bool(snapshot.config.bonus.arguments.get("practice"))
        return has_practised or snapshot.source.config.stage_class.has_skills(snapshot.source)

    @classmethod
    def evaluate(cls, run: Run, seeds: range) -> Evaluation:
        evaluation, found = score_task(run, seeds), len(run.bonus.listed())
        evaluation.metrics["subgoals"] = float(found)
        if not found:
            evaluation.caveats.append(NOTHING_FOUND)
        elif cls.has_skills(run.snapshot):
            scores = evaluation.skills = skill_scores(run, run.skills()[:MOST_SCORED], seeds)
            evaluation.figures["skills"] = partial(skills_figure, scores)
            evaluation.metrics |= mean_scores(scores)
            evaluation.caveats += [SOME_UNSCORED] * (found > MOST_SCORED)
        return evaluation
