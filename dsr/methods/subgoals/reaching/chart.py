"""Where a thing has been, as a graph of cells. It gives goals to practise, and waypoints to far goals."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from dsr.methods.subgoals.places.cells import cover

DETOUR, SLACK = 1.15, 3
"""A route is straight if it is at most this many times as long as the direct line, plus so many units."""
AHEAD, CLEARANCE = 4, 6
"""A waypoint lies so many cell radii along the route, at the mean of the cells within so many radii."""


class Trips(NamedTuple):
    """A thing's positions [n, entries] at the starts of episodes, and on both sides of its moves."""

    starts: np.ndarray
    before: np.ndarray
    after: np.ndarray


@dataclass
class Chart:
    centres: np.ndarray
    visits: np.ndarray
    links: np.ndarray
    """Rows of two cells. The thing has moved from the first to the second."""
    is_start: np.ndarray
    radius: float
    unit: float

    @classmethod
    def of(cls, trips: Trips, unit: float) -> "Chart":
        points = np.concatenate([trips.starts, trips.after])
        centres, radius = cover(torch.from_numpy(points), finest=unit)
        tree, cells = KDTree(centres.numpy()), len(centres)
        starts, before, after = (tree.query(each)[1] for each in trips)
        links = np.stack(np.divmod(np.unique((before * cells + after)[before != after]), cells), 1)
        visits = np.bincount(np.r_[starts, after], minlength=cells)
        return cls(centres.numpy(), visits, links, np.isin(np.arange(cells), starts), max(radius, unit), unit)

    @cached_property
    def _lines(self) -> np.ndarray:
        return cdist(self.centres, self.centres)

    @cached_property
    def _graph(self) -> sparse.csr_array:
        tails, heads = self.links.T
        return sparse.csr_array((self._lines[tails, heads], (tails, heads)), self._lines.shape)

    @cached_property
    def _routes(self) -> np.ndarray:
        """The length of the shortest route between any two cells."""
        return csgraph.dijkstra(self._graph, directed=False)

    @cached_property
    def _clear_of_walls(self) -> np.ndarray:
        """The mean of each cell's neighbours. A shortest route grazes walls, on which an ant would trip."""
        is_near = self._routes <= CLEARANCE * self.radius
        return is_near @ self.centres / is_near.sum(1, keepdims=True)

    @cached_property
    def can_return(self) -> np.ndarray:
        """From which cells it has ever got back to where it starts. A block on the floor has not."""
        starts = np.flatnonzero(self.is_start)
        return np.isfinite(csgraph.dijkstra(self._graph.T, indices=starts, min_only=True))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Goals to practise: near the cells that it has seldom been in, and so also a little beyond them."""
        odds = self.can_return / np.sqrt(self.visits.clip(min=1))
        centres = self.centres[rng.choice(len(odds), count, p=odds / odds.sum())]
        return centres + self.radius * rng.standard_normal(centres.shape, np.float32)

    def _cells(self, points: np.ndarray) -> np.ndarray:
        return cdist(points, self.centres).argmin(1)

    def detours(self, here: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """By how much each shortest route is longer than a straight one. It is 0 if there is no route."""
        ends = self._cells(here), self._cells(goals)
        excess = self._routes[ends] - DETOUR * self._lines[ends] - SLACK * self.unit
        return np.where(np.isfinite(excess), excess.clip(min=0), 0)

    def waypoints(self, here: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """A point a few cells along each shortest route, or the goal if that is so near or has no route."""
        first, last = self._cells(here), self._cells(goals)
        routes, whole = self._routes[first], self._routes[first, last]
        is_on_the_way = routes + self._routes[last] <= whole[:, None] * (1 + 1e-6)
        chosen = np.where(is_on_the_way & (routes <= AHEAD * self.radius), routes, -1).argmax(1)
        is_direct = (chosen == last) | (chosen == first) | np.isinf(whole)
        return np.where(is_direct[:, None], goals, self._clear_of_walls[chosen])

    def plain(self) -> dict[str, Any]:
        return {each.name: np.asarray(getattr(self, each.name)).tolist() for each in fields(self)}

    @classmethod
    def of_plain(cls, values: dict[str, Any]) -> "Chart":
        return cls(
            np.array(values["centres"], np.float32),
            np.array(values["visits"]),
            np.array(values["links"], np.int64).reshape(-1, 2),
            np.array(values["is_start"]),
            values["radius"],
            values["unit"],
        )
