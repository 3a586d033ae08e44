"""`stage=goal_transfer bonus=subgoals` where rules can be read: the planner goes first, and PPO if it must.

To the planner a task is one more event. That is far quicker where a chain of rules leads to one prize.
Where none does, PPO learns the task with the bonus. The better of the two is handed on.
"""

from typing import Annotated, Any

import torch
from lightning.pytorch import Callback
from pydantic import Field
from tensordict import TensorDict
from torch import Tensor
from torch.optim import Optimizer

from dsr.analysis.results import Evaluation
from dsr.analysis.run import Run
from dsr.config.sections import LossSettings
from dsr.config.types import Positive, Section, Share, Width
from dsr.envs.actions import Choice
from dsr.envs.spec import EnvSpec
from dsr.methods.subgoals.skill_learning import SkillLearning
from dsr.methods.subgoals.skills.actor import PlanningActor
from dsr.methods.subgoals.skills.contest import POLICY, Contest, prizes_of
from dsr.methods.subgoals.skills.network import GoalQNet
from dsr.methods.subgoals.skills.stage import HindsightSettings, HindsightStage, RefitRules
from dsr.models.actors import Actor
from dsr.runs.snapshot import Snapshot
from dsr.training.feedback import feedback_of_batch
from dsr.training.goal_transfer import GoalTransfer, TransferConfig
from dsr.training.off_policy import OffPolicyConfig

DISCOVERY_SHARE = 0.25
"""Experiments find events sooner than random play does, so this share of the usual discovery is enough."""
CURIOUS_STEPS = 10_000
LEAST_PATIENCE, PATIENCE_FOR_AN_ENV, LONGEST_PATIENCE = 12_000, 400, 40_000
"""Bounds on the steps for which the planner may get no further. The lower ones yield to half the budget."""


class TransferPlannerSettings(Section):
    patience: Share
    """PPO takes over if the planner gets no further for this share of the steps: 0 is at once, 1 never."""
    hidden: Annotated[list[Width], Field(min_length=1, max_length=16)]
    """Widths of the hindsight learner's layers, unless it comes from a skills run."""
    lr: Positive
    """The hindsight learner's learning rate."""
    loss: LossSettings
    """The hindsight learner's loss."""


class PlannedConfig(TransferConfig, OffPolicyConfig):
    hindsight: HindsightSettings
    planner: TransferPlannerSettings


class _Relay(Actor):
    """Acts as the planner does, and then as the policy does."""

    def __init__(self, stage: "PlannedTransfer", policy: Actor) -> None:
        super().__init__()
        self.actors, self.contest = [stage.planning_actor, policy], [stage.contest]
        self.in_keys = list(dict.fromkeys(key for actor in self.actors for key in actor.in_keys))
        self.out_keys = list(dict.fromkeys(key for actor in self.actors for key in actor.out_keys))

    def forward(self, step: TensorDict) -> TensorDict:
        actor = self.actors[0 if self.contest[0].planner_plays else 1]
        actor.per_env = self.per_env
        return actor(step)


