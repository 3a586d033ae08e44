"""`bonus=subgoals`: events, places and new states, starting from a `subgoal_discovery` run."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import AfterValidator, Field
from tensordict import TensorDict
from torch import Tensor, nn

from dsr import ranks
from dsr.analysis.findings import Figures, Findings
from dsr.analysis.subgoal import Found, HeldOutEpisodes
from dsr.config.shipped import shipped_files
from dsr.config.types import Share
from dsr.errors import DsrError
from dsr.methods.subgoals import event_figures
from dsr.methods.subgoals.budgets import pay
from dsr.methods.subgoals.episode_memory import NO_PLACE, EpisodeMemory, Marks, Readings
from dsr.methods.subgoals.losses import InverseLoss
from dsr.methods.subgoals.model import PAIR_KEYS, SubgoalModel
from dsr.methods.subgoals.place_figure import place_graphs
from dsr.methods.subgoals.ruler import Ruler
from dsr.methods.subgoals.scout import Scout
from dsr.methods.subgoals.triggers import NO_EVENT
from dsr.models.precision import full_precision
from dsr.runs.snapshot import Snapshot
from dsr.training.bonus import Bonus, Scale
from dsr.training.loss import loss_settings, total_loss

UPDATE_STEPS = 256
"""An update of the features reads this many of the agent's steps, and as many of random play."""
UPDATES_FOR_A_VERSION = 16
"""The trained features come into use at most this often, since their lengths must then be measured again."""
PLACE_SALIENCE = 0.5
"""An event's salience is 1, so a place ranks below any event."""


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
Ignored = Annotated[
    list[int | str],
    Field(description="The ids or names of the pretrained run's subgoals to switch off."),
]
USUAL_FADE = [0.4, 0.7]


