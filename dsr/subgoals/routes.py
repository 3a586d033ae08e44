"""First return, then explore (Ecoffet et al. 2021), by repeating stored actions, so with no saved states."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dsr.data.replay import FrameReplay
from dsr.distances.player import is_seen
from dsr.models.actors import FREE
from dsr.subgoals.partitions import Partitions

RARE = 0.25
"""A goal is rare if the replay has it less often than this share of the mean pellet."""
PELLET, REWARD = "pellet", "paid_in"
"""The kinds of goal, by their columns in the replay."""
STEPS_BEFORE, STEPS_AFTER = 100, 20
"""Around a step that reached a goal: those from which a route is cut."""
KEPT_ROUTES = 32
SAME_PLACE, ON_ROUTE, AT_GOAL = 0.013, 0.025, 0.075
ASTRAY, STEPS_ASTRAY = 0.15, 3
"""Distances are in sides of the frame. The finder can miss the player for a step or two."""
TRIES = 8
"""Several can go on routes that pass the place where the last life ended."""
SPELL_CHANCE = 0.5
"""Random play finds what lies beyond a goal, and greedy play practises it."""

Route = dict[str, Tensor]
"""The `points` that it passes, the `actions` taken there, and those steps' `writes` in the replay."""


class Goal(NamedTuple):
    """A partition's pellet, or a task reward that was earned there."""

    kind: str
    partition: int


class Guide:
    """Leads some episodes to rare goals, where the Q-network would not take them."""

    def __init__(self, partitions: Partitions, replay: FrameReplay, share: float) -> None:
        self.partitions, self.replay, self.share = partitions, replay, share
        self.metric, self.rng = partitions.metric, replay.sampler.rng
        envs = len(replay.storage.written)
        self.rare: dict[Goal, int] = {}
        """How often the replay has each rare goal."""
        self.routes: list[tuple[Goal, Route]] = []
        self.ahead: dict[int, Route] = {}
        """What is left of the route of each env that is on one."""
        self.tries = [0] * envs
        self.steps_astray = [0] * envs

    def step(self, points: Tensor, done: Tensor) -> tuple[Tensor, Tensor]:
        """From where each env has got to: its next action or `FREE`, and whether random play begins."""
        for env in done.nonzero().flatten().tolist():
            self._begin_episode(env)
        self._join_routes(points, is_seen(points) & ~done)
        actions, explores = torch.full((len(done),), FREE), torch.zeros_like(done)
        for env, route in list(self.ahead.items()):
            if not len(route["actions"]):
                del self.ahead[env]
                self.tries[env] = 0
                explores[env] = self.rng.random() < SPELL_CHANCE
            elif self._is_lost(env, points[env]):
                del self.ahead[env]
            else:
                actions[env] = route["actions"][0]
                self.ahead[env] = _from_step(route, 1)
        return actions, explores

    def _begin_episode(self, env: int) -> None:
        self.ahead.pop(env, None)
        self.tries[env] = TRIES if self.rng.random() < self.share else 0
        self._renew_routes()
        self.replay.favour([route["writes"] for _, route in self.routes])

    def _renew_routes(self) -> None:
        """Drop those whose goals have become common, or were voided by a death. Then try for a new one."""
        tallies = {kind: self.replay.tally(kind)[: len(self.partitions)] for kind in (PELLET, REWARD)}
        least_common = RARE * tallies[PELLET].mean()
        self.rare = {
            Goal(kind, partition): count
            for kind, tally in tallies.items()
            for partition, count in enumerate(tally)
            if 0 < count < least_common
        }
        self.routes = [(goal, route) for goal, route in self.routes if goal in self.rare]
        if not self.rare:
            return
        goal = list(self.rare)[self.rng.integers(len(self.rare))]
        if route := self._route_to(goal):
            self.routes = [*self.routes, (goal, route)][-KEPT_ROUTES:]

    def _route_to(self, goal: Goal) -> Route | None:
        steps, end = self.replay.sample_around(*goal, STEPS_BEFORE, STEPS_AFTER)
        points = self.partitions.points(steps)
        if goal.kind == PELLET:
            # Many entries only graze a partition, so the route goes on to the representative.
            apart = self.metric.paired(points[end:], self.partitions.references()[goal.partition])
            if not len(apart) or apart.min() > AT_GOAL:
                return None
            end += int(apart.argmin())
        return {
            "points": points[:end].cpu(),
            "actions": steps["action"][:end],
            "writes": steps["write"][:end],
        }

    def _join_routes(self, points: Tensor, can_join: Tensor) -> None:
        """An env that has tries left takes a route that it stands on, from its last pass of that place."""
        envs = [env for env, tries in enumerate(self.tries) if tries and env not in self.ahead]
        if not envs or not self.routes:
            return
        routes = [route for _, route in self.routes]
        rarity = np.array([1 / self.rare[goal] for goal, _ in self.routes])
        lengths = [len(route["points"]) for route in routes]
        apart = self.metric.pairwise(points[envs], torch.cat([route["points"] for route in routes]))
        is_on_one = can_join[envs] & (apart.amin(1) < ON_ROUTE)
        for row in is_on_one.nonzero().flatten().tolist():
            env, distances = envs[row], apart[row].split(lengths)
            odds = rarity * [bool(each.min() < ON_ROUTE) for each in distances]
            chosen = self.rng.choice(len(routes), p=odds / odds.sum())
            is_here = distances[chosen] <= distances[chosen].min().clamp(min=SAME_PLACE)
            self.ahead[env] = _from_step(routes[chosen], int(is_here.nonzero()[-1]))
            self.tries[env] -= 1
            self.steps_astray[env] = 0

    def _is_lost(self, env: int, point: Tensor) -> bool:
        is_astray = self.metric.paired(point, self.ahead[env]["points"][0]) > ASTRAY
        self.steps_astray[env] = self.steps_astray[env] + 1 if is_astray else 0
        return self.steps_astray[env] >= STEPS_ASTRAY


def _from_step(route: Route, step: int) -> Route:
    return {key: rows[step:] for key, rows in route.items()}