class PlannedTransfer(GoalTransfer, HindsightStage):
    config: PlannedConfig  # type: ignore[assignment]

    config_class = PlannedConfig
    curves = (*GoalTransfer.curves, "planner_plays")
    with_no_subgoals = ("planner.patience=0",)

    def __init__(self, config: PlannedConfig, spec: EnvSpec, source: Snapshot) -> None:
        has_learner = issubclass(source.config.stage_class, SkillLearning)
        super().__init__(config, spec.read_as(source.spec) if has_learner else spec, source)
        self.skills = _blank_learner(config, self.spec, source)
        if has_learner:
            self.skills.start_from(source.network())
        self.skills_loss = self.build_learner(self.skills, config.planner.loss)
        events = self.bonus.model.events
        assert events.rulebook
        has_a_policy = source.config.stage_class.hands_on_a_policy(source)
        has_a_lead = bool(len(events) or events.rulebook.reading.body) and self.bonus.keeps_learning
        self.can_plan = (
            isinstance(spec.action, Choice)
            and has_a_lead
            and not has_a_policy
            and config.planner.patience > 0
        )
        self.contest = Contest(planner_plays=self.can_plan)

    @property
    def is_planning(self) -> bool:  # type: ignore[override]
        return self.contest.planner_plays

    def make_actor(self) -> Actor:
        return _Relay(self, super().make_actor()) if self.can_plan else super().make_actor()

    def make_optimizers(self) -> dict[str, Optimizer]:
        if not self.can_plan:
            return super().make_optimizers()
        return {
            "skills": self.make_optimizer(self.skills.parameters(), self.config.planner.lr),
            **super().make_optimizers(),
        }

    def transfer_batch_to_device(self, batch: TensorDict, device: torch.device, dataloader_idx: int) -> Any:
        return batch if self.is_planning else batch.to(device)

    def training_step(self, batch: TensorDict, batch_index: int) -> dict[str, float] | None:
        if self.is_planning:
            batch["prize"] = prizes_of(batch)
        return super().training_step(batch, batch_index)

    def learn(self, batch: TensorDict) -> None:
        # Neither an env's first episode counts, which may be cut short, nor one that both have played in.
        returns = self.bonus.per_env.setdefault("returns", torch.full((len(batch),), torch.nan))
        if self.can_plan:
            self.contest.observe(batch, returns.numpy(), self.steps)
        if not self.is_planning:
            return super().learn(batch)
        self.learn_in_hindsight(batch, self.skills_loss, "skills")
        if self._should_hand_over(batch):
            self.refit()
            self.contest.player.fill_(POLICY)
            returns.fill_(torch.nan)
            self.rollout.actor.per_env.clear()

    @property
    def patience(self) -> float:
        config = self.config
        least = min(max(LEAST_PATIENCE, PATIENCE_FOR_AN_ENV * config.env_count), config.steps / 2)
        return min(max(config.planner.patience * config.steps, least), LONGEST_PATIENCE)

    def _should_hand_over(self, batch: TensorDict) -> bool:
        is_dense = feedback_of_batch(batch, self.spec.action).is_dense
        if self.contest.has_solved_it and len(self.planning_actor.planner.knowledge.book.prizes) == 1:
            self.contest.progress_at.fill_(self.steps)
        waited = self.steps - max(int(self.found_at), int(self.contest.progress_at))
        return self.config.planner.patience < 1 and (is_dense or waited > self.patience)

    def curiosity(self) -> float:
        """Once the task has paid, it looks for a better prize only for a little longer."""
        if not self.planning_actor.planner.knowledge.book.prizes:
            return 1.0
        return max(0.0, 1 - int(self.fitted_at - self.found_at) / min(CURIOUS_STEPS, self.patience / 2))

    def schedules(self) -> list[Callback]:
        return [*super().schedules(), RefitRules()]

    def gauges(self) -> dict[str, float]:
        return super().gauges() | {"planner_plays": float(self.is_planning)}

    @classmethod
    def pretraining_steps(cls, config: Any, spec: EnvSpec, usual: int) -> int:
        plans = config.planner.patience > 0 and config.bonus.arguments.get("keep_learning")
        return round(DISCOVERY_SHARE * usual) if plans else usual

    @classmethod
    def handed_weights(cls, checkpoint: dict[str, Any]) -> dict[str, Tensor]:
        own = {
            key: value
            for key, value in checkpoint["state_dict"].items()
            if key.partition(".")[0] in ("skills", "contest")
        }
        return super().handed_weights(checkpoint) | own

    @classmethod
    def hands_on_the_planner(cls, snapshot: Snapshot) -> bool:
        contest = Contest(planner_plays=False)
        contest.load_state_dict(snapshot.part("contest"))
        return contest.planner_wins

    @classmethod
    def trained_actor(cls, snapshot: Snapshot) -> Actor:
        if not cls.hands_on_the_planner(snapshot):
            return super().trained_actor(snapshot)
        assert snapshot.source
        with torch.random.fork_rng(devices=[]):
            network = _blank_learner(snapshot.config, snapshot.spec, snapshot.source)
        network.load_state_dict(snapshot.part("skills"))
        subgoals: Any = cls.frozen_bonus(snapshot)
        return PlanningActor(network.requires_grad_(False), subgoals, has_task=True)

    @classmethod
    def evaluate(cls, run: Run, seeds: range) -> Evaluation:
        evaluation = super().evaluate(run, seeds)
        evaluation.metrics["planner"] = float(cls.hands_on_the_planner(run.snapshot))
        return evaluation


def _blank_learner(config: Any, spec: EnvSpec, source: Snapshot) -> GoalQNet:
    if issubclass(source.config.stage_class, SkillLearning):
        return GoalQNet(spec.without_words(), source.config.model)
    model = config.model.model_copy(update={"hidden": config.planner.hidden, "layer_norm": True})
    return GoalQNet(spec.without_words(), model)
