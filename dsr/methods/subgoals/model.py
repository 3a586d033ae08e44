"""The model that `stage=subgoal_discovery` learns: an event detector, an age network, and places.

A *lasting event* is a step that random play never takes back, such as walking onto a key. It shows as a jump
in the age. Each one begins a new *phase* of its episode, which has places of its own.
"""

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.analysis.subgoal import Found
from dsr.config.networks import EncoderSettings
from dsr.envs.spec import EnvSpec
from dsr.methods.subgoals.detector import Detector, RandomSteps
from dsr.methods.subgoals.episode_memory import NO_PLACE, EpisodeMemory, Marks, Readings, is_rise
from dsr.methods.subgoals.features import FEATURES, Age, ControlDistance
from dsr.methods.subgoals.kinds import Event, kinds_of
from dsr.methods.subgoals.places import MOST_PLACES, Places

LEAST_JUMP, JUMP_MARGIN = 2.0, 4
"""A lasting event raises the age by `LEAST_JUMP` nats, and by `JUMP_MARGIN` times the change that 95% of
steps stay under. Both were chosen on the point maze."""
PLACE_SALIENCE = 0.5
"""An event's salience is 1, so a place ranks below any event."""
CHUNK = 1024
"""States that go through a network at once."""
PAIR_KEYS = ["pair", "length", "action", "terminated"]
"""What a loss that trains the features can read."""


