"""`stage=skill_learning`: a planner sets itself subgoals, and learns their rules and how to reach them.

It never reads the env's reward. A PPO agent has the stage in `practice/` in place of this one.
"""

from typing import Any

from tensordict import TensorDict

from dsr.config.networks import NetworkSettings, QNetworkSettings
from dsr.config.types import Repeats, Section
from dsr.envs.spec import EnvSpec
from dsr.methods.subgoals.skills.actor import PlanningActor
from dsr.methods.subgoals.skills.network import GoalQNet
from dsr.methods.subgoals.skills.runs import SkillsConfig, SkillsRun
from dsr.methods.subgoals.skills.stage import HindsightSettings, HindsightStage
from dsr.models.actors import Actor
from dsr.runs.snapshot import Snapshot
from dsr.training.off_policy import OffPolicyConfig
from dsr.training.parts import build_bonus

PAYMENTS = ("scale", "event", "place", "state", "practice", "loss")


class PlannerSettings(Section):
    length: Repeats
    """Steps of each env in a batch of `skill_learning`."""
    enabled: bool
    """Without the planner, the learner is given each subgoal itself as its goal."""


class SkillConfig(SkillsConfig, OffPolicyConfig):
    agent: str
    """The file of `conf/agent` that has set the learner: see [Agents](recipes.md#agents)."""
    hindsight: HindsightSettings
    planner: PlannerSettings

    def networks(self) -> list[type[NetworkSettings]]:
        return [*super().networks(), QNetworkSettings]

    def idle_keys(self) -> dict[str, str]:
        paying = ["reward_unit", *(f"bonus.{name}" for name in PAYMENTS)]
        return super().idle_keys() | dict.fromkeys(paying, "a PPO agent, such as agent=explorer_grid")


class SkillLearning(SkillsRun, HindsightStage):
    config: SkillConfig

    config_class = SkillConfig
    losses = ("hindsight",)
    curves = ("subgoals", "achievement_score", "success_rate", "return")
    needs_one_choice = True
    steps_without_places = 10_000

    def __init__(self, config: SkillConfig, spec: EnvSpec, source: Snapshot) -> None:
        has_learner = issubclass(source.config.stage_class, SkillLearning)
        super().__init__(config, spec.read_as(source.spec) if has_learner else spec, source)
        self.length = config.planner.length
        self.bonus = build_bonus(config, self.spec, source).requires_grad_(False)  # type: ignore[assignment]
        self.network = self.build_network(config, self.spec)
        if has_learner:
            self.network.start_from(source.network())
        self.loss = self.build_learner(self.network, config.loss, config.planner.enabled)

    def make_actor(self) -> Actor:
        return self.planning_actor

    def learn(self, batch: TensorDict) -> None:
        self.learn_in_hindsight(batch, self.loss, "policy")

    @classmethod
    def build_network(cls, config: Any, spec: EnvSpec) -> GoalQNet:
        return GoalQNet(spec, config.model)

    @classmethod
    def has_skills(cls, snapshot: Snapshot) -> bool:
        return True

    @classmethod
    def trained_actor(cls, snapshot: Snapshot) -> Actor:
        assert isinstance(snapshot.config, SkillConfig)
        subgoals: Any = cls.frozen_bonus(snapshot)
        return PlanningActor(
            snapshot.network(), subgoals, has_task=False, plans=snapshot.config.planner.enabled
        )
