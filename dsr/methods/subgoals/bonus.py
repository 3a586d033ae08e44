"""`bonus=subgoals`: events, places and new states, starting from a discovery or a skills run."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import AfterValidator, Field
from tensordict import TensorDict
from torch import Tensor

from dsr.analysis.findings import Figures, Findings
from dsr.analysis.subgoal import Found, HeldOutEpisodes, id_of
from dsr.config.types import Share, Weight
from dsr.envs.observations import Arrays
from dsr.methods.subgoals.episode_memory import NO_PLACE, EpisodeMemory, Marks, Readings
from dsr.methods.subgoals.events.scout import Scout
from dsr.methods.subgoals.events.triggers import NO_EVENT
from dsr.methods.subgoals.figures import events as event_figures
from dsr.methods.subgoals.figures.places import place_graphs
from dsr.methods.subgoals.novelty.feature_bonus import FeatureBonus
from dsr.methods.subgoals.novelty.rarity import StateRarity, SubgoalRarity
from dsr.methods.subgoals.skills.practice import SubgoalPractice
from dsr.methods.subgoals.skills.requests import Referee
from dsr.methods.subgoals.step_reader import StepReader
from dsr.models.precision import full_precision
from dsr.runs.snapshot import Snapshot
from dsr.training.bonus import Scale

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
PracticeReward = Annotated[
    Weight,
    Field(description="What a request pays when it is met, in those units. With 0, none is made."),
]
USUAL_FADE = [0.4, 0.7]


class Subgoals(FeatureBonus):
    """Pays for events, places and new states, and more for those that are rare."""

    needs = "subgoal_discovery"
    also_takes = ("skill_learning",)
    figure_names = ("events", "events_of_one_episode", "needs", "success", "map", "places")
    practice: SubgoalPractice | None

    def __init__(
        self,
        scale: Scale,
        event: Annotated[Share, Field(description="What a common event pays, in units of `scale`.")],
        place: Annotated[Share, Field(description="What a common place pays, in those units.")],
        state: Annotated[Share, Field(description="What a new state pays on average, in those units.")],
        keep_learning: Annotated[bool, Field(description="Go on finding events and training the features.")],
        source: Snapshot,
        fade: Fade = USUAL_FADE,
        loss: FeatureLoss = None,
        ignore: Ignored = [],  # noqa: B006
        practice: PracticeReward = 0.0,
    ) -> None:
        discovery = source
        while discovery.source:
            discovery = discovery.source
        super().__init__(scale, discovery.network(), keep_learning, loss)
        self.fade = fade
        self.for_an_event, self.for_a_place, self.for_a_state = event, place, float(state)
        self.latest = self.latest_id = -1
        self.step_reader: StepReader | None = None
        self.rarity, self.state_rarity = SubgoalRarity(), StateRarity(discovery.spec)
        has_skills = source.config.stage_class.has_skills(source)
        if practice or has_skills:
            referee = Referee(self.model, lambda: self.ruler)
            self.practice = SubgoalPractice(referee, scale * practice, source.network if has_skills else None)
        self.ignored: list[int] = []
        if source is not discovery:
            self.ignored += source.config.stage_class.frozen_bonus(source).ignored
            # One of the two runs may lack the features' learner, or practice.
            self.load_state_dict(source.part("bonus"), strict=False)
        if ignore:
            self.switch_off(ignore)

    def switch_off(self, subgoals: Sequence[int | str]) -> None:
        found = self.model.found()
        self.ignored += [id_of(subgoal, found) for subgoal in subgoals]

    def observe(self, batch: TensorDict) -> None:
        is_asked = "request" in batch
        if self.learner is None and not is_asked:
            return
        events = self.model.events
        changes = events.changes(steps := events.transitions(batch))
        self.model.write_events(batch, steps, changes)
        if self.practice and is_asked:
            self.practice.judge(batch)
        if self.learner is not None:
            Scout(events, self.per_env.setdefault("scout", {})).observe(batch, steps, changes)

    def forward(self, batch: TensorDict) -> Tensor:
        with full_precision(self.newest.device):
            readings = Readings(**self.feature_readings(batch), **self.model.event_readings(batch))
        marks = self._follow(readings)
        paid = self._pay_subgoals(readings, marks) + self._pay_states(batch, marks.is_new)
        # A death often looks like an event or a new state. Only the task can say what an ending is worth.
        paid[batch["next", "terminated"].squeeze(-1).cpu().numpy()] = 0
        return torch.from_numpy(self.scale * paid).float().to(batch["is_init"].device)

    def of_one_step(self, before: Arrays, after: Arrays) -> float:
        # The quick way knows nothing of a subclass's `forward`, nor of a caller's autocast.
        if type(self).forward is not Subgoals.forward or torch.is_autocast_enabled("cpu"):
            return super().of_one_step(before, after)
        if self.step_reader is None:
            self.step_reader = StepReader(self.model, self.ruler)
        readings = self.step_reader.read(before, after)
        marks = self._follow(readings)
        paid = self.for_a_state * marks.is_new.item()
        if self.latest_id != NO_EVENT:
            paid += self._pay_subgoals(readings, marks).item()
        return 0.0 if after["terminated"][0] else self.scale * paid

    def _follow(self, readings: Readings) -> Marks:
        """Record these steps in the memory of the episodes under way."""
        if "memory" not in self.per_env:
            self.per_env["memory"] = list(self.model.empty_memory(len(readings.is_init)))
        marks = self._marks(EpisodeMemory(*self.per_env["memory"]), readings)
        self._note_latest(readings, marks)
        return marks

    def _pay_subgoals(self, readings: Readings, marks: Marks) -> np.ndarray:
        """The nth payment for an event in an episode is 1 / n of its first."""
        weights, paid = self.rarity.weights(), np.zeros(marks.place.shape)
        is_event, is_place = marks.progress > 0, marks.place != NO_PLACE
        events, times = self.model.event_ids(readings.event[is_event]), marks.progress[is_event]
        places = self.model.place_ids(marks.place[is_place])
        paid[is_event] += self.for_an_event * weights[events] / times
        paid[is_place] += self.for_a_place * weights[places]
        if self.training:
            self.rarity.count(np.append(events[times == 1], places), int(readings.is_init.sum()))
        return paid

    def _pay_states(self, batch: TensorDict, is_new: np.ndarray) -> np.ndarray:
        paid = self.for_a_state * is_new
        if self.training:
            counts = self.per_env.setdefault("counts", {})
            paid[is_new] *= self.state_rarity.weights(batch["next"], is_new, counts)
        return paid

    def _marks(self, memory: EpisodeMemory, readings: Readings) -> Marks:
        """An ignored subgoal is not reached. It still begins its phase, which later places belong to."""
        marks = self.model.record(memory, readings)
        if self.ignored:
            readings.event[np.isin(self.model.event_ids(readings.event), self.ignored)] = NO_EVENT
            marks.progress[readings.event == NO_EVENT] = 0
            marks.place[np.isin(self.model.place_ids(marks.place), self.ignored)] = NO_PLACE
        return marks

    def _ids(self, readings: Readings, marks: Marks) -> np.ndarray:
        events, places = self.model.event_ids(readings.event), self.model.place_ids(marks.place)
        return np.where(events == NO_EVENT, places, events)

    def _note_latest(self, readings: Readings, marks: Marks) -> None:
        place = int(marks.place[0, -1])
        self.latest = 0 if marks.progress[0, -1] else place + (place != NO_PLACE)
        is_subgoal = place != NO_PLACE or readings.event[0, -1] != NO_EVENT
        self.latest_id = int(self._ids(readings, marks)[0, -1]) if is_subgoal else NO_EVENT

    def subgoal(self) -> int:
        """0 on an event that pays, a place's number from 1 on its first visit, and else -1."""
        return self.latest

    def subgoal_id(self) -> int:
        return self.latest_id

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

    def found(self, held_out: HeldOutEpisodes) -> list[Found]:
        found = {each.id: each for each in self.listed()}
        for index, episode in enumerate(held_out()):
            for step, reached in enumerate(self.ids_of(episode).tolist()):
                if reached in found:
                    found[reached].moments.append((index, step))
        for event in (each for each in found.values() if each.is_step):
            event.visits = len({index for index, _ in event.moments})
        return list(found.values())

    def final_metrics(self) -> dict[str, float]:
        """The id of the subgoal that serves the task best, if there was practice and the task has paid."""
        worth = self.practice.worth(self.ignored).nan_to_num() if self.practice else torch.zeros(1)
        return {"task_skill": float(worth.argmax())} if worth.max() > 0 else {}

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
