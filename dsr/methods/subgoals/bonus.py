"""`bonus=subgoals`: events, places and new states, all from a `subgoal_discovery` run's features."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import AfterValidator, Field
from tensordict import TensorDict
from torch import Tensor, nn

from dsr import ranks
from dsr.analysis.findings import Figures, Findings
from dsr.analysis.level import level_of
from dsr.analysis.subgoal import Found, HeldOutEpisodes
from dsr.config.shipped import shipped_files
from dsr.config.types import Share
from dsr.methods.subgoals import event_figures
from dsr.methods.subgoals.budgets import pay
from dsr.methods.subgoals.detector import Detector
from dsr.methods.subgoals.episode_memory import NO_PLACE, EpisodeMemory, Marks, Readings
from dsr.methods.subgoals.losses import InverseLoss
from dsr.methods.subgoals.model import PAIR_KEYS, SubgoalModel
from dsr.methods.subgoals.place_figure import place_graphs
from dsr.models.precision import full_precision
from dsr.runs.snapshot import Snapshot
from dsr.training.bonus import Bonus, Scale
from dsr.training.loss import loss_settings, total_loss

UPDATE_STEPS = 256
"""An update of the features reads this many of the agent's steps, and as many of random play."""
UPDATES_FOR_A_VERSION = 16
"""The detector takes over the trained features at most this often, since it must then be calibrated again."""


def _in_order(shares: list[float] | None) -> list[float] | None:
    if shares is not None and (len(shares) != 2 or shares[0] > shares[1]):
        raise ValueError("give a start and then an end, such as [0.3,0.6]")
    return shares


Fade = Annotated[
    list[Share] | None,
    AfterValidator(_in_order),
    Field(description="The shares of the budget between which the bonus fades out. `null` keeps it on."),
]
FeatureLoss = Annotated[
    dict[str, Any] | None,
    Field(description="The loss with which the features go on learning. By default it is discovery's."),
]
USUAL_FADE = [0.4, 0.7]


