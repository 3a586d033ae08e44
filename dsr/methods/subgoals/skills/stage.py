"""What the stages that plan share: a replay, the hindsight learner, and a callback that refits rules."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback
from tensordict import TensorDict

from dsr.config.sections import LossSettings
from dsr.config.types import Count, Section, Share, Size
from dsr.envs.spec import EnvSpec
from dsr.methods.subgoals.bonus import Subgoals
from dsr.methods.subgoals.migration import add_rules
from dsr.methods.subgoals.skills.actor import PlanningActor
from dsr.methods.subgoals.skills.goals import NOTHING, PRIZE
from dsr.methods.subgoals.skills.hindsight import REACHED_IDS, REACHED_KEY, relabelled
from dsr.methods.subgoals.skills.network import GOAL_KEY, GoalQNet
from dsr.methods.subgoals.tracker import Reached
from dsr.training.loss import Key
from dsr.training.off_policy import OffPolicyStage
from dsr.training.schedules import Schedule

FEWEST_STEPS_BETWEEN_FITS, MOST_STEPS_BETWEEN_FITS, GROWTH = 512, 8192, 0.05
"""Between these bounds, the rules are fitted anew whenever the steps have grown by this share."""
EAGER_STEPS, EAGERNESS = 30_000, 4
"""For its first steps, the learner makes this many times as many updates."""
LEAST_CURIOSITY, CURIOUS_STEPS = 0.2, 50_000
"""The share of episodes that experiment falls to this, over so many steps in which nothing new is found."""


class HindsightSettings(Section):
    batch: Size
    """Steps in an update."""
    every: Count
    """Steps between updates. In its first 30,000 steps, the planner makes four times as many."""
    target_rate: Share
    """The share of the way that the target network moves to the learner in each update."""


class RefitRules(Schedule):
    def after_batch(self, stage: Any, outputs: dict[str, float]) -> None:
        gap = np.clip(GROWTH * stage.steps, FEWEST_STEPS_BETWEEN_FITS, MOST_STEPS_BETWEEN_FITS)
        if stage.is_planning and (stage.steps - int(stage.fitted_at) >= gap or not stage.remaining_batches()):
            stage.refit()


class HindsightStage(OffPolicyStage):
    bonus: Subgoals
    fitted_at: torch.Tensor
    found_at: torch.Tensor
    """The steps at which the rules were last fitted, and at which something new was last found."""

    return_name = "return"
    has_warm_up = False
    can_replay_graphs = False
    is_planning = True

    def build_learner(self, network: GoalQNet, loss: LossSettings, plans: bool = True) -> Any:
        """Returns the loss."""
        add_rules(self.bonus.model)
        self.lagged = deepcopy(network).requires_grad_(False)
        self.register_buffer("fitted_at", torch.tensor(0))
        self.register_buffer("found_at", torch.tensor(0))
        # In a list, or its network and bonus would be saved twice.
        self._actors = [PlanningActor(network, self.bonus, self.has_task, plans)]
        states = [*self.spec.shapes, *self.spec.mask_keys, GOAL_KEY]
        provided: list[Key] = [
            *states,
            "action",
            "next",
            *(("next", key) for key in (*states, "reward", "terminated")),
        ]
        return self.build_loss(provided, loss, network=network, lagged=self.lagged)

    @property
    def planning_actor(self) -> PlanningActor:
        return self._actors[0]

    @property
    def keeps_its_replay(self) -> bool:
        return self.is_planning

    def stored_spec(self) -> EnvSpec:
        spec = super().stored_spec()
        return spec.model_copy(update={"shapes": spec.shapes | {REACHED_KEY: (REACHED_IDS,)}})

    def on_train_start(self) -> None:
        super().on_train_start()
        self.planning_actor.curiosity = self.curiosity()

    def learn_in_hindsight(self, batch: TensorDict, loss: Any, optimizer: str) -> None:
        reached = Reached(*batch["reached"].cpu().unbind(-1))
        is_paid = (
            batch["prize"].cpu() > 0 if "prize" in batch else torch.zeros(batch.batch_size, dtype=torch.bool)
        )
        ids = torch.stack([reached.event, reached.place, torch.where(is_paid, PRIZE, NOTHING)], -1).float()  # type: ignore[list-item]
        batch[REACHED_KEY], batch["next", REACHED_KEY] = torch.full_like(ids, NOTHING), ids
        self.store(batch)
        settings, model, actor = self.config.hindsight, self.bonus.model, self.planning_actor
        every = max(1, settings.every // EAGERNESS) if self.steps <= EAGER_STEPS else settings.every
        for size in self.updates_due(settings.batch, every) if self.is_warm else []:
            self.descent.update(
                loss,
                relabelled(self.replay, size, model.events, actor.planner.knowledge, len(model)),
                optimizer,
            )
            with torch.no_grad():
                for lagged, learnt in zip(self.lagged.parameters(), actor.network.parameters(), strict=True):
                    lagged.lerp_(learnt, settings.target_rate)

    def refit(self) -> None:
        """All ranks call this together."""
        if not self.bonus.per_env.get("scout"):
            return
        events = self.bonus.model.events
        assert events.rulebook
        known = len(events) + len(events.rulebook.prizes)
        self.bonus.scout.refit(searches=self.bonus.keeps_learning)
        self.fitted_at.fill_(self.steps)
        if len(events) + len(events.rulebook.prizes) > known:
            self.found_at.fill_(self.steps)
        self.planning_actor.curiosity = self.curiosity()

    def curiosity(self) -> float:
        return max(LEAST_CURIOSITY, 1 - int(self.fitted_at - self.found_at) / CURIOUS_STEPS)

    def schedules(self) -> list[Callback]:
        return [RefitRules()]

    def gauges(self) -> dict[str, float]:
        return super().gauges() | {"subgoals": float(len(self.bonus.model))}

    def save_rank(self) -> dict[str, Any]:
        return super().save_rank() | {"experiments": self.planning_actor.planner.experiments.saved()}

    def restore_rank(self, saved: dict[str, Any]) -> None:
        super().restore_rank(saved)
        self.planning_actor.planner.experiments.restore(saved["experiments"])
