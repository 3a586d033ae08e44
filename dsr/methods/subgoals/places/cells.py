"""Finding passages in the paths of random play, where an observation is a view and holds no position.

The visited states are covered with cells, and the steps between cells make a graph. A passage is a cell
through which much of the graph's traffic goes, and that passes the test of `necks.py`.
The constants were chosen on four rooms.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from scipy.sparse import csgraph
from torch import Tensor

from dsr.methods.subgoals.places.graphs import Path, currents, passage_scores, slow_modes
from dsr.methods.subgoals.places.necks import is_a_neck

MOST_CELLS, FEWEST_CELLS = 400, 20
"""A graph has at most the first number of cells. With fewer than the second, it has no places."""
CANDIDATES = 20_000
"""The centres of the cells are chosen among this many states."""
CHUNK = 10_000
"""States whose distances to all centres are computed at once."""
LONGEST_LOOP = 4
"""A path that returns to a cell within this many cells has only turned on the spot."""
LAGS, MODES = 12, 4
"""Rooms are described by `MODES` slow functions of the graph that links cells up to `LAGS` steps apart."""
CONTEXT = 4
"""The steps before and after a visit that show which room a path came from, and which it went to."""
MIXED_CORRELATION = 0.3
"""A cell is mixed if those two rooms correlate by more than this."""
PRIOR_VISITS = 5
"""Added to each cell's visits, so that a cell that was seen once does not get strong edges."""
NEIGHBOURHOOD = 3
"""Within this many hops, only the best cell is a place."""
LEAST_SCORE = 1.6
"""Only cells with this many times the median cell's current are tested."""


@dataclass
class CellGraph:
    examples: np.ndarray
    """For each node, the index of a state at its centre."""
    visits: np.ndarray
    scores: np.ndarray
    """Each node's `passage_scores`, as a multiple of the median."""
    edges: np.ndarray
    peaks: list[int]
    radius: float


def cover(points: Tensor, finest: float) -> tuple[Tensor, float]:
    """Centres by farthest-point sampling, and how far any point lies from the nearest."""
    points = points[:: -(-len(points) // CANDIDATES)]
    distance, chosen = torch.full((len(points),), torch.inf), list[Tensor]()
    while len(chosen) < MOST_CELLS and distance.max() > finest:
        chosen.append(points[distance.argmax()])
        distance = distance.minimum((points - chosen[-1]).norm(dim=1))
    return torch.stack(chosen), float(distance.max())


def without_loops(path: Path) -> Path:
    """Remove standing still and turning on the spot, which say nothing about how cells are joined."""
    kept: list[tuple[int, int]] = []
    for step in zip(path.cell.tolist(), path.episode.tolist(), strict=True):
        while step in kept[-LONGEST_LOOP:]:
            kept.pop()
        kept.append(step)
    return Path(*np.array(kept).T)


def _cell_means(cell: np.ndarray, values: np.ndarray, cells: int) -> np.ndarray:
    sums = np.stack([np.bincount(cell, column, cells) for column in values.T], 1)
    return sums / np.bincount(cell, minlength=cells).clip(1)[:, None]


def _mean_of_past(values: np.ndarray, episode: np.ndarray) -> np.ndarray:
    """For each step, the mean of `values` over the `CONTEXT` steps before. It is NaN at a first step."""
    total, count = np.zeros_like(values), np.zeros((len(values), 1))
    for lag in range(1, CONTEXT + 1):
        together = (episode[lag:] == episode[:-lag])[:, None]
        total[lag:] += values[:-lag] * together
        count[lag:] += together
    return total / np.where(count, count, np.nan)


def mixed_cells(path: Path, cells: int) -> np.ndarray:
    """Cells that span a thin wall, or that look alike in two rooms. Either would be a false passage.

    In a true place, the way in says nothing of the way out. In these, a path stays in the room it came from.
    """
    path, is_mixed = without_loops(path), np.zeros(cells, bool)
    for _ in range(2):  # The rooms are clearer without the first round's cells.
        links = sum(path.without(is_mixed).links(cells, lag) for lag in range(1, LAGS + 1))
        room = slow_modes(np.asarray(links), MODES, damping=3 * LAGS)[path.cell]
        past, future = _mean_of_past(room, path.episode), _mean_of_past(room[::-1], path.episode[::-1])[::-1]
        known = np.isfinite(past + future).all(1)
        cell = path.cell[known]
        past, future = (side[known] - _cell_means(cell, side[known], cells)[cell] for side in (past, future))
        products = np.stack([past * future, past**2, future**2], 1).sum(2)
        covariance, past_variance, future_variance = _cell_means(cell, products, cells).T
        is_mixed = covariance > MIXED_CORRELATION * np.sqrt(past_variance * future_variance)
    return is_mixed


def cell_graph(points: Tensor, episode: np.ndarray, stretch: np.ndarray, finest: float) -> CellGraph | None:
    """`None` if the states fill too few cells to make a map.

    `stretch` numbers the runs of steps between events. A lever is no passage, though it leads to new states.
    """
    centres, radius = cover(points, finest)
    if (cells := len(centres)) < FEWEST_CELLS:
        return None
    cell = torch.cat([torch.cdist(part, centres).argmin(1) for part in points.split(CHUNK)]).numpy()
    path = Path(cell, episode)
    links = path.without(mixed_cells(path, cells)).links(cells)
    _, component = csgraph.connected_components(links)
    nodes = np.flatnonzero(component == np.bincount(component).argmax())
    if len(nodes) < FEWEST_CELLS:
        return None
    links = links[nodes][:, nodes]
    # Divide by the visits, so that rooms that random play seldom reaches carry current too.
    root = np.sqrt(links.sum(1) + PRIOR_VISITS)
    scores = passage_scores(currents(links / np.outer(root, root)))
    scores /= np.median(scores)
    node_of_cell = np.full(cells, -1)
    node_of_cell[nodes] = np.arange(len(nodes))
    peaks = _peaks(scores, links, Path(node_of_cell[cell], stretch))
    off_centre = np.linalg.norm(points.numpy() - _cell_means(cell, points.numpy(), cells)[cell], axis=1)
    examples = np.array([np.where(cell == node, off_centre, np.inf).argmin() for node in nodes])
    visits = np.array([len(np.unique(episode[cell == node])) for node in nodes])
    return CellGraph(examples, visits, scores, np.argwhere(np.triu(links)), peaks, radius)


def _peaks(scores: np.ndarray, links: np.ndarray, path: Path) -> list[int]:
    """The nodes that pass the test, the best first."""
    hops, peaks = csgraph.shortest_path(sparse.csr_array(links), unweighted=True), list[int]()
    for node in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= LEAST_SCORE)].tolist():
        if (hops[node, peaks] > NEIGHBOURHOOD).all() and is_a_neck(node, links, hops, path):
            peaks.append(node)
    return peaks
