"""The model that `stage=subgoal_discovery` learns: events, control features and places.

A *lasting event* is one that no single action owns, such as walking onto a key. The first time that an
episode has it, a new *phase* begins, which has places of its own.
"""

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.analysis.subgoal import Found
from dsr.config.networks import EncoderSettings
from dsr.envs.spec import EnvSpec
from dsr.methods.subgoals.episode_memory import NO_PLACE, EpisodeMemory, Marks, Readings
from dsr.methods.subgoals.events.changes import Changes
from dsr.methods.subgoals.events.events import Events, Transitions
from dsr.methods.subgoals.events.names import names_of
from dsr.methods.subgoals.events.order import always_before
from dsr.methods.subgoals.events.search import ANY_ACTION, MOST_EVENTS
from dsr.methods.subgoals.events.stored_play import StoredPlay
from dsr.methods.subgoals.events.triggers import NO_EVENT
from dsr.methods.subgoals.novelty.features import FEATURES, ControlDistance
from dsr.methods.subgoals.novelty.ruler import RandomSteps, Ruler
from dsr.methods.subgoals.places.places import MOST_PLACES, Places

CHUNK = 1024
"""States that go through a network at once."""
MOST_SUBGOALS = MOST_EVENTS + MOST_PLACES
PAIR_KEYS = ["pair", "length", "action", "terminated"]
"""What a loss that trains the features can read."""


