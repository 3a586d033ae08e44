"""What every run of `stage=skill_learning` is, whichever agent has learnt it."""

from functools import partial
from typing import Any, ClassVar, Literal

from pydantic import field_validator, model_validator

from dsr.analysis.evaluation import score_task
from dsr.analysis.results import Evaluation
from dsr.analysis.run import Run
from dsr.analysis.skills import mean_scores, skill_scores, skills_figure
from dsr.config.schema import AUTO, BonusConfig
from dsr.methods.subgoals.bonus import USUAL_FADE, Subgoals
from dsr.runs.snapshot import Snapshot
from dsr.training.bonus import Bonus
from dsr.training.frozen import trained_bonus
from dsr.training.trained import TrainedStage

DISCOVERY_SHARE, FEWEST_DISCOVERY_STEPS = 0.25, 5000
"""The random play that comes first takes at most this share of the steps, unless that is fewer than these."""
MOST_SCORED = 32
"""A run is scored on this many of its skills. `dsr-eval --subgoal` scores any."""
NOTHING_FOUND = "It found no subgoal, so it has no skills, and has only explored."
SOME_UNSCORED = f"Only its first {MOST_SCORED} skills are scored. `dsr-eval --subgoal` scores any other."


class SkillsConfig(BonusConfig):
    @field_validator("pretrained")
    @classmethod
    def _discover_first(cls, pretrained: str | None) -> str:
        return pretrained or AUTO

    @model_validator(mode="after")
    def _check_bonus(self) -> "SkillsConfig":
        if not issubclass(self.bonus_class(), Subgoals):
            raise ValueError("stage=skill_learning takes only bonus=subgoals")
        return self

    def idle_keys(self) -> dict[str, str]:
        return super().idle_keys() | dict.fromkeys(("bonus.fade", "reward_scale"), "a stage with a task")


class SkillsRun(TrainedStage):
    next_stages = ("goal_transfer",)
    inherits_env: ClassVar[Literal["never", "unless_named", "always"]] = "always"
    has_task = False
    steps_without_places: ClassVar[int]
    """That much random play is enough where there are no places, since the search for events goes on."""

    @classmethod
    def pretraining_steps(cls, config: Any, spec: Any, usual: int) -> int:
        needed = min(usual, cls.steps_without_places) if spec.layout_varies else usual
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
