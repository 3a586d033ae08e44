"""The cheapest routes on an episode's map."""

import heapq
from typing import NamedTuple

import numpy as np

from dsr.compiled import compiled
from dsr.methods.subgoals.events.rules.motion import DIRECTIONS, NOWHERE, TILES, UNSEEN
from dsr.methods.subgoals.skills.maps import SIDE

FACE, ENTER, STAND = range(3)
"""What a route does at its end, with the tile that it leads to."""
ARRIVED = -1
"""In place of a route's first action, if the agent is there already."""
IN_THE_WAY, BESIDE_A_THREAT = 30, 3
"""The added steps for putting a thing where it would block a passage, and for a step beside a threat."""
HEADINGS, ACTIONS = 16, 2**13
"""Bounds on what the search packs into one number."""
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
def _towards(cell: int, direction: int) -> int:
    """A cell is its row times `SIDE`, plus its column."""
    row, column = divmod(cell, SIDE)
    return int((row + DIRECTIONS[direction, 0]) % SIDE * SIDE + (column + DIRECTIONS[direction, 1]) % SIDE)


@compiled
def _is_a_passage(chart: np.ndarray, cell: int, costs: np.ndarray) -> bool:
    """Would a thing on this cell part the open cells around it?"""
    is_open = [costs[chart[_towards(cell, direction)]] > 0 for direction in RING]
    return sum([is_open[index] and not is_open[index - 1] for index in range(len(RING))]) > 1


@compiled
def _bits_of(flags: np.ndarray) -> int:
    return int((flags * 2 ** np.arange(len(flags))).sum())


@compiled
def _bits_by_tile(tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each tile and each of a target's three roles, the targets in which it has that role, as bits. Then,
    for each role, the targets that leave it empty.
    """
    bits, unused = np.zeros((TILES, 3), np.int64), np.zeros(3, np.int64)
    for target in range(len(tiles)):
        for role in range(3):
            unused[role] |= int(tiles[target, role, 0] < 0) << target
            for tile in tiles[target, role]:
                if tile >= 0:
                    bits[tile, role] |= 1 << target
    return bits, unused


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
    chart, (costs, clearing, is_threat), (tiles, arrival, blocks, delay, reach) = (
        chart.ravel(),
        terrain,
        targets,
    )
    bits, unused = _bits_by_tile(tiles)
    facing_bits, standing_bits = (_bits_of(arrival == FACE), _bits_of(arrival == STAND))
    entering_bits = _bits_of(arrival == ENTER)
    can_turn, moves = motions[:, 0].any(), np.flatnonzero((motions[:, 0] != 0) | (motions[:, 1] != NOWHERE))
    done = np.zeros(SIDE * SIDE, np.int16)  # One bit for each heading.
    best, best_score, best_action, horizon = -1, np.inf, ARRIVED, np.inf
    waiting = [_packed(0, pose[0] * SIDE + pose[1], pose[2], ARRIVED)]
    while waiting:
        steps, cell, heading, first = _unpacked(heapq.heappop(waiting))
        if steps > horizon:
            break
        if done[cell] >> (heading + 1) & 1:
            continue
        # Where a step sets the heading, the steps from a cell are the same for all, but for clearing the way.
        is_new = can_turn or not done[cell]
        done[cell] |= 1 << (heading + 1)
        ahead = _towards(cell, heading)
        there = standing_bits | (facing_bits & bits[chart[ahead], 0] if heading != NOWHERE else 0)
        near, also_near = unused[1], unused[2]
        for direction in range(len(DIRECTIONS) if (there | entering_bits) & ~(near & also_near) else 0):
            tile = chart[_towards(cell, direction)]
            near, also_near = near | bits[tile, 1], also_near | bits[tile, 2]
        there &= near & also_near
        for target in range(len(weights) if there else 0):
            if there >> target & 1 and steps <= reach[target]:
                penalty = IN_THE_WAY * (blocks[target] and _is_a_passage(chart, ahead, costs))
                score = (steps + 1 + delay[target] + penalty) / weights[target]
                if score < best_score:
                    best, best_score, best_action = target, score, first
                    horizon = np.minimum(score * weights - 1 - delay, reach).max()
        for action in moves:
            turns, step, leading = (
                motions[action, 0],
                motions[action, 1],
                int(action) if first == ARRIVED else first,
            )
            if turns:
                heapq.heappush(waiting, _packed(steps + 1, cell, (heading + turns) % 4, leading))
                continue
            direction, facing = ((heading + step) % 4, heading) if can_turn else (step, step)
            if not (is_new or direction == heading):
                continue
            following = _towards(cell, direction)
            tile = chart[following]
            entered = bits[tile, 0] & entering_bits & near & also_near
            for target in range(len(weights) if entered else 0):
                score = (steps + 1 + delay[target]) / weights[target]
                if entered >> target & 1 and steps <= reach[target] and score < best_score:
                    best, best_score, best_action = target, score, leading
                    horizon = np.minimum(score * weights - 1 - delay, reach).max()
            cost, needs_clearing = costs[tile] + 0, clearing[tile] >= 0
            if cost > 0 and (direction == heading or not needs_clearing):
                if not done[following] >> (facing + 1) & 1:
                    for side in range(4):
                        cost += BESIDE_A_THREAT * is_threat[chart[_towards(following, side)]]
                    leading = clearing[tile] if needs_clearing and first == ARRIVED else leading
                    heapq.heappush(waiting, _packed(steps + cost, following, facing, leading))
            elif cost >= 0 and facing != heading and tile != UNSEEN:  # A blocked step still turns the agent.
                heapq.heappush(waiting, _packed(steps + 1, cell, facing, leading))
    return best, best_score, best_action


@compiled
def _packed(steps: int, cell: int, heading: int, first: int) -> int:
    """One number, which sorts by steps. A heap of tuples would be several times as slow."""
    return ((steps * SIDE * SIDE + cell) * HEADINGS + heading + 1) * ACTIONS + first + 1


@compiled
def _unpacked(number: int) -> tuple[int, int, int, int]:
    number, first = divmod(number, ACTIONS)
    number, heading = divmod(number, HEADINGS)
    steps, cell = divmod(number, SIDE * SIDE)
    return steps, cell, heading - 1, first - 1
