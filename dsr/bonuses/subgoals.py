"""`bonus=subgoals`: events, places and new states, all from a `subgoal_discovery` run's features."""

from copy import deepcopy
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from tensordict import TensorDict
from torch import Tensor, nn

from dsr import ranks
from dsr.bonuses.base import Bonus, Scale
from dsr.bonuses.purses import pay
from dsr.config.types import Share
from dsr.models.snapshot import Snapshot
from dsr.subgoals.detector import Detector
from dsr.subgoals.finder import Finder
from dsr.subgoals.found import Found, Tour
from dsr.subgoals.ledger import NO_PLACE, Ledger, Marks, Signs
from dsr.subgoals.places import Places

UPDATE_STEPS, UPDATES_FOR_A_VERSION = 256, 16
NOISE_COEFF = 0.02


class Subgoals(Bonus):
    """An episode has two purses of `scale`: one for subgoals, and one for new states.

    The features go on learning, but an episode keeps the version that it began with. Otherwise their drift
    would make old states new again.
    """

    needs = "subgoal_discovery"
    newest: Tensor
    updates: Tensor

    def __init__(
        self,
        scale: Scale,
        event: Annotated[Share, Field(description="Share of the subgoals' purse that an event takes.")],
        place: Annotated[Share, Field(description="Share of the subgoals' purse that a place takes.")],
        state: Annotated[Share, Field(description="Share of the other purse that a new state takes.")],
        keep_learning: Annotated[bool, Field(description="Go on training the features on the agent's play.")],
        source: Snapshot,
    ) -> None:
        super().__init__(scale)
        self.event_share, self.place_share, self.state_share = event, place, state
        self.finder: Finder = source.network()
        self.versions: Any = nn.ModuleList([self.finder.detector, deepcopy(self.finder.detector)])
        self.learner = deepcopy(self.finder.detector.features).requires_grad_(True) if keep_learning else None
        self.register_buffer("newest", torch.tensor(0))
        self.register_buffer("updates", torch.tensor(0))
        self.latest = -1

    @property
    def detector(self) -> Detector:
        return self.versions[int(self.newest)]

    def forward(self, batch: TensorDict) -> Tensor:
        if not self.per_env:
            self._begin(len(batch))
        signs = self._signs(batch)
        marks = self.finder.record(Ledger(*self.per_env["ledger"]), signs)
        self._note_latest(marks)
        subgoals = np.maximum(
            self.event_share * marks.is_progress, self.place_share * (marks.place != NO_PLACE)
        )
        purses, is_goal = self.per_env["purses"].numpy(), self._goals(batch)
        paid = pay(purses[0], subgoals, signs.is_init, is_goal)
        paid += pay(purses[1], self.state_share * marks.is_new, signs.is_init, is_goal)
        return torch.from_numpy(self.scale * paid).float().to(batch["is_init"].device)

    def _begin(self, envs: int) -> None:
        self.per_env["ledger"] = list(self.finder.ledger(envs))
        self.per_env["purses"] = torch.ones(2, envs, dtype=torch.float64)
        self.per_env["version"] = torch.full((envs,), int(self.newest))
        self.per_env["last_reward"] = torch.zeros(envs, 1)

    def _signs(self, batch: TensorDict) -> Signs:
        newest, version = int(self.newest), self.per_env["version"]
        has_begun_anew = batch["is_init"].squeeze(-1).cpu().cumsum(1) > 0
        is_older = (version != newest)[:, None] & ~has_begun_anew
        version[has_begun_anew[:, -1]] = newest
        signs = self.finder.signs(batch, self.detector)
        if len(rows := is_older[:, 0].nonzero().flatten()):
            older = self.finder.signs(batch[rows.to(batch["is_init"].device)], self.versions[1 - newest])
            for column, replacement in zip(signs, older, strict=True):
                column[is_older.numpy()] = replacement[is_older[rows].numpy()]
        return signs

    def _goals(self, batch: TensorDict) -> np.ndarray:
        """Successes or, where the env does not tell, terminations with a prize and no life lost."""
        outcome = batch["next"].select("reward", "terminated", "success", "life_lost", strict=False).cpu()
        reward = outcome["reward"].squeeze(-1)
        previous = torch.cat([self.per_env["last_reward"], reward[:, :-1]], 1)
        self.per_env["last_reward"] = reward[:, -1:].clone()
        is_goal = reward > previous.clamp(min=0).masked_fill(batch["is_init"].squeeze(-1).cpu(), 0)
        is_goal &= outcome["terminated"].squeeze(-1)
        if "life_lost" in outcome:
            is_goal &= ~outcome["life_lost"].squeeze(-1)
        if "success" in outcome:
            success = outcome["success"].squeeze(-1).long()
            is_goal = torch.where(success < 0, is_goal, success > 0)
        return is_goal.contiguous().numpy()

    def _note_latest(self, marks: Marks) -> None:
        place = int(marks.place[0, -1])
        self.latest = 0 if marks.is_progress[0, -1] else place + (place != NO_PLACE)

    def subgoal(self) -> int:
        """0 on an event that pays, a place's number from 1 on its first visit, and else -1."""
        return self.latest

    def loss(self, batch: TensorDict) -> Tensor | None:
        """Inverse dynamics on the agent's own steps, and on as many of random play."""
        features, rehearsed = self.learner, self.finder.random_steps
        if features is None:
            return None
        self._publish_when_due()
        size = min(UPDATE_STEPS, batch.numel())
        own = torch.randperm(batch.numel())[:size].to(self.newest.device)
        old = torch.randint(len(rehearsed.before), (size,)).to(self.newest.device)
        sides = []
        for recent, random in (
            (batch, rehearsed.before.rows(old)),
            (batch["next"], rehearsed.after.rows(old)),
        ):
            states = {key: value.flatten(0, 1)[own] for key, value in features.single(recent).items()}
            sides.append(features.embed({key: torch.cat([states[key], random[key]]) for key in states}))
        action = torch.cat([batch["action"].to(own.device).flatten(0, 1)[own], rehearsed.actions[old]])
        error = features.action_error(sides[0], sides[1], action)
        # A sure policy's action needs no features to tell it, so only what tells nothing is shortened.
        doubt = 1 - (-error.detach()).exp()
        return (error + NOISE_COEFF * doubt * features.paired(*sides)).mean()

    def _publish_when_due(self) -> None:
        """The older version makes way once no episode of any rank uses it."""
        assert self.learner
        self.updates += 1
        is_in_use = bool((self.per_env["version"] != int(self.newest)).any())
        if self.updates < UPDATES_FOR_A_VERSION or ranks.on_any(is_in_use):
            return
        self.updates.zero_()
        self.newest.copy_(1 - self.newest)
        self.detector.features.load_state_dict(self.learner.state_dict())
        self.detector.calibrate(self.finder.random_steps)

    def calibrate(self, frames: Tensor) -> None:
        """The features keep the input statistics of their discovery."""

    def salience_of(self, episode: TensorDict) -> Tensor:
        return self.finder.salience(episode, self.detector)

    def found(self, tour: Tour) -> list[Found]:
        return self.finder.found(tour(), self.detector)

    def places(self) -> Places:
        return self.finder.places
