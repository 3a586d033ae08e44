"""Leading episodes along routes: "first return, then explore" (Ecoffet et al. 2021), by replaying actions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor

from dsr.errors import DsrError
from dsr.methods.pellets.actor import FREE
from dsr.methods.pellets.bonus import NONE, Pellets
from dsr.methods.pellets.player.distance import PlayerDistance, is_seen
from dsr.methods.pellets.player.routes import Route, Routes
from dsr.methods.pellets.replay import PelletReplay
from dsr.training.rollout import Rollout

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


class RouteFollowing:
    """All that `pellet_q` does for `epsilon.guided`. With a share of 0, or no pellets, it does nothing."""

    def __init__(self, pellets: Pellets | None, share: float) -> None:
        self.pellets, self.share = pellets if share else None, share
        self.guide: Guide | None = None
        if self.pellets and not isinstance(self.pellets.distance(), PlayerDistance):
            raise DsrError("epsilon.guided needs the player's distance. Pre-train with loss=player.")

    @property
    def is_on(self) -> bool:
        return self.pellets is not None

    def prepare(self, replay: PelletReplay, rollout: Rollout) -> None:
        self.rollout = rollout
        if self.pellets:
            self.guide = Guide(Routes(self.pellets.partitions, replay), rollout.env.size, self.share)

    def follow(self, batch: TensorDict) -> None:
        """Note where the task paid, and dictate the next actions of the envs that are being led."""
        if not (self.guide and self.pellets):
            return
        is_paid = batch["next", "reward"].squeeze(-1) > 0
        batch["paid_in"] = self.pellets.latest.where(is_paid, NONE)
        scores, done = self.rollout.tracker.scores(), batch["next", "done"].flatten()
        self.rollout.actor.dictate(*self.guide.step(self.pellets.points.cpu(), scores, done))

    def save(self) -> dict[str, Any] | None:
        return self.guide.routes.save() if self.guide else None

    def restore(self, saved: dict[str, Any] | None) -> None:
        if self.guide and saved:
            self.guide.routes.restore(saved)
