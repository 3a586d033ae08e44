"""What the reacher's two stages share: a replay, an off-policy loss of TorchRL's, and surveys of the play."""

from typing import Any

import numpy as np
from lightning.pytorch import Callback
from pydantic import model_validator
from tensordict import TensorDict
from torch import Tensor
from torchrl.objectives import SoftUpdate

from dsr.config.components import find_class
from dsr.config.networks import DenseSettings, NetworkSettings
from dsr.config.schema import BonusConfig
from dsr.config.types import Discount, Repeats, Section, Weight
from dsr.data.storage import Slots
from dsr.envs.actions import Amounts
from dsr.envs.goals import DESIRED, GoalReward, entries_under
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError
from dsr.methods.subgoals.bonus import Subgoals
from dsr.methods.subgoals.events.events import Events
from dsr.methods.subgoals.reaching.actor import ReachingActor
from dsr.methods.subgoals.reaching.hindsight import relabelled, samples_of
from dsr.methods.subgoals.reaching.network import INPUTS, Reacher
from dsr.methods.subgoals.reaching.pursuit import odds_of
from dsr.methods.subgoals.reaching.survey import Survey
from dsr.methods.subgoals.reaching.wishes import task_wish
from dsr.methods.subgoals.skills.stage import HindsightSettings
from dsr.methods.subgoals.stored_positions import add_positions, with_positions
from dsr.models.actors import Actor
from dsr.runs.snapshot import Snapshot
from dsr.training.loss import Key
from dsr.training.off_policy import OffPolicyConfig, OffPolicyStage
from dsr.training.parts import build_bonus
from dsr.training.schedules import LinearDecay, Schedule

FEWEST_STEPS_BETWEEN_SURVEYS, MOST_STEPS_BETWEEN_SURVEYS, GROWTH = 512, 16_384, 0.08
"""Between these bounds, the play is surveyed whenever the steps have grown by this share."""
SURVEYED_STEPS = 40_000
"""Objects are looked for in this many of the newest steps."""
PATIENT_STEPS = 20_000
"""It plays at random for up to this many steps, while what a task wants moved is not known to be movable."""
PAYMENTS = ("scale", "event", "place", "state", "practice", "loss", "fade", "keep_learning")


class ReacherSettings(Section):
    length: Repeats
    """Steps of each env in a batch."""
    gamma: Discount
    """Discount."""
    noise: Weight
    """The standard deviation of the noise on each action while it explores. Actions run from -1 to 1."""


class ReacherConfig(BonusConfig, OffPolicyConfig):
    agent: str
    """The file of `conf/agent` that has set the learner: see [Agents](recipes.md#agents)."""
    hindsight: HindsightSettings
    reacher: ReacherSettings

    @model_validator(mode="after")
    def _check_reachers_bonus(self) -> "ReacherConfig":
        if not (issubclass(self.bonus_class(), Subgoals) or self.bonus_class().pays_nothing()):
            raise ValueError("agent=reacher takes only bonus=subgoals or bonus=none")
        return self

    def networks(self) -> list[type[NetworkSettings]]:
        return [DenseSettings]

    def idle_keys(self) -> dict[str, str]:
        paying = ["reward_unit", "reward_scale", "model._target_", *(f"bonus.{name}" for name in PAYMENTS)]
        return super().idle_keys() | dict.fromkeys(paying, "a PPO agent, such as agent=explorer_continuous")


def _without_endings_by_success(batch: TensorDict) -> TensorDict:
    """Such an ending belongs to the env's own goal. For any other goal, it only cuts the episode short."""
    has_failed = batch["next", "terminated"] & (batch["next", "success"] != 1).view(*batch.shape, 1)
    return batch.copy().set(("next", "terminated"), has_failed)


class Surveys(Schedule):
    def after_batch(self, stage: Any, outputs: dict[str, float]) -> None:
        gap = np.clip(GROWTH * stage.steps, FEWEST_STEPS_BETWEEN_SURVEYS, MOST_STEPS_BETWEEN_SURVEYS)
        is_due = (
            not stage.surveyed_at or stage.steps - stage.surveyed_at >= gap or not stage.remaining_batches()
        )
        if stage.is_warm and is_due:
            stage.survey()


