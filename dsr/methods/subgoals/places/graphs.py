"""Paths through cells, and measures on an undirected graph, given as a symmetric matrix of weights."""

from typing import NamedTuple

import numpy as np
from scipy import linalg


class Path(NamedTuple):
    """The cell and the episode of each step, with the episodes one after another."""

    cell: np.ndarray
    episode: np.ndarray

    def without(self, cells: np.ndarray) -> "Path":
        kept = ~cells[self.cell]
        return Path(self.cell[kept], self.episode[kept])

    def links(self, cells: int, lag: int = 1) -> np.ndarray:
        """How often two different cells lie `lag` apart, in either order."""
        together = self.episode[lag:] == self.episode[:-lag]
        pairs = self.cell[:-lag][together] * cells + self.cell[lag:][together]
        counts = np.bincount(pairs, minlength=cells**2).reshape(cells, cells).astype(float)
        np.fill_diagonal(counts, 0)
        return counts + counts.T


def currents(weights: np.ndarray) -> np.ndarray:
    """The mean current along each edge when a unit flows between two nodes of a connected graph."""
    nodes = len(weights)
    potentials = np.linalg.inv(np.diag(weights.sum(1)) - weights + 1 / nodes)
    tails, heads = np.nonzero(np.triu(weights, 1))
    by_source = weights[tails, heads, None] * (potentials[tails] - potentials[heads])
    # The sum of |x - y| over all pairs is a weighted sum of the sorted values.
    totals = np.sort(by_source) @ (2 * np.arange(nodes) - nodes + 1)
    flows = np.zeros_like(weights)
    flows[tails, heads] = totals / (nodes * (nodes - 1) / 2)
    return flows + flows.T


def passage_scores(flows: np.ndarray) -> np.ndarray:
    """Current-flow betweenness, in a geometric mean with that of the nodes that the current goes on to.

    Betweenness alone peaks beside a doorway, where turning adds to the current. This peaks inside it.
    """
    betweenness = flows.sum(1) / 2
    return np.sqrt(flows @ betweenness / 2)


def slow_modes(weights: np.ndarray, count: int, damping: float) -> np.ndarray:
    """The functions on the nodes [nodes, count] that a random walk changes least, the constant aside.

    `damping` adds to each degree, or a few rare nodes would be the slowest of all.
    """
    root = np.sqrt(weights.sum(1) + damping)[:, None]
    last = len(weights) - 1
    _, vectors = linalg.eigh(weights / root / root.T, subset_by_index=(last - count, last - 1))
    return vectors / root
