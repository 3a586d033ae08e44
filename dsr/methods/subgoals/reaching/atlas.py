"""The things that a learner moves, and the form of their goals.

A goal is a position for one thing. The learner sees how far that thing is from it, and how far the thing's
conditions are from holding. It is paid for shortening both distances.
"""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dsr.envs.goals import ACHIEVED, entries_under
from dsr.envs.present import Present
from dsr.envs.spec import EnvSpec
from dsr.methods.subgoals.events.objects.conditions import MOST_CONDITIONS
from dsr.methods.subgoals.events.objects.finding import LONGEST_POSITION
from dsr.methods.subgoals.events.objects.thing import NO_ANCHOR, Thing
from dsr.methods.subgoals.events.search import MOST_EVENTS
from dsr.methods.subgoals.reaching.chart import Chart

CODE_BITS = MOST_EVENTS.bit_length()
"""The learner is told which thing is meant by the binary digits of its event's index."""
REACH = 16
"""A goal that is more than this many units away is shown only as a heading."""
CONDITION_WEIGHT = 0.5
AT_THE_GOAL, AT_THE_CONDITIONS = 0.3, 1.3
"""Within so many units, coming nearer pays no more. Otherwise a hand would press on what it has placed."""


def potential(to_goal: np.ndarray, to_conditions: np.ndarray) -> np.ndarray:
    """A step's reward is the rise in this. Both arguments are offsets [rows, entries], in units.

    The inverse hyperbolic sine grows as a logarithm does, so halving a distance pays alike, far or near.
    The conditions cease to matter as the thing reaches its goal.
    """
    distance, gap = np.linalg.norm(to_goal, axis=-1), np.linalg.norm(to_conditions, axis=-1)
    of_the_goal = np.arcsinh((distance - AT_THE_GOAL).clip(min=0))
    of_the_conditions = np.arcsinh((gap - AT_THE_CONDITIONS).clip(min=0))
    return -of_the_goal - CONDITION_WEIGHT * np.tanh(distance) * of_the_conditions


class Aims(NamedTuple):
    """What the learner is asked to do in each row."""

    which: np.ndarray
    goals: np.ndarray
    is_heading: np.ndarray
    """A heading moves on with the thing, and so is never reached. It pays for a pace that can be kept up.

    A fixed goal would pay an ant as much for one leap that leaves it on its back.
    """

    @classmethod
    def plain(cls, which: np.ndarray, goals: np.ndarray) -> "Aims":
        """The goals as they are, for plain hindsight replay."""
        return cls(which, goals, np.zeros(len(which), bool))