class SubgoalModel(nn.Module):
    least_jump: Tensor
    """The rise in age that makes a step a lasting event. It is 0 if random play had none."""

    def __init__(self, spec: EnvSpec, model: EncoderSettings) -> None:
        super().__init__()
        shapes = spec.single_frame().shapes
        self.detector = Detector(ControlDistance(spec, model))
        self.age = Age(spec, model)
        self.register_buffer("least_jump", torch.tensor(0.0))
        self.random_steps = RandomSteps(shapes, spec.action)
        self.places = Places(shapes, len(spec.position.low) if spec.position else 0)

    @torch.no_grad()
    def fit(self, history: TensorDict) -> None:
        """Set the detector's thresholds from a replay of random play, and find its places."""
        self._sample_steps(history)
        self.detector.calibrate(self.random_steps)
        device, features = self.least_jump.device, self.detector.features
        points = torch.cat([features.embed(part.to(device)).float().cpu() for part in history.split(CHUNK)])
        age = torch.cat([self.age(part.to(device)).cpu() for part in history.split(CHUNK)]).numpy()
        goes_on = (history["acted"] & ~history["terminated"]).numpy()
        growth = np.append(0, np.diff(age) * goes_on[:-1])
        least = max(LEAST_JUMP, JUMP_MARGIN * float(np.quantile(np.abs(growth), 0.95)))
        self.least_jump.fill_(least if growth.max() > least else 0)

        is_first = np.roll(~history["acted"].numpy(), 1)
        episode = is_first.cumsum() - 1
        phase = _phases(episode, np.flatnonzero(growth > least), age / least)
        has_lost_its_start = history["step"].numpy()[is_first] > 0
        phase[has_lost_its_start[episode]] = -1
        typical = self.detector.typical
        self.places.fit(
            history, self.detector.project(points) / typical, episode, phase, self.detector.noise / typical
        )

    def _sample_steps(self, history: TensorDict) -> None:
        """Keep a sample of random play, without the steps that repeat the action before them.

        Holding "forward" against a wall changes nothing, so "forward" would seem to have an effect rarely.
        """
        action, steps = history["action"], self.random_steps
        is_held = (action == action.roll(1, 0)).view(len(action), -1).all(1) & history["acted"].roll(1)
        rows = (history["acted"] & ~is_held).nonzero().flatten()
        generator = torch.Generator().manual_seed(0)
        rows = rows[torch.randperm(len(rows), generator=generator)[: steps.limit]]
        steps.before.fill(history[rows])
        steps.after.fill(history[rows + 1])
        steps.actions.zero_()[: len(rows)] = action[rows].to(steps.actions.device)
        if steps.later is not None:
            ends = (~history["acted"]).nonzero().flatten()
            steps_left = ends[torch.searchsorted(ends, rows)] - rows
            gaps = 1 + (torch.rand(len(rows), generator=generator) * steps_left).long()
            steps.later.fill(history[rows + gaps])
            steps.gaps[: len(rows)] = gaps.to(steps.gaps)

    def readings(self, batch: TensorDict, detector: Detector) -> Readings:
        """Run the networks on a batch [envs, time] that lies on this module's device."""
        features, action = detector.features, batch["action"]
        states = [features.single(side) for side in (batch, batch["next"])]
        before, after = (features.embed(side).float() for side in states)
        is_event = detector.events(before, after, action)
        before, after = detector.project(before), detector.project(after)
        jump = np.full(batch.batch_size, -np.inf, np.float32)
        if self.least_jump:
            earlier, later = (self.age(side) / self.least_jump for side in states)
            is_jump = (later - earlier > 1) & ~batch["next", "terminated"].squeeze(-1)
            jump = later.masked_fill(~is_jump, -torch.inf).cpu().numpy()
        near = torch.zeros(*batch.batch_size, MOST_PLACES, dtype=torch.bool)
        if places := len(self.places):
            centres = detector.project(features.embed(self.places.examples.rows()))
            gaps = features.paired(after.unsqueeze(-2), centres)
            near[..., :places] = (gaps < detector.typical * self.places.reach[:places]).cpu()
        return Readings(
            is_init=batch["is_init"].squeeze(-1).cpu().numpy().copy(),
            action=detector.action_index(action).numpy(),
            before=before.cpu().numpy(),
            after=after.cpu().numpy(),
            radius=np.full(batch.batch_size, detector.radius),
            is_event=is_event.contiguous().numpy(),
            age_after_jump=jump,
            near=near.numpy(),
        )

    def empty_memory(self, envs: int) -> EpisodeMemory:
        return EpisodeMemory.empty(envs, FEATURES, MOST_PLACES)

    def record(self, memory: EpisodeMemory, readings: Readings) -> Marks:
        return memory.record(readings, self.places.phases.cpu().numpy())

    def salience(self, episode: TensorDict, detector: Detector) -> Tensor:
        marks = self.record(self.empty_memory(1), self.readings(episode, detector))
        return torch.tensor(np.maximum(marks.is_forward, PLACE_SALIENCE * (marks.place != NO_PLACE))[0])

    def found(self, episodes: list[TensorDict], detector: Detector) -> list[Found]:
        places, events = self.places.found(), []
        for index, episode in enumerate(episodes):
            readings = self.readings(episode, detector)
            marks = self.record(self.empty_memory(1), readings)
            for step in np.flatnonzero(marks.place != NO_PLACE).tolist():
                places[marks.place[0, step]].moments.append((index, step))
            for step in np.flatnonzero(marks.is_progress).tolist():
                if np.isfinite(readings.age_after_jump[0, step]):
                    sides = (detector.features.single(side[0, step]) for side in (episode, episode["next"]))
                    before, after = map(self.age.encoder, sides)
                    events.append(Event(index, step, None, (after - before).float().numpy()))
                else:
                    change = readings.after[0, step] - readings.before[0, step]
                    events.append(Event(index, step, int(readings.action[0, step]), change))
        return kinds_of(events, episodes) + places


def _phases(episode: np.ndarray, jumps: np.ndarray, age: np.ndarray) -> np.ndarray:
    """For each state, how many lasting events its episode has had. `EpisodeMemory` counts them alike."""
    phase, top_ages = np.zeros(len(episode), np.int64), dict[int, float]()
    for row in jumps:
        if is_rise(float(age[row]), top_ages.get(episode[row], -np.inf)):
            top_ages[episode[row]] = float(age[row])
            phase[row : np.searchsorted(episode, episode[row], "right")] += 1
    return phase
