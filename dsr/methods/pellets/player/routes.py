"""Routes: stored actions that led to a partition or a reward, and which of them are worth taking again."""

from collections import Counter
from typing import Any, NamedTuple

from torch import Tensor

from dsr.methods.pellets.partitions import Partitions
from dsr.methods.pellets.replay import PelletReplay

PELLET, REWARD = "pellet", "paid_in"
"""The kinds of goal, by their columns in the replay."""
RARE = 0.25
"""A goal is rare if the replay has it less often than this share of the mean pellet.

All numbers here were chosen on Montezuma's Revenge.
"""
STEPS_BEFORE, STEPS_AFTER = 100, 20
"""A route is cut from this many steps before a goal was reached, and this many after."""
AT_GOAL, NEARBY = 0.075, 0.3
"""A route must end this near its representative. Rewards within the second distance count as one goal."""
KEPT_ROUTES = 32
"""The number of routes to rare goals that are kept."""
TOURS, TOUR_ODDS = 8, 0.1
"""A tour is a route to a common pellet. Each gets this many tries at each game score, with these odds.

A reward can change the world, as a key does, so known places are worth visiting again after one.
"""


class Goal(NamedTuple):
    """A partition's pellet, or a task reward that was earned there."""

    kind: str
    partition: int


class Route(NamedTuple):
    goal: Goal
    points: Tensor
    actions: Tensor
    writes: Tensor
    """Where the replay has its steps."""
    is_tour: bool


class Routes:
    def __init__(self, partitions: Partitions, replay: PelletReplay) -> None:
        self.partitions, self.replay, self.rng = partitions, replay, replay.sampler.rng
        self.counts: dict[Goal, int] = {}
        """How often the replay has each rare goal."""
        self.to_rare: list[Route] = []
        self.tours: dict[Goal, Route] = {}
        self.toured: Counter[tuple[Goal, float]] = Counter()

    def all(self) -> list[Route]:
        return [*self.to_rare, *self.tours.values()]

    def odds(self, route: Route, score: float) -> float:
        """The route's odds of being chosen, in a game that has this score."""
        if route.is_tour:
            return TOUR_ODDS if self.toured[route.goal, score] < TOURS else 0
        return 1 / self.counts[route.goal]

    def take(self, route: Route, score: float) -> None:
        if route.is_tour:
            self.toured[route.goal, score] += 1

    def renew(self) -> None:
        """Try to cut one new route to a rare goal, and one tour.

        The replay favours the routes to rare goals.
        """
        pellets, rewards = self._count_pellets(), self._count_rewards()
        least_common = RARE * sum(pellets.values()) / len(self.partitions)
        self.counts = {goal: count for goal, count in (pellets | rewards).items() if count < least_common}
        # A goal may have become common, or a death may have voided it.
        self.to_rare = [route for route in self.to_rare if route.goal in self.counts]
        if route := self._cut(list(self.counts), is_tour=False):
            self.to_rare = [*self.to_rare, route][-KEPT_ROUTES:]
        if route := self._cut([goal for goal in pellets if goal not in self.counts], is_tour=True):
            self.tours[route.goal] = route
        self.replay.favour([route.writes for route in self.to_rare])

    def save(self) -> dict[str, Any]:
        """As plain data. Walks along routes are not kept, since a resumed run begins new episodes."""
        return {
            "routes": [(*route.goal, *route[1:]) for route in self.all()],
            "counts": [(*goal, count) for goal, count in self.counts.items()],
            "toured": [(*goal, score, count) for (goal, score), count in self.toured.items()],
        }

    def restore(self, saved: dict[str, Any]) -> None:
        routes = [Route(Goal(*row[:2]), *row[2:]) for row in saved["routes"]]
        self.to_rare = [route for route in routes if not route.is_tour]
        self.tours = {route.goal: route for route in routes if route.is_tour}
        self.counts = {Goal(kind, partition): count for kind, partition, count in saved["counts"]}
        self.toured = Counter({(Goal(*goal), score): count for *goal, score, count in saved["toured"]})
        self.replay.favour([route.writes for route in self.to_rare])

    def _count_pellets(self) -> dict[Goal, int]:
        tally = self.replay.tally(PELLET)
        return {Goal(PELLET, i): int(tally[i]) for i in tally.nonzero()[0].tolist()}

    def _count_rewards(self) -> dict[Goal, int]:
        """Count each reward with those of nearby partitions.

        Otherwise a common reward near a border would seem rare on one side.
        """
        tally, references = self.replay.tally(REWARD)[: len(self.partitions)], self.partitions.references()
        is_nearby = self.partitions.metric.pairwise(references, references).cpu().numpy() < NEARBY
        return {Goal(REWARD, i): int(tally[is_nearby[i]].sum()) for i in tally.nonzero()[0].tolist()}

    def _cut(self, goals: list[Goal], is_tour: bool) -> Route | None:
        if not goals:
            return None
        goal = goals[self.rng.integers(len(goals))]
        if not (around := self.replay.sample_around(goal.kind, goal.partition, STEPS_BEFORE, STEPS_AFTER)):
            return None
        steps, end = around
        points = self.partitions.points(steps)
        if goal.kind == PELLET:
            # Many entries only graze a partition, so the route goes on to the representative.
            apart = self.partitions.metric.paired(points[end:], self.partitions.references()[goal.partition])
            if not len(apart) or apart.min() > AT_GOAL:
                return None
            end += int(apart.argmin())
        return Route(goal, points[:end].cpu(), steps["action"][:end], steps["write"][:end], is_tour)