class Atlas(nn.Module):
    """Its methods take each row's thing as an index `which`, and `vectors` that show only the present.

    Positions and goals are [rows, `width`]. A thing with fewer entries is padded, and NaN leaves one open.
    """

    def __init__(self, spec: EnvSpec) -> None:
        super().__init__()
        self.present = Present(spec)
        achieved = entries_under(spec.fields, ACHIEVED) if spec.is_goal_env else []
        self.width = max(LONGEST_POSITION, len(achieved))
        self.shown_width = 2 * (self.width + MOST_CONDITIONS) + CODE_BITS + 1
        self.originals = list(range(len(self.present.entries)))
        """For each entry, the entry of a thing's position that always equals it, or else itself."""
        self.update([], [])

    def __len__(self) -> int:
        return len(self.things)

    def update(self, things: list[Thing], charts: list[Chart]) -> None:
        self.things, self.charts, count = things, charts, len(things)
        self.units = np.array([thing.unit for thing in things], np.float32)
        self.is_body = np.array([thing.is_body for thing in things], bool)
        self.entries = np.zeros((count, self.width), np.int64)
        self.is_used = np.zeros((count, self.width), bool)
        self._sides = np.zeros((2, count, MOST_CONDITIONS), np.int64)
        self._weights = np.zeros((3, count, MOST_CONDITIONS), np.float32)
        for row, thing in enumerate(things):
            self.entries[row, : len(thing.entries)] = thing.entries
            self.is_used[row, : len(thing.entries)] = True
            for column, each in enumerate(thing.conditions):
                # A hand is drawn to the thing itself, and any other entry to the middle of its range.
                if each.anchor == NO_ANCHOR:
                    weights = np.array([each.middle, -1, 0]) / max((each.high - each.low) / 2, 1e-9)
                else:
                    weights = np.array([0, -1, 1]) / thing.unit
                self._sides[:, row, column] = each.entry, each.anchor
                self._weights[:, row, column] = weights
        events = np.array([thing.event + 1 for thing in things], np.int64)
        self._codes = ((events[:, None] >> np.arange(CODE_BITS)) & 1).astype(np.float32)

    def positions(self, which: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        return np.take_along_axis(vectors, self.entries[which], 1)

    def to_goals(self, which: np.ndarray, vectors: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """The offsets from each thing to its goal, in its units."""
        offsets = (goals - self.positions(which, vectors)) / self.units[which, None]
        return np.where(self.is_used[which] & ~np.isnan(goals), offsets, 0)

    def distances(self, which: np.ndarray, vectors: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """How many units each thing has to go: along its route, where that is a detour."""
        distances = np.linalg.norm(self.to_goals(which, vectors, goals), axis=1)
        for chart, cells, here, there in self._by_thing(which, vectors, goals):
            distances[cells[0]] += chart.detours(here, there) / chart.unit
        return distances

    def to_conditions(self, which: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        entries, anchors = (np.take_along_axis(vectors, side[which], 1) for side in self._sides)
        constant, of_entries, of_anchors = self._weights[:, which]
        return constant + of_entries * entries + of_anchors * anchors

    def aims(self, which: np.ndarray, vectors: np.ndarray, goals: np.ndarray, distances: np.ndarray) -> Aims:
        """Aims in the direction of the `goals`, so many units away. Beyond `REACH`, each is a heading."""
        here, offsets = self.positions(which, vectors), self.to_goals(which, vectors, goals)
        directions = offsets / np.linalg.norm(offsets, axis=1, keepdims=True).clip(min=1e-9)
        lengths = distances.clip(max=REACH) * self.units[which]
        ahead = np.where(np.isnan(goals), np.nan, here + lengths[:, None] * directions)
        return Aims(which, ahead, is_heading=distances > REACH)

    def shown(self, aims: Aims, vectors: np.ndarray) -> np.ndarray:
        """The network's inputs for these aims. The last one is `is_heading`."""
        offsets = np.concatenate(self._offsets(aims, vectors), 1)
        inputs = [offsets.clip(-1, 1), np.arcsinh(offsets / 2), self._codes[aims.which]]
        return np.concatenate([*inputs, aims.is_heading[:, None]], 1, dtype=np.float32)

    def progress(self, aims: Aims, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The reward of the steps between these vectors."""
        return potential(*self._offsets(aims, after)) - potential(*self._offsets(aims, before))

    def _offsets(self, aims: Aims, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.to_goals(aims.which, vectors, aims.goals), self.to_conditions(aims.which, vectors)

    def draw(self, which: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        goals = np.zeros((len(which), self.width), np.float32)
        for index in np.unique(which):
            rows = which == index
            goals[rows, : len(self.things[index].entries)] = self.charts[index].draw(rows.sum(), rng)
        return goals

    def waypoints(self, which: np.ndarray, vectors: np.ndarray, goals: np.ndarray) -> Aims:
        """What to aim at now: the direction is that of a waypoint, and the distance that of the goal.

        An object seldom moves, so the routes of its chart are crooked. It takes them only round an obstacle.
        """
        waypoints, distances = goals.copy(), self.distances(which, vectors, goals)
        is_straight = distances <= np.linalg.norm(self.to_goals(which, vectors, goals), axis=1)
        is_led = self.is_body[which] | ~is_straight
        for chart, cells, here, there in self._by_thing(which, vectors, goals):
            waypoints[cells] = chart.waypoints(here, there)
        return self.aims(which, vectors, np.where(is_led[:, None], waypoints, goals), distances)

    def _by_thing(
        self, which: np.ndarray, vectors: np.ndarray, goals: np.ndarray
    ) -> Iterator[tuple[Chart, Any, np.ndarray, np.ndarray]]:
        """Each thing's chart, its place among the goals, its positions, and its goals with no NaN."""
        here = self.positions(which, vectors)
        there = np.where(np.isnan(goals), here, goals)
        for index in set(which.tolist()):
            cells = np.s_[which == index, : len(self.things[index].entries)]
            yield self.charts[index], cells, here[cells], there[cells]

    def get_extra_state(self) -> Tensor:
        """The bytes of some JSON, since a `state_dict` holds tensors and these tables change in size."""
        charts = [chart.plain() for chart in self.charts]
        plain = {"things": list(map(asdict, self.things)), "charts": charts, "originals": self.originals}
        return torch.frombuffer(bytearray(json.dumps(plain).encode()), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        plain = json.loads(state.cpu().numpy().tobytes())
        self.originals = plain["originals"]
        self.update(list(map(Thing.of_plain, plain["things"])), list(map(Chart.of_plain, plain["charts"])))
