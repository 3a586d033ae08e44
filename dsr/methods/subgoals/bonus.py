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
from dsr.methods.subgoals.events.changes import NO_CHANGES
from dsr.methods.subgoals.events.events import Transitions
from dsr.methods.subgoals.events.scout import Scout
from dsr.methods.subgoals.figures import events as event_figures
from dsr.methods.subgoals.figures.places import place_graphs
from dsr.methods.subgoals.novelty.episode_memory import EpisodeMemory, Marks, Readings
from dsr.methods.subgoals.novelty.feature_bonus import FeatureBonus
from dsr.methods.subgoals.novelty.features import FEATURES
from dsr.methods.subgoals.novelty.rarity import StateRarity, SubgoalRarity
from dsr.methods.subgoals.practice.practice import SubgoalPractice
from dsr.methods.subgoals.skills.plans import plan_from
from dsr.methods.subgoals.tracker import NONE, Reached, nothing_had, track, track_batch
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
    """Pays for events, places and new states. Those that are rare pay more."""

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
        self.latest_point: np.ndarray | None = None
        """The features of the state that `of_one_step` last reached."""
        self.rarity, self.state_rarity = SubgoalRarity(), StateRarity(discovery.spec)
        has_a_policy = source.config.stage_class.hands_on_a_policy(source)
        if practice or has_a_policy:
            first_policy = source.network if has_a_policy else None
            self.practice = SubgoalPractice(self, scale * practice, first_policy)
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
        events = self.model.events
        changes = events.changes(steps := events.transitions(batch))
        reached = track_batch(self.model, self.ruler, batch, self._had(len(batch)), changes)
        batch["reached"] = torch.from_numpy(np.stack(reached, -1)).to(batch["is_init"].device)
        if self.practice and "request" in batch:
            self.practice.judge(batch, reached)
        if self.keeps_learning or "planned" in batch:
            self.scout.observe(batch, steps, changes)

    @property
    def keeps_learning(self) -> bool:
        return self.learner is not None

    @property
    def scout(self) -> Scout:
        return Scout(self.model.events, self.per_env.setdefault("scout", {}))

    def _had(self, envs: int) -> Tensor:
        if "had" not in self.per_env:
            self.per_env["had"] = nothing_had(envs)
        return self.per_env["had"]

    def forward(self, batch: TensorDict) -> Tensor:
        if "reached" in batch:
            reached = Reached(*np.moveaxis(batch["reached"].cpu().numpy(), -1, 0))
        else:  # Only a stage that trains calls `observe`.
            reached = track_batch(self.model, self.ruler, batch, self._had(len(batch)))
        with full_precision(self.newest.device):
            features = self.feature_readings(batch)
        paid, is_new = self._pay_subgoals(reached, features)
        paid += self._pay_states(batch, is_new)
        # A death often looks like an event or a new state. Only the task can say what an ending is worth.
        paid[batch["next", "terminated"].squeeze(-1).cpu().numpy()] = 0
        return torch.from_numpy(self.scale * paid).float().to(batch["is_init"].device)

    def of_one_step(self, before: Arrays, after: Arrays) -> float:
        """The same as `forward`, without a TensorDict, which would take longer to make than the work."""
        if type(self).forward is not Subgoals.forward or torch.is_autocast_enabled("cpu"):
            return super().of_one_step(before, after)
        events, ruler, is_init = self.model.events, self.ruler, before["is_init"]
        old, new = ({key: side[key][None] for key in events.spec.shapes} for side in (before, after))
        states = {key: torch.from_numpy(value) for key, value in new.items()}
        labels = events.actions.of(torch.from_numpy(before["action"][None]))
        step = Transitions(events.present.of(old), events.present.of(new), labels, is_init, after["done"])
        stands_still = all(old[key].tobytes() == new[key].tobytes() for key in old)
        reached = track(
            self.model, ruler, step, states, self._had(1).numpy(), NO_CHANGES if stands_still else None
        )
        if self.latest_point is None or is_init[0]:
            self.latest_point = self._point({key: torch.from_numpy(value) for key, value in old.items()})
        point_before = self.latest_point
        self.latest_point = point_before if stands_still else self._point(states)
        features = {"is_init": is_init[None], "before": point_before, "after": self.latest_point}
        paid, is_new = self._pay_subgoals(reached, features | {"radius": np.full((1, 1), ruler.radius)})
        if after["terminated"][0]:
            return 0.0
        return self.scale * (paid.item() + self.for_a_state * is_new.item())

    def _point(self, state: dict[str, Tensor]) -> np.ndarray:
        features = self.ruler.features
        return self.ruler.project(features.embed(features.single(state))).numpy()[None]

    def _pay_subgoals(
        self, reached: Reached, features: dict[str, np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """What each step is paid for its event or place, and whether its state is new.

        The nth payment for an event in an episode is 1 / n of its first. An ending is never paid.
        """
        marks = self._record(reached, features)
        reached, paid = reached.without(self.ignored), np.zeros(reached.event.shape)
        is_event, is_place = (reached.event != NONE) & (marks.progress > 0), reached.first_visit != NONE
        self._note_latest(reached, is_event)
        if not (self.training or is_event.any() or is_place.any()):
            return paid, marks.is_new
        events, times = reached.event[is_event], marks.progress[is_event]
        places = reached.first_visit[is_place]
        weights = self.rarity.weights()
        weights[self.model.ending_ids()] = 0
        paid[is_event] += self.for_an_event * weights[events] / times
        paid[is_place] += self.for_a_place * weights[places]
        if self.training:
            self.rarity.count(np.append(events[times == 1], places), int(features["is_init"].sum()))
        return paid, marks.is_new

    def _record(self, reached: Reached, features: dict[str, np.ndarray]) -> Marks:
        """Record these steps in the memory of the episodes under way."""
        if "memory" not in self.per_env:
            self.per_env["memory"] = list(EpisodeMemory.empty(len(reached.event), FEATURES))
        event = self.model.event_indices(reached.event)
        is_lasting, undone = self.model.events.is_lasting[event], np.ascontiguousarray(reached.undone)
        readings = Readings(**features, event=event, undone=undone, is_lasting=is_lasting)
        return EpisodeMemory(*self.per_env["memory"]).record(readings)

    def _pay_states(self, batch: TensorDict, is_new: np.ndarray) -> np.ndarray:
        paid = self.for_a_state * is_new
        if self.training:
            counts = self.per_env.setdefault("counts", {})
            paid[is_new] *= self.state_rarity.weights(batch["next"], is_new, counts)
        return paid

    def _note_latest(self, reached: Reached, is_paid_event: np.ndarray) -> None:
        event, place = int(reached.event[0, -1]), int(reached.first_visit[0, -1])
        number = NONE if place == NONE else 1 + place - self.model.events.discovered
        self.latest, self.latest_id = 0 if is_paid_event[0, -1] else number, place if event == NONE else event

    def subgoal(self) -> int:
        """0 on an event that pays, a place's number from 1 on its first visit, and else -1."""
        return self.latest

    def subgoal_id(self) -> int:
        return self.latest_id

    def _track_alone(self, episode: TensorDict) -> Reached:
        return track_batch(self.model, self.ruler, episode, nothing_had(1)).without(self.ignored)

    def ids_of(self, episode: TensorDict) -> np.ndarray:
        return self._track_alone(episode).ids()[0]

    def salience_of(self, episode: TensorDict) -> Tensor:
        reached = self._track_alone(episode)
        return torch.tensor(
            np.maximum(reached.event != NONE, PLACE_SALIENCE * (reached.first_visit != NONE))[0]
        )

    def listed(self) -> list[Found]:
        found = [each for each in self.model.found() if each.id not in self.ignored]
        shown = {each.id for each in found}
        for each in found:
            each.needs = [need for need in each.needs if need in shown]
        return found

    def plan(self, state: Arrays, id: int) -> list[int]:
        return plan_from(self.model, state, id)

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
        if (places := self.model.places) and not places.lie_in_a_plane:
            first = self.model.events.discovered
            figures["places"] = lambda: place_graphs(
                places, first, findings.map.plane if findings.has_maps else None
            )
        return figures