class Subgoals(Bonus):
    """Pays for events, places and new states.

    An episode has two budgets of `scale`: one for events and places, and one for new states. Each payment
    takes a share of what is left in its budget.

    The features go on learning, so there are two `versions` of the detector. An episode keeps the version
    that it began with. Otherwise the drift of the features would make old states look new.
    """

    needs = "subgoal_discovery"
    figure_names = ("events", "events_of_one_episode", "map", "places")
    newest: Tensor
    updates: Tensor

    def __init__(
        self,
        scale: Scale,
        event: Annotated[Share, Field(description="Share of the subgoals' budget that an event pays.")],
        place: Annotated[Share, Field(description="Share of the subgoals' budget that a place pays.")],
        state: Annotated[Share, Field(description="Share of the states' budget that a new one pays.")],
        keep_learning: Annotated[bool, Field(description="Go on training the features on the agent's play.")],
        source: Snapshot,
        fade: Fade = USUAL_FADE,
        loss: FeatureLoss = None,
    ) -> None:
        super().__init__(scale)
        self.fade, self.chosen_loss = fade, loss
        self.event_share, self.place_share, self.state_share = event, place, state
        self.model: SubgoalModel = source.network()
        self.versions: Any = nn.ModuleList([self.model.detector, deepcopy(self.model.detector)])
        self.learner = deepcopy(self.model.detector.features).requires_grad_(True) if keep_learning else None
        self.register_buffer("newest", torch.tensor(0))
        self.register_buffer("updates", torch.tensor(0))
        self.latest = -1

    def prepare_to_learn(self, build_loss: Callable[..., nn.Module]) -> None:
        if self.learner is not None:
            settings = loss_settings(self.chosen_loss or shipped_files("loss")["inverse"], InverseLoss)
            offered = {"network": self.learner, "age": self.model.age, "on_policy": True}
            self.loss_module = build_loss(PAIR_KEYS, settings, **offered)

    @property
    def detector(self) -> Detector:
        return self.versions[int(self.newest)]

    def forward(self, batch: TensorDict) -> Tensor:
        if not self.per_env:
            self._begin(len(batch))
        with full_precision(self.newest.device):
            readings = self._readings(batch)
        marks = self.model.record(EpisodeMemory(*self.per_env["memory"]), readings)
        self._note_latest(marks)
        subgoals = np.maximum(
            self.event_share * marks.is_progress, self.place_share * (marks.place != NO_PLACE)
        )
        budgets = self.per_env["budgets"].numpy()
        paid = pay(budgets[0], subgoals, readings.is_init)
        paid += pay(budgets[1], self.state_share * marks.is_new, readings.is_init)
        # A death often looks like an event or a new state. Only the task can say what an ending is worth.
        paid[batch["next", "terminated"].squeeze(-1).cpu().numpy()] = 0
        return torch.from_numpy(self.scale * paid).float().to(batch["is_init"].device)

    def _begin(self, envs: int) -> None:
        self.per_env["memory"] = list(self.model.empty_memory(envs))
        self.per_env["budgets"] = torch.ones(2, envs, dtype=torch.float64)
        self.per_env["version"] = torch.full((envs,), int(self.newest))

    def _readings(self, batch: TensorDict) -> Readings:
        """Read each step with the version of the detector that its episode began with."""
        newest, version = int(self.newest), self.per_env["version"]
        has_begun_anew = batch["is_init"].squeeze(-1).cpu().cumsum(1) > 0
        is_older = (version != newest)[:, None] & ~has_begun_anew
        version[has_begun_anew[:, -1]] = newest
        readings = self.model.readings(batch, self.detector)
        if len(rows := is_older[:, 0].nonzero().flatten()):
            older = self.model.readings(batch[rows.to(batch["is_init"].device)], self.versions[1 - newest])
            for column, replacement in zip(readings, older, strict=True):
                column[is_older.numpy()] = replacement[is_older[rows].numpy()]
        return readings

    def _note_latest(self, marks: Marks) -> None:
        place = int(marks.place[0, -1])
        self.latest = 0 if marks.is_progress[0, -1] else place + (place != NO_PLACE)

    def subgoal(self) -> int:
        """0 on an event that pays, a place's number from 1 on its first visit, and else -1."""
        return self.latest

    def loss(self, batch: TensorDict) -> Tensor | None:
        """Inverse dynamics on the agent's own steps, and on as many of random play."""
        if self.loss_module is None:
            return None
        self._publish_when_due()
        return total_loss(self.loss_module(self._steps_to_learn_from(batch)))

    def _steps_to_learn_from(self, batch: TensorDict) -> TensorDict:
        """Pairs of states that are one step apart, under the keys that discovery's batches have."""
        rehearsed, device = self.model.random_steps, self.newest.device
        size = min(UPDATE_STEPS, batch.numel())
        own = torch.randperm(batch.numel())[:size].to(device)
        old = torch.randint(len(rehearsed.before), (size,)).to(device)

        def joined(recent: Tensor, random: Tensor) -> Tensor:
            return torch.cat([recent.to(device).flatten(0, 1)[own], random])

        sides = []
        for recent, random in ((batch, rehearsed.before), (batch["next"], rehearsed.after)):
            states = self.detector.features.single(recent)
            sides.append({key: joined(states[key], rows) for key, rows in random.rows(old).items()})
        pair = {key: torch.stack([side[key] for side in sides], 1) for key in sides[0]}
        goes_on = torch.zeros(size, dtype=torch.bool, device=device)
        columns = {
            "pair": TensorDict(pair, [2 * size]),
            "length": torch.ones(2 * size, dtype=torch.int64, device=device),
            "action": joined(batch["action"], rehearsed.actions[old]),
            "terminated": joined(batch["next", "terminated"].squeeze(-1), goes_on),
        }
        return TensorDict(columns, [2 * size])

    def _publish_when_due(self) -> None:
        """Copy the trained features into the older version, once no episode of any rank uses that."""
        assert self.learner
        self.updates += 1
        is_in_use = bool((self.per_env["version"] != int(self.newest)).any())
        if self.updates < UPDATES_FOR_A_VERSION or ranks.on_any(is_in_use):
            return
        self.updates.zero_()
        self.newest.copy_(1 - self.newest)
        self.detector.features.load_state_dict(self.learner.state_dict())
        with full_precision(self.newest.device):
            self.detector.calibrate(self.model.random_steps)

    def calibrate(self, frames: Tensor) -> None:
        """The features keep the input statistics of their discovery."""

    def salience_of(self, episode: TensorDict) -> Tensor:
        return self.model.salience(episode, self.detector)

    def found(self, held_out: HeldOutEpisodes) -> list[Found]:
        return self.model.found(held_out(), self.detector)

    def map_positions(self) -> list[np.ndarray]:
        places = self.model.places
        return [places.cell_positions()] if places and places.keeps_positions else []

    def figures(self, findings: Findings) -> Figures:
        run, figures = findings.run, super().figures(findings)
        kinds = ("event", "place") if level_of(run).owns_subgoals else ("event",)
        shown = [(n, each) for n, each in enumerate(findings.found, 1) if each.kind in kinds and each.moments]
        if shown:
            figures["events"] = partial(event_figures.kinds, run, shown, findings.episodes)
            figures["events_of_one_episode"] = partial(
                event_figures.one_episode, run, shown, findings.episodes
            )
        if places := self.model.places:
            first = 1 + [each.kind for each in findings.found].index("place")
            figures["places"] = lambda: place_graphs(
                places, first, findings.map.plane if findings.has_maps else None
            )
        return figures
