"""An episode's map of a board, pieced together from the views by following how the agent moves.

Its edges wrap around. A *pose* is a row, a column and a heading on it.
"""

import numpy as np

from dsr.compiled import compiled
from dsr.methods.subgoals.events.rules.motion import NO_TILE, TILES, UNSEEN

SIDE = 128
AT_HAND = 6
"""A built tile that lies farther away than this may be quicker to build again."""
TRODDEN = NO_TILE
"""On the map: a cell that the agent has stood on, and not seen."""


@compiled
def remember(maps: np.ndarray, poses: np.ndarray, views: np.ndarray, turns: bool) -> None:
    """Write each env's view onto its map. If the view `turns`, it faces the pose's heading."""
    radius = views.shape[1] // 2
    for env, (row, column, heading) in enumerate(poses):
        for down in range(-radius, radius + 1):
            for across in range(-radius, radius + 1):
                tile, south, east = views[env, radius + down, radius + across], down, across
                for _ in range(heading if turns else 0):
                    south, east = east, -south
                if tile != UNSEEN and (down or across):
                    maps[env, (row + south) % SIDE, (column + east) % SIDE] = tile


@compiled
def tiles_on(chart: np.ndarray) -> np.ndarray:
    is_there = np.zeros(TILES, np.bool_)
    for tile in chart.ravel():
        if tile != UNSEEN:
            is_there[tile] = True
    return np.flatnonzero(is_there)


@compiled
def built_at_hand(chart: np.ndarray, pose: np.ndarray, built: np.ndarray) -> np.ndarray:
    """Which of the `built` tiles lie together in the fullest such group near the agent."""
    best, span = np.zeros(len(built), np.bool_), range(-AT_HAND, AT_HAND + 1)
    for down in span:
        for across in span:
            row, column = pose[0] + down, pose[1] + across
            if chart[row % SIDE, column % SIDE] in built:
                group = np.zeros(len(built), np.bool_)
                for other_row in range(row - 2, row + 3):
                    for other_column in range(column - 2, column + 3):
                        group |= built == chart[other_row % SIDE, other_column % SIDE]
                best = group if group.sum() > best.sum() else best
    return best