class SubgoalModel(nn.Module):
    """Ids go to discovery's events, then to its places, and then to the events that are found later."""

    def __init__(self, spec: EnvSpec, model: EncoderSettings) -> None:
        super().__init__()
        shapes = spec.single_frame().shapes
        self.can_have_places = not spec.layout_varies
        self.events = Events(spec)
        self.ruler = Ruler(ControlDistance(spec, model))
        self.random_steps = RandomSteps(shapes, spec.action)
        self.places = Places(shapes, len(spec.position.low) if spec.position else 0)

    @torch.no_grad()
    def fit(self, history: TensorDict, is_logged: bool = False) -> None:
        """Find the events and places of stored play. It is random play, unless it `is_logged`."""
        self.random_steps.sample(history)
        self.ruler.calibrate(self.random_steps)
        points = self._points(history) if self.can_have_places or is_logged else None
        reached = StoredPlay(self.events, history).find_events(points if is_logged else None)
        if self.can_have_places and points is not None:
            self._find_places(history, points, reached)

    def ignore_settings(self, history: TensorDict) -> None:
        """Blind the features to entries that differ between episodes and never change within one.

        Such an entry, as a goal's position is, would make one place look like many.
        """
        if self.can_have_places and "vector" in history:
            vectors, steps = history["vector"], history["acted"].nonzero().flatten()
            is_setting = (vectors[steps] == vectors[steps + 1]).all(0) & (vectors != vectors[0]).any(0)
            scale = self.ruler.features.encoder.scale
            if len(scale):
                scale[is_setting.to(scale.device)] = torch.inf

    def _points(self, history: TensorDict) -> Tensor:
        """Each state's features, in typical steps."""
        ruler, device = self.ruler, self.ruler.lengths.device
        features = [ruler.features.embed(part.to(device)).float().cpu() for part in history.split(CHUNK)]
        return ruler.project(torch.cat(features)) / ruler.typical

    def _find_places(self, history: TensorDict, points: Tensor, reached: np.ndarray) -> None:
        is_first = np.roll(~history["acted"].numpy(), 1)
        starts, episode = np.flatnonzero(is_first), is_first.cumsum() - 1
        first_rows = np.full((len(starts), 1 + len(self.events)), len(episode))
        np.minimum.at(first_rows, (episode, reached), np.arange(len(episode)))
        phase = np.zeros(len(episode), np.int64)
        for rows in first_rows[:, self.events.is_lasting].T:
            phase += rows[episode] <= np.arange(len(episode))
        has_lost_its_start = history["step"].numpy()[starts] > 0
        phase[has_lost_its_start[episode]] = -1
        places = self.places
        examples = places.fit(history, points, episode, phase, self.ruler.noise / self.ruler.typical)
        self.events.place_needs = {}
        for index, example in enumerate(examples):
            is_near = (points - points[example]).norm(dim=1).numpy() < float(places.reach[index])
            visits = np.flatnonzero(is_near & (phase == phase[example]))
            visitors, firsts = np.unique(episode[visits], return_index=True)
            before = (first_rows[visitors, :-1] <= visits[firsts, None]).sum(0)
            self.events.place_needs[str(index)] = always_before(before, len(visitors))

    def event_readings(self, batch: TensorDict) -> dict[str, np.ndarray]:
        """The last three `Readings` of a batch [envs, time]."""
        if "event" not in batch:
            steps = self.events.transitions(batch)
            self.write_events(batch := batch.copy(), steps, self.events.changes(steps))
        event, undone = batch["event"].cpu().numpy().copy(), batch["undone"].cpu().numpy()
        return {"event": event, "undone": undone, "is_lasting": self.events.is_lasting[event]}

    def write_events(self, batch: TensorDict, steps: Transitions, changes: Changes) -> None:
        """Write the event that each step is, and the one that it has `undone`."""
        triggers, arguments = self.events.triggers, (changes, steps.labels[:, 0], steps.is_first)
        for key, column in (("event", triggers.events(*arguments)), ("undone", triggers.undone(*arguments))):
            batch[key] = torch.from_numpy(column).view(batch.batch_size).to(batch["is_init"].device)

    def feature_readings(self, batch: TensorDict, ruler: Ruler) -> dict[str, np.ndarray]:
        """The other `Readings`, of a batch that lies on this module's device."""
        features = ruler.features
        after = ruler.project(features.embed(features.single(batch["next"])).float())
        before, is_init = torch.zeros_like(after), batch["is_init"].squeeze(-1)
        if is_init.any():
            starts = {key: value[is_init] for key, value in features.single(batch).items()}
            before[is_init] = ruler.project(features.embed(starts).float())
        return {
            "is_init": batch["is_init"].squeeze(-1).cpu().numpy().copy(),
            "before": before.cpu().numpy(),
            "after": after.cpu().numpy(),
            "radius": np.full(batch.batch_size, ruler.radius),
            "near": self.near_places(after, ruler),
        }

    def near_places(self, points: Tensor, ruler: Ruler) -> np.ndarray:
        """Whether each of these projected features lies within reach of each place: [..., MOST_PLACES]."""
        near = np.zeros((*points.shape[:-1], MOST_PLACES), bool)
        if places := len(self.places):
            centres = ruler.project(ruler.features.embed(self.places.examples.rows()))
            gaps = ruler.features.paired(points.unsqueeze(-2), centres)
            near[..., :places] = (gaps < ruler.typical * self.places.reach[:places]).cpu().numpy()
        return near

    def __len__(self) -> int:
        """The number of subgoals, which is one more than the highest id."""
        return len(self.events) + len(self.places)

    def empty_memory(self, envs: int) -> EpisodeMemory:
        return EpisodeMemory.empty(envs, FEATURES, MOST_PLACES)

    def record(self, memory: EpisodeMemory, readings: Readings) -> Marks:
        return memory.record(readings, self.places.phases.cpu().numpy())

    def event_ids(self, index: np.ndarray) -> np.ndarray:
        return index + len(self.places) * (index >= self.events.discovered)

    def place_ids(self, index: np.ndarray) -> np.ndarray:
        return np.where(index == NO_PLACE, NO_EVENT, index + self.events.discovered)

    def found(self) -> list[Found]:
        """The events, the surest first, and then the places, the best first."""
        events, found = self.events, []
        for index, name in names_of(events).items():
            event = events.known[index]
            after = {key: torch.tensor(value) for key, value in events.examples[index][1].items()}
            found.append(
                Found(
                    "event",
                    after,
                    event.score,
                    visits=0,
                    is_step=True,
                    id=int(self.event_ids(np.array(index))),
                    name=name,
                    action=None if event.action == ANY_ACTION else events.actions.to_env(event.action),
                    needs=self.event_ids(np.array(events.order.needs(index), int)).tolist(),
                    outcomes=events.order.outcomes[index].copy(),
                )
            )
        found.sort(key=lambda each: -round(each.score, 2))
        for index, place in enumerate(self.places.found()):
            place.id, place.name = events.discovered + index, f"passage {index + 1}"
            place.needs = events.place_needs.get(str(index), [])
            found.append(place)
        return found