class ReachingStage(OffPolicyStage):
    network: Reacher

    losses = ("ddpg", "td3", "sac", "tqc")
    return_name = "return"
    can_replay_graphs = False

    def __init__(self, config: ReacherConfig, spec: EnvSpec, source: Snapshot | None) -> None:
        if not isinstance(spec.action, Amounts) or spec.kind != "vector":
            raise DsrError("agent=reacher needs continuous actions, and an env that shows only numbers.")
        super().__init__(config, spec, source)
        self.length, self.surveyed_at = config.reacher.length, 0
        self.bonus = build_bonus(config, spec, source).requires_grad_(False)
        self.network = self.build_network(config, spec)
        # DDPG lists the next action among its keys, though it makes that itself.
        outcome = [INPUTS, "action", "reward", "terminated", "done"]
        provided: list[Key] = [INPUTS, "action", *(("next", key) for key in outcome)]
        parts = self.network.parts_for(find_class("loss._target_", config.loss.target))
        self.loss = self.build_loss(provided, use_prioritized_weights=False, **parts)
        self.loss.make_value_estimator(gamma=config.reacher.gamma)
        # SAC makes this buffer when it is first asked for it, which would be too late for a resume.
        getattr(self.loss, "target_entropy", None)
        self.target_update = SoftUpdate(self.loss, tau=config.hindsight.target_rate)
        self.reward: GoalReward | None = None
        """In plain hindsight replay, the env's own."""
        self.moves: dict[int, Slots] = {}
        """This rank's stored moves of each object, by its index in the atlas."""
        if source and issubclass(source.config.stage_class, ReachingStage):
            self._start_from(source)

    def _start_from(self, source: Snapshot) -> None:
        try:
            self.network.load_state_dict(source.part("network"))
            self.loss.load_state_dict(source.part("loss"))
        except (RuntimeError, KeyError):
            raise DsrError("The learner starts from the pretrained run's. Keep its model and loss.") from None

    @property
    def subgoals(self) -> Subgoals | None:
        return self.bonus if isinstance(self.bonus, Subgoals) else None

    @property
    def actor(self) -> ReachingActor:
        assert isinstance(self.rollout.actor, ReachingActor)
        return self.rollout.actor

    def make_actor(self) -> Actor:
        return ReachingActor(self.network, self.subgoals, self.has_task, self.config.reacher.noise)

    def observe(self, batch: TensorDict) -> None:
        """Events are found in surveys, so the bonus need not follow each step."""
        self.network.standardiser.count(batch["next", "vector"].flatten(0, 1)[:, self.network.read])

    def learn(self, batch: TensorDict) -> None:
        self.store(_without_endings_by_success(batch) if self.spec.is_goal_env else batch)
        self._end_hopeless_episodes(batch)
        atlas, settings = self.network.atlas, self.config.hindsight
        sizes = self.updates_due(settings.batch, settings.every)
        if not (sizes and atlas and self.surveyed_at):
            return
        odds = odds_of(atlas, task_wish(atlas) if self.has_task else None)
        # One draw serves all of this batch's updates, which costs far less than one for each.
        which = self.replay.sampler.rng.choice(len(atlas), sum(sizes), p=odds / odds.sum())
        samples = samples_of(self.replay, which, self.moves)
        transitions = relabelled(self.replay, samples, self.network, self.wishes, self.reward)
        for part in transitions.split(sizes):
            self.descent.update(self.loss, part, "policy")
            self.target_update.step()

    def _end_hopeless_episodes(self, batch: TensorDict) -> None:
        hopeless, is_over = self.actor.hopeless_envs(), batch["next", "done"][:, -1, 0].numpy()
        self.rollout.env.countdown[hopeless[~is_over[hopeless]]] = 1  # The next step is their last.

    def wishes(self, which: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """Goals like those that these things will be asked for."""
        return self.network.atlas.draw(which, self.replay.sampler.rng)

    def survey(self) -> None:
        """All ranks call this together."""
        atlas, self.surveyed_at = self.network.atlas, self.steps
        history = self.history_of_all_ranks(newest=SURVEYED_STEPS // self.config.env_count + 2)
        add_positions(history, self.spec)
        events = self.subgoals.model.events if self.subgoals else Events(self.spec)
        survey = Survey(events, history, atlas, self.has_task)
        may_wait = self.has_task and self.subgoals and self.steps < min(PATIENT_STEPS, self.config.steps / 2)
        if may_wait and not (atlas or survey.can_move_the_goal):
            return
        positions = [thing.entries for thing in atlas.things]
        self.moves = survey.update_atlas(self.replay.storage)
        if positions != [thing.entries for thing in atlas.things]:
            self.actor.per_env.clear()  # Its pursuits name things by their index.

    def stored_spec(self) -> EnvSpec:
        return with_positions(super().stored_spec())

    def schedules(self) -> list[Callback]:
        return [Surveys(), LinearDecay("policy", 0.2)]

    @classmethod
    def build_network(cls, config: Any, spec: EnvSpec) -> Reacher:
        """The env's own goal reaches it only as a goal, so that what it learns holds for any other."""
        return Reacher(spec, config.model, [*entries_under(spec.fields, DESIRED), *spec.clocks])

    @classmethod
    def handed_weights(cls, checkpoint: dict[str, Any]) -> dict[str, Tensor]:
        critics = {key: value for key, value in checkpoint["state_dict"].items() if key.startswith("loss.")}
        return super().handed_weights(checkpoint) | critics

    @classmethod
    def trained_actor(cls, snapshot: Snapshot) -> Actor:
        subgoals = cls.frozen_bonus(snapshot)
        return ReachingActor(
            snapshot.network(), subgoals if isinstance(subgoals, Subgoals) else None, cls.has_task
        )
