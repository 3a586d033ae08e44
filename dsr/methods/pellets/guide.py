"""Leading episodes along routes: "first return, then explore" (Ecoffet et al. 2021), by replaying actions."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dsr.methods.pellets.actor import FREE
from dsr.methods.pellets.player_distance import is_seen
from dsr.methods.pellets.routes import Route, Routes

SAME_PLACE, ON_ROUTE = 0.013, 0.025
"""The player is at a point of a route within the first distance, and can join it within the second.

Distances are in widths of the frame. All numbers here were chosen on Montezuma's Revenge.
"""
ASTRAY, STEPS_ASTRAY = 0.15, 3
"""The player leaves a route after this many steps in a row this far from it.

It is three, since the finder can lose the player for two steps.
"""
TRIES = 8
"""The routes that one episode may join. It needs several, since many attempts go astray."""
BURST_CHANCE = 0.5
"""The chance of a burst of random play at a rare goal.

Random play finds what lies beyond the goal, and greedy play practises what is known.
"""


@dataclass
class Walk:
    route: Route
    step: int
    steps_astray: int = 0


class Guide:
    """Leads a share of the episodes along routes, to where the Q-network would not take them."""

    def __init__(self, routes: Routes, envs: int, share: float) -> None:
        self.routes, self.share = routes, share
        self.metric, self.rng = routes.partitions.metric, routes.rng
        self.walks: dict[int, Walk] = {}
        self.tries = [0] * envs

    def step(self, points: Tensor, scores: list[float], done: Tensor) -> tuple[Tensor, Tensor]:
        """Each env's next action, which is `FREE` if the policy chooses, and whether random play begins."""
        for env in done.nonzero().flatten().tolist():
            self.walks.pop(env, None)
            self.tries[env] = TRIES if self.rng.random() < self.share else 0
            self.routes.renew()
        self._join_routes(points, scores, is_seen(points) & ~done)
        actions, explores = torch.full((len(done),), FREE), torch.zeros_like(done)
        for env, walk in list(self.walks.items()):
            if walk.step == len(walk.route.actions):
                del self.walks[env]
                self.tries[env] = 0
                explores[env] = walk.route.is_tour or self.rng.random() < BURST_CHANCE
            elif self._is_lost(walk, points[env]):
                del self.walks[env]
            else:
                actions[env] = walk.route.actions[walk.step]
                walk.step += 1
        return actions, explores

    def _join_routes(self, points: Tensor, scores: list[float], can_join: Tensor) -> None:
        """An env with tries left joins a nearby route, at that route's last visit to the env's position."""
        envs = [env for env, tries in enumerate(self.tries) if tries and env not in self.walks]
        routes = self.routes.all()
        if not envs or not routes:
            return
        lengths = [len(route.points) for route in routes]
        owners = np.repeat(np.arange(len(routes)), lengths)
        apart = self.metric.pairwise(points[envs], torch.cat([route.points for route in routes])).numpy()
        for env, distances in zip(envs, apart, strict=True):
            near = np.unique(owners[(distances < ON_ROUTE) & bool(can_join[env])])
            odds = np.array([self.routes.odds(routes[i], scores[env]) for i in near])
            if not odds.any():
                continue
            chosen = self.rng.choice(near, p=odds / odds.sum())
            along = distances[owners == chosen]
            passes = np.flatnonzero(along <= max(along.min(), SAME_PLACE))
            self.walks[env] = Walk(routes[chosen], int(passes[-1]))
            self.routes.take(routes[chosen], scores[env])
            self.tries[env] -= 1

    def _is_lost(self, walk: Walk, point: Tensor) -> bool:
        is_astray = self.metric.paired(point, walk.route.points[walk.step]) > ASTRAY
        walk.steps_astray = walk.steps_astray + 1 if is_astray else 0
        return walk.steps_astray >= STEPS_ASTRAY
