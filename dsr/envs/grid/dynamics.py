"""Compiled moves and views, equal to MiniGrid's."""

import numpy as np
from numba import njit

from dsr.compiled import compiled
from dsr.envs.grid.tiles import (
    ENCODING,
    ENTERABLE,
    FLOOR,
    GOAL,
    GOAL_X,
    GOAL_Y,
    HEADING,
    IS_DOOR,
    IS_PRIZE,
    KEY_NEEDED,
    LAVA,
    PORTABLE,
    STEPS,
    TOGGLED,
    TRANSPARENT,
    WALL,
    X,
    Y,
)

ACTIONS = 7
TURN_LEFT, TURN_RIGHT, FORWARD, PICK_UP, DROP, TOGGLE = range(6)
AHEAD = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])


@compiled
def move(
    tiles: np.ndarray, agents: np.ndarray, carried: np.ndarray, actions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Step every env in place. Returns who has won, and who has died. Empty hands carry FLOOR."""
    won, died = np.zeros(len(agents), np.bool_), np.zeros(len(agents), np.bool_)
    for env in range(len(agents)):
        heading, action = agents[env, HEADING], actions[env]
        x, y = agents[env, X] + AHEAD[heading, 0], agents[env, Y] + AHEAD[heading, 1]
        ahead = tiles[env, x, y]
        agents[env, STEPS] += 1
        if action == TURN_LEFT:
            agents[env, HEADING] = (heading + 3) & 3
        elif action == TURN_RIGHT:
            agents[env, HEADING] = (heading + 1) & 3
        elif action == FORWARD and ENTERABLE[ahead]:
            agents[env, X], agents[env, Y] = x, y
            won[env], died[env] = ahead == GOAL, ahead == LAVA
        elif action == PICK_UP and PORTABLE[ahead] and carried[env] == FLOOR:
            tiles[env, x, y], carried[env] = FLOOR, ahead
            won[env] = IS_PRIZE[ahead]
        elif action == DROP and ahead == FLOOR:
            tiles[env, x, y], carried[env] = carried[env], FLOOR
        elif action == TOGGLE and (not KEY_NEEDED[ahead] or KEY_NEEDED[ahead] == carried[env]):
            tiles[env, x, y] = TOGGLED[ahead]
            won[env] = IS_PRIZE[ahead] and IS_DOOR[ahead]
    return won, died


@compiled
def outcomes(
    won: np.ndarray, died: np.ndarray, agents: np.ndarray, time_limit: int, reward_steps: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Reward, terminated and truncated."""
    reward, terminated, truncated = np.zeros(len(won), np.float32), won.copy(), won.copy()
    for env in range(len(won)):
        if won[env]:
            reward[env] = 1 - 0.9 * (agents[env, STEPS] / reward_steps)
        terminated[env] = won[env] or died[env]
        truncated[env] = agents[env, STEPS] >= time_limit
    return reward, terminated, truncated


@njit(inline="always")
def _spread_sight(visible: int, clear: int, side: int) -> tuple[int, int]:
    """MiniGrid's visibility sweep, on one row as a bit mask.

    Returns what is visible in this row and the next.
    """
    rightwards, leftwards = clear & ((1 << (side - 1)) - 1), clear & ~1
    while ((visible & rightwards) << 1) & ~visible:
        visible |= (visible & rightwards) << 1
    passing = visible & rightwards
    beyond = passing | passing << 1
    while ((visible & leftwards) >> 1) & ~visible:
        visible |= (visible & leftwards) >> 1
    passing = visible & leftwards
    return visible, beyond | passing | passing >> 1


@compiled
def views(
    tiles: np.ndarray, agents: np.ndarray, carried: np.ndarray, side: int, through_walls: bool
) -> np.ndarray:
    """Each agent's egocentric view [x, y, (type, colour, state)], with unseen cells zero."""
    size, middle = np.uint64(tiles.shape[1]), side // 2
    view = np.zeros((len(agents), side, side, 3), np.uint8)
    row = np.empty(side, np.uint8)
    for env in range(len(agents)):
        dx, dy = AHEAD[agents[env, HEADING], 0], AHEAD[agents[env, HEADING], 1]
        level = tiles[env]
        own_x, own_y, visible = agents[env, X], agents[env, Y], 1 << middle
        for depth in range(side):
            clear = 0
            for i in range(side):
                x = own_x + dx * depth - dy * (i - middle)
                y = own_y + dy * depth + dx * (i - middle)
                # Unsigned, so that Numba adds no test for an index from the end.
                is_inside = np.uint64(x) < size and np.uint64(y) < size
                tile = row[i] = level[np.uint64(x), np.uint64(y)] if is_inside else np.uint8(WALL)
                clear |= int(TRANSPARENT[tile]) << i
            if through_walls:
                clear = (1 << side) - 1
            if depth == 0:
                row[middle] = carried[env]  # MiniGrid shows that in the agent's own cell, even in a doorway.
            seen, visible = _spread_sight(visible, clear, side)
            for i in range(side):
                shown = np.uint64(row[i] * (seen >> i & 1))
                for channel in range(3):
                    view[env, i, np.uint64(side - 1 - depth), channel] = ENCODING[shown, channel]
            if not visible:
                break
    return view


@compiled
def whereabouts(tiles: np.ndarray, rooms: np.ndarray, agents: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each agent's compass, vector to the goal, position, cell, room, and whether it is on a landmark."""
    envs = len(agents)
    compass = np.zeros((envs, 4), np.float32)
    goal, position = np.empty((envs, 2), np.float32), np.empty((envs, 2), np.float32)
    cell, room, landmark = np.empty(envs, np.int64), np.empty(envs, np.int64), np.empty(envs, np.float32)
    for env in range(envs):
        x, y = agents[env, X], agents[env, Y]
        compass[env, agents[env, HEADING]] = 1
        goal[env, 0], goal[env, 1] = agents[env, GOAL_X] - x, agents[env, GOAL_Y] - y
        position[env, 0], position[env, 1] = x, y
        cell[env], room[env] = x * tiles.shape[1] + y, rooms[env, x, y]
        # Corners and doorways are the cells with walls or doors on two sides.
        borders = 0
        for heading in range(4):
            tile = tiles[env, x + AHEAD[heading, 0], y + AHEAD[heading, 1]]
            borders += (tile == WALL) | IS_DOOR[tile]
        landmark[env] = borders >= 2
    return compass, goal, position, cell, room, landmark
