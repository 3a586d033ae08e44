"""`stage=skill_learning` under continuous actions: the reacher sets itself goals, and never sees the task's."""

from dsr.analysis.results import Evaluation
from dsr.analysis.run import Run
from dsr.methods.subgoals.reaching.stage import ReacherConfig, ReachingStage
from dsr.methods.subgoals.skills.runs import SkillsConfig, SkillsRun
from dsr.runs.snapshot import Snapshot


class ReachingSkillsConfig(SkillsConfig, ReacherConfig):
    """The reacher's settings, with no task."""


class ReachingSkills(SkillsRun, ReachingStage):
    config_class = ReachingSkillsConfig
    curves = ("subgoals",)
    steps_without_places = 10_000
    handed_settings = ("model", "reacher.noise")

    def gauges(self) -> dict[str, float]:
        assert self.subgoals
        return super().gauges() | {"subgoals": float(len(self.subgoals.model))}

    @classmethod
    def has_skills(cls, snapshot: Snapshot) -> bool:
        return True

    @classmethod
    def evaluate(cls, run: Run, seeds: range) -> Evaluation:
        return super().evaluate(run, seeds)
