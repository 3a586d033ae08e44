"""The test of a place in a graph of cells: is it a neck between two wider regions, with no way round it?

In an open room, some paths from one side of a cell to the other miss that cell. In a corridor or a ring they
all pass it, but neither side is wider. Where play was too thin to tell, too few paths cross.
"""

import numpy as np

from dsr.methods.subgoals.places.graphs import Path, slow_modes

RADII = (0, 1, 2)
"""The sizes of neck that are tried, in hops from its middle. A view has several cells for one position."""
DEPTH = 3
"""The two sides of a neck reach this many hops beyond it."""
FEWEST_EPISODES = 5
"""The episodes that must cross it, in each direction."""
WIDENING = 1.5
"""Each side must somewhere be this many times as wide as it is beside the neck."""


def is_a_neck(node: int, links: np.ndarray, hops: np.ndarray, path: Path) -> bool:
    """`hops` holds the distance between any two cells. The path has -1 for a cell that is left out."""
    for radius in RADII:
        side = _sides(links, hops[node], radius)
        if side is None or not _widens(side, hops, node, radius):
            continue
        starts, ends = _crossings(side, hops[node] > 2 * (radius + DEPTH), path)
        steps_in_neck = np.cumsum((hops[node] <= radius)[path.cell] & (path.cell >= 0))
        directions, episodes = side[path.cell[ends]], path.episode[ends]
        is_used = all(len(np.unique(episodes[directions == each])) >= FEWEST_EPISODES for each in (-1, 1))
        if is_used and (steps_in_neck[ends] > steps_in_neck[starts]).all():
            return True
    return False


def _sides(links: np.ndarray, distance: np.ndarray, radius: int) -> np.ndarray | None:
    """1 and -1 for the cells that clearly lie on either side of the neck, and 0 for all others.

    The sides are the two ends of the surroundings' slowest mode, which is where they are most weakly joined.
    """
    around = np.flatnonzero(distance <= radius + DEPTH)
    if len(around) < 2 * DEPTH:
        return None
    mode = slow_modes(np.sqrt(links[around][:, around]), 1, damping=1)[:, 0]
    side = np.zeros(len(links), np.int64)
    for sign in (-1, 1):
        is_beyond = (sign * mode > 0) & (distance[around] > radius)
        if not is_beyond.any():
            return None
        is_clear = sign * mode >= np.median(sign * mode[is_beyond]) / 2
        side[around[is_beyond & is_clear]] = sign
    return side


def _widens(side: np.ndarray, hops: np.ndarray, node: int, radius: int) -> bool:
    """A width is the number of cells at one distance from the neck. A cell belongs to the nearer side."""
    first, second = (hops[:, side == sign].min(1) for sign in (-1, 1))
    for is_own in (first < second, second < first):
        widths = np.bincount(hops[node, is_own].astype(np.int64), minlength=radius + 2)[radius + 1 :]
        if widths.max() < WIDENING * max(1, widths[0]):
            return False
    return True


def _crossings(side: np.ndarray, is_far: np.ndarray, path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The rows at which a path leaves one side, and those at which it then reaches the other.

    A path that goes far away in between has taken another passage, and says nothing of this one.
    """
    is_known = path.cell >= 0
    rows = np.flatnonzero(is_known & ((side != 0) | is_far)[path.cell])
    sides, episodes = side[path.cell[rows]], path.episode[rows]
    crosses = (sides[:-1] * sides[1:] < 0) & (episodes[:-1] == episodes[1:])
    return rows[:-1][crosses], rows[1:][crosses]