class Subgoals(Bonus):
    """Pays for events, places and new states.

    An episode has two budgets of `scale`: one for events and places, and one for new states. Each payment
    takes a share of what is left in its budget.

    The features go on learning, so there are two `versions` of them. An episode keeps the version
    that it began with. Otherwise the drift of the features would make old states look new.
    """

    needs = "subgoal_discovery"
    figure_names = ("events", "events_of_one_episode", "needs", "success", "map", "places")
    newest: Tensor
    updates: Tensor

    def __init__(
        self,
        scale: Scale,
        event: Annotated[Share, Field(description="Share of the subgoals' budget that an event pays.")],
        place: Annotated[Share, Field(description="Share of the subgoals' budget that a place pays.")],
        state: Annotated[Share, Field(description="Share of the states' budget that a new one pays.")],
        keep_learning: Annotated[bool, Field(description="Go on finding events and training the features.")],
        source: Snapshot,
        fade: Fade = USUAL_FADE,
        loss: FeatureLoss = None,
        ignore: Ignored = [],  # noqa: B006
    ) -> None:
        super().__init__(scale)
        self.fade, self.chosen_loss = fade, loss
        self.event_share, self.place_share, self.state_share = event, place, state
        self.model: SubgoalModel = source.network()
        self.versions: Any = nn.ModuleList([self.model.ruler, deepcopy(self.model.ruler)])
        self.learner = deepcopy(self.model.ruler.features).requires_grad_(True) if keep_learning else None
        self.register_buffer("newest", torch.tensor(0))
        self.register_buffer("updates", torch.tensor(0))
        self.latest = self.latest_id = -1
        self.ignored: list[int] = []
        if ignore:
            self.switch_off(ignore)

    def prepare_to_learn(self, build_loss: Callable[..., nn.Module]) -> None:
        if self.learner is not None:
            settings = loss_settings(self.chosen_loss or shipped_files("loss")["inverse"], InverseLoss)
            offered = {"network": self.learner, "on_policy": True}
            self.loss_module = build_loss(PAIR_KEYS, settings, **offered)

    @property
    def ruler(self) -> Ruler:
        return self.versions[int(self.newest)]

    def switch_off(self, subgoals: Sequence[int | str]) -> None:
        found = sorted(self.model.found(), key=lambda each: each.id or 0)
        ids: dict[int | str, Any] = {name: each.id for each in found for name in (each.id, each.name)}  # type: ignore[misc]
        for name in subgoals:
            if name not in ids:
                listed = "".join(f"\n  {each.id}: {each.name}" for each in found) or " none"
                raise DsrError(f"There is no subgoal {name!r} to ignore. The run has:{listed}")
        self.ignored += [ids[name] for name in subgoals]

    def observe(self, batch: TensorDict) -> None:
        if self.learner is not None:
            Scout(self.model.events, self.per_env.setdefault("scout", {})).observe(batch)

    def forward(self, batch: TensorDict) -> Tensor:
        if "memory" not in self.per_env:
            self._begin(len(batch))
        with full_precision(self.newest.device):
            readings = Readings(**self._feature_readings(batch), **self.model.event_readings(batch))
        marks = self._marks(EpisodeMemory(*self.per_env["memory"]), readings)
        self._note_latest(readings, marks)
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
        self.per_env.setdefault("budgets", torch.ones(2, envs, dtype=torch.float64))
        self.per_env.setdefault("version", torch.full((envs,), int(self.newest)))

    def _feature_readings(self, batch: TensorDict) -> dict[str, np.ndarray]:
        """Read each step with the version of the features that its episode began with."""
        newest, version = int(self.newest), self.per_env["version"]
        has_begun_anew = batch["is_init"].squeeze(-1).cpu().cumsum(1) > 0
        is_older = (version != newest)[:, None] & ~has_begun_anew
        version[has_begun_anew[:, -1]] = newest
        readings = self.model.feature_readings(batch, self.ruler)
        if len(rows := is_older[:, 0].nonzero().flatten()):
            older = self.model.feature_readings(
                batch[rows.to(batch["is_init"].device)], self.versions[1 - newest]
            )
            for name, column in readings.items():
                column[is_older.numpy()] = older[name][is_older[rows].numpy()]
        return readings

    def _marks(self, memory: EpisodeMemory, readings: Readings) -> Marks:
        """An ignored subgoal is not reached. It still begins its phase, which later places belong to."""
        marks = self.model.record(memory, readings)
        if self.ignored:
            readings.event[np.isin(self.model.event_ids(readings.event), self.ignored)] = NO_EVENT
            marks.is_progress[readings.event == NO_EVENT] = False
            marks.place[np.isin(self.model.place_ids(marks.place), self.ignored)] = NO_PLACE
        return marks

    def _ids(self, readings: Readings, marks: Marks) -> np.ndarray:
        events, places = self.model.event_ids(readings.event), self.model.place_ids(marks.place)
        return np.where(events == NO_EVENT, places, events)

    def _note_latest(self, readings: Readings, marks: Marks) -> None:
        place = int(marks.place[0, -1])
        self.latest = 0 if marks.is_progress[0, -1] else place + (place != NO_PLACE)
        self.latest_id = int(self._ids(readings, marks)[0, -1])

    def subgoal(self) -> int:
        """0 on an event that pays, a place's number from 1 on its first visit, and else -1."""
        return self.latest

    def subgoal_id(self) -> int:
        return self.latest_id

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
            states = self.ruler.features.single(recent)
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
        self.ruler.features.load_state_dict(self.learner.state_dict())
        with full_precision(self.newest.device):
            self.ruler.calibrate(self.model.random_steps)

    def calibrate(self, frames: Tensor) -> None:
        """The features keep the input statistics of their discovery."""

    def _read_alone(self, episode: TensorDict) -> tuple[Readings, Marks]:
        readings = Readings(
            **self.model.feature_readings(episode, self.ruler), **self.model.event_readings(episode)
        )
        return readings, self._marks(self.model.empty_memory(1), readings)

    def ids_of(self, episode: TensorDict) -> np.ndarray:
        return self._ids(*self._read_alone(episode))[0]

    def salience_of(self, episode: TensorDict) -> Tensor:
        readings, marks = self._read_alone(episode)
        return torch.tensor(
            np.maximum(readings.event != NO_EVENT, PLACE_SALIENCE * (marks.place != NO_PLACE))[0]
        )

    def listed(self) -> list[Found]:
        found = [each for each in self.model.found() if each.id not in self.ignored]
        shown = {each.id for each in found}
        for each in found:
            each.needs = [need for need in each.needs if need in shown]
        return found

    def named_events(self) -> list[Found]:
        return [each for each in self.listed() if each.is_step]

    def found(self, held_out: HeldOutEpisodes) -> list[Found]:
        found = {each.id: each for each in self.listed()}
        for index, episode in enumerate(held_out()):
            for step, reached in enumerate(self.ids_of(episode).tolist()):
                if reached in found:
                    found[reached].moments.append((index, step))
        for event in (each for each in found.values() if each.is_step):
            event.visits = len({index for index, _ in event.moments})
        return list(found.values())

    def map_positions(self) -> list[np.ndarray]:
        places = self.model.places
        return [places.cell_positions()] if places and places.keeps_positions else []

    def figures(self, findings: Findings) -> Figures:
        figures = super().figures(findings) | event_figures.figures_of(findings, self.model)
        if places := self.model.places:
            first = self.model.events.discovered
            figures["places"] = lambda: place_graphs(
                places, first, findings.map.plane if findings.has_maps else None
            )
        return figures
