"""`stage=skill_learning` under continuous actions: the reacher sets itself goals, and never sees a task's."""

from tensordict import TensorDict

from dsr.analysis.results import Evaluation
from dsr.analysis.run import Run
from dsr.methods.subgoals.reaching.scores import score_goals
from dsr.methods.subgoals.reaching.stage import ReacherConfig, ReachingStage
from dsr.methods.subgoals.skills.runs import NOTHING_FOUND, SkillsConfig, SkillsRun
from dsr.runs.snapshot import Snapshot


class ReachingSkillsConfig(SkillsConfig, ReacherConfig):
    """The reacher's settings, with no task."""


class ReachingSkills(SkillsRun, ReachingStage):
    config_class = ReachingSkillsConfig
    curves = ("requests_met", "subgoals")
    steps_without_places = 10_000
    handed_settings = ("model", "reacher.noise")

    def learn(self, batch: TensorDict) -> None:
        super().learn(batch)
        met, made = self.actor.requests.tolist()
        if made:
            self.meter.add("requests_met", met, round(made))
        self.actor.requests[:] = 0

    def gauges(self) -> dict[str, float]:
        assert self.subgoals
        return super().gauges() | {"subgoals": float(len(self.subgoals.model))}

    @classmethod
    def has_skills(cls, snapshot: Snapshot) -> bool:
        return True

    @classmethod
    def evaluate(cls, run: Run, seeds: range) -> Evaluation:
        evaluation = super().evaluate(run, seeds) | score_goals(run, seeds)
        if "position_success" in evaluation.metrics and NOTHING_FOUND in evaluation.caveats:
            evaluation.caveats.remove(NOTHING_FOUND)  # It can be asked for positions.
        return evaluation
