"""An episode's map of a board, and the cheapest routes on it.

The map is pieced together from the views, by following how the agent moves. Its edges wrap around. A *pose* is
a row, a column and a heading on it.
"""

import heapq
from typing import NamedTuple

import numpy as np

from dsr.compiled import compiled
from dsr.methods.subgoals.events.rules.motion import DIRECTIONS, NO_TILE, NOWHERE, TILES, UNSEEN

SIDE = 128
AT_HAND = 6
"""A built tile that lies farther away than this may be quicker to build again."""
TRODDEN = NO_TILE
"""On the map: a cell that the agent has stood on, and not seen."""
FACE, ENTER, STAND = range(3)
"""What a route does at its end, with the tile that it leads to."""
ARRIVED = -1
"""In place of a route's first action, if the agent is there already."""
IN_THE_WAY, BESIDE_A_THREAT = 30, 3
"""The added steps for putting a thing where it would block a passage, and for a step beside a threat."""
RING = np.array([0, 4, 1, 5, 2, 6, 3, 7])
"""The directions, clockwise."""


class Terrain(NamedTuple):
    """Arrays with one value for each tile."""

    costs: np.ndarray
    """The steps that it takes to enter. It is 0 if that cannot be done, and -1 if it must not be tried."""
    clearing: np.ndarray
    """The action that must first remove it, or -1."""
    is_threat: np.ndarray


class Targets(NamedTuple):
    """Arrays with one row for each place that would be worth reaching."""

    tiles: np.ndarray
    """[targets, 3, tiles], padded with -1: the tile to lead to, and two that must be near there."""
    arrival: np.ndarray
    blocks: np.ndarray
    """It leaves a thing on the tile that it faces."""
    delay: np.ndarray
    """The steps that it takes once there."""
    reach: np.ndarray
    """It is not worth a longer route."""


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


@compiled
def _beside(chart: np.ndarray, row: int, column: int, direction: int) -> int:
    return int(chart[(row + DIRECTIONS[direction, 0]) % SIDE, (column + DIRECTIONS[direction, 1]) % SIDE])


@compiled
def _is_a_passage(chart: np.ndarray, row: int, column: int, terrain: Terrain) -> bool:
    """Would a thing on this cell part the open cells around it?"""
    is_open = [terrain.costs[_beside(chart, row, column, direction)] > 0 for direction in RING]
    return sum([is_open[index] and not is_open[index - 1] for index in range(len(RING))]) > 1


@compiled
def _has_near(chart: np.ndarray, row: int, column: int, tiles: np.ndarray) -> bool:
    """Is one tile of each row of `tiles` near this cell? An empty row asks for nothing."""
    for wanted in tiles:
        is_near = wanted[0] < 0
        for direction in range(0 if is_near else len(DIRECTIONS)):
            is_near |= _beside(chart, row, column, direction) in wanted
        if not is_near:
            return False
    return True


@compiled
def best_route(
    chart: np.ndarray,
    pose: np.ndarray,
    motions: np.ndarray,
    terrain: Terrain,
    targets: Targets,
    weights: np.ndarray,
) -> tuple[int, float, int]:
    """Dijkstra's search for the target with the fewest steps for its weight.

    Returns that target or -1, its steps over its weight, and the first action. A heading of `NOWHERE` faces
    nothing. In a body that turns, steps are taken relative to the heading, and else a step sets it.
    """
    has_tile = np.zeros(TILES, np.int64)  # One bit for each target.
    for target, tiles in enumerate(targets.tiles[:, 0]):
        for tile in tiles[tiles >= 0]:
            has_tile[tile] |= 1 << target
    can_turn, moves = motions[:, 0].any(), np.flatnonzero((motions[:, 0] != 0) | (motions[:, 1] != NOWHERE))
    is_done = np.zeros((SIDE, SIDE, len(DIRECTIONS) + 1), np.bool_)
    best, best_score, best_action, heaviest = -1, np.inf, ARRIVED, weights.max()
    waiting = [(0, pose[0], pose[1], pose[2], ARRIVED)]
    while waiting:
        steps, row, column, heading, first = heapq.heappop(waiting)
        if (steps + 1) / heaviest >= best_score:
            break
        if is_done[row, column, heading]:
            continue
        is_done[row, column, heading] = True
        ahead = UNSEEN if heading == NOWHERE else _beside(chart, row, column, heading)
        for target, arrival in enumerate(targets.arrival):
            is_there = arrival == STAND or (arrival == FACE and has_tile[ahead] >> target & 1)
            if (
                is_there
                and steps <= targets.reach[target]
                and _has_near(chart, row, column, targets.tiles[target, 1:])
            ):
                down, across = DIRECTIONS[heading]
                is_in_the_way = targets.blocks[target] and _is_a_passage(
                    chart, row + down, column + across, terrain
                )
                penalty = IN_THE_WAY * is_in_the_way
                score = (steps + 1 + targets.delay[target] + penalty) / weights[target]
                if score < best_score:
                    best, best_score, best_action = target, score, first
        for action in moves:
            (turns, step), leading = motions[action], action if first == ARRIVED else first
            if turns:
                heapq.heappush(waiting, (steps + 1, row, column, (heading + turns) % 4, leading))
                continue
            direction = (heading + step) % 4 if can_turn else step
            tile, facing = _beside(chart, row, column, direction), heading if can_turn else step
            for target in range(len(weights) if has_tile[tile] else 0):
                is_entered = targets.arrival[target] == ENTER and has_tile[tile] >> target & 1
                score = (steps + 1 + targets.delay[target]) / weights[target]
                if is_entered and steps <= targets.reach[target] and score < best_score:
                    best, best_score, best_action = target, score, leading
            cost, needs_clearing = int(terrain.costs[tile]), terrain.clearing[tile] >= 0
            if cost > 0 and (direction == heading or not needs_clearing):
                leading = terrain.clearing[tile] if needs_clearing and first == ARRIVED else leading
                next_row, next_column = (
                    (row + DIRECTIONS[direction, 0]) % SIDE,
                    (column + DIRECTIONS[direction, 1]) % SIDE,
                )
                for side in range(4):
                    cost += BESIDE_A_THREAT * terrain.is_threat[_beside(chart, next_row, next_column, side)]
                heapq.heappush(waiting, (steps + cost, next_row, next_column, facing, leading))
            elif cost >= 0 and facing != heading and tile != UNSEEN:  # A blocked step still turns the agent.
                heapq.heappush(waiting, (steps + 1, row, column, facing, leading))
    return best, best_score, best_action
