"""Compiled layout generators. MultiRoom and four rooms follow MiniGrid's distributions.

A random generator is one uint64 in an array (SplitMix64), so that it is saved like any other state.
"""

import numpy as np
from numba import njit

from dsr.compiled import compiled
from dsr.envs.grid.tiles import (
    COLOURS,
    DOOR,
    FLOOR,
    GOAL,
    GOAL_X,
    GOAL_Y,
    HEADING,
    OUTSIDE,
    STEPS,
    WALL,
    X,
    Y,
)

MULTIROOM, FOUR_ROOMS, MAZE, LOOP_MAZE = range(4)
KINDS = {"multiroom": MULTIROOM, "four_rooms": FOUR_ROOMS, "maze": MAZE, "loop_maze": LOOP_MAZE}
EAST, SOUTH, WEST, NORTH = range(4)
LEFT, TOP, WIDTH, HEIGHT, DOOR_X, DOOR_Y = range(6)
SMALLEST_ROOM = 4
TRIES_FOR_A_ROOM = 8
TRIES_FOR_A_WALL = 7


@njit(inline="always")
def _bits(rng: np.ndarray) -> np.uint64:
    rng[0] += np.uint64(0x9E3779B97F4A7C15)
    z = (rng[0] ^ (rng[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@njit(inline="always")
def _take(fraction: np.uint64, n: int) -> tuple[int, np.uint64]:
    """A uniform integer below n from a 54-bit fraction, and the fraction that is left for more."""
    scaled = fraction * np.uint64(n)
    return np.int64(scaled >> np.uint64(54)), scaled & np.uint64(2**54 - 1)  # type: ignore[return-value]


@njit(inline="always")
def _below(rng: np.ndarray, n: int) -> int:
    return _take(_bits(rng) >> np.uint64(10), n)[0]


@compiled
def training_seed(rng: np.ndarray) -> int:
    """A random seed below those that runs are scored on."""
    return np.int64(_bits(rng) >> np.uint64(33))  # type: ignore[return-value]


@compiled
def chain_rooms(rng: np.ndarray, boxes: np.ndarray, size: int, largest: int, attempts: int) -> bool:
    """Fill `boxes` with a chain of rooms as MultiRoomEnv does: start over whenever one does not fit.

    Most tries fail, so each is made from a single random word, and nothing is drawn until all fit.
    """
    sides = min(largest, 1000) - SMALLEST_ROOM + 1
    for _ in range(attempts):
        placed, tries, entry = 0, 0, WEST
        while tries < (TRIES_FOR_A_ROOM if placed else 1):
            tries += 1
            width, rest = _take(_bits(rng) >> np.uint64(10), sides)
            height, rest = _take(rest, sides)
            width, height = width + SMALLEST_ROOM, height + SMALLEST_ROOM
            wall = EAST
            if placed == 0:
                left, rest = _take(rest, size - 2)
                top, rest = _take(rest, size - 2)
                x, y = left, top
            else:
                last = placed - 1
                turn, rest = _take(rest, 3)
                wall = (entry + 1 + turn) & 3
                if wall & 1:
                    along, rest = _take(rest, boxes[last, WIDTH] - 2)
                    offset, rest = _take(rest, width - 2)
                    x = boxes[last, LEFT] + 1 + along
                    y = boxes[last, TOP] + (boxes[last, HEIGHT] - 1 if wall == SOUTH else 0)
                    left, top = x - 1 - offset, y if wall == SOUTH else y - height + 1
                else:
                    along, rest = _take(rest, boxes[last, HEIGHT] - 2)
                    offset, rest = _take(rest, height - 2)
                    x = boxes[last, LEFT] + (boxes[last, WIDTH] - 1 if wall == EAST else 0)
                    y = boxes[last, TOP] + 1 + along
                    left, top = x if wall == EAST else x - width + 1, y - 1 - offset
            # The uneven comparisons are MiniGrid's.
            fits = (left >= 0) & (top >= 0) & (left + width <= size) & (top + height < size)
            for other in range(placed - 1 if fits else 0):
                fits &= (
                    (left + width < boxes[other, LEFT])
                    | (boxes[other, LEFT] + boxes[other, WIDTH] <= left)
                    | (top + height < boxes[other, TOP])
                    | (boxes[other, TOP] + boxes[other, HEIGHT] <= top)
                )
            if fits:
                for column, value in enumerate((left, top, width, height, x, y)):
                    boxes[placed, column] = value
                placed, tries, entry = placed + 1, 0, (wall + 2) & 3
                if placed == len(boxes):
                    return True
    return False


@compiled
def _fill(grid: np.ndarray, left: int, top: int, width: int, height: int, value: int) -> None:
    for x in range(left, left + width):
        for y in range(top, top + height):
            grid[x, y] = value


@compiled
def _multiroom(rng: np.ndarray, tiles: np.ndarray, rooms: np.ndarray, boxes: np.ndarray, closed: int) -> None:
    colour = 0
    for index in range(len(boxes)):
        left, top, width, height, x, y = boxes[index]
        _fill(tiles, left, top, width, height, WALL)
        _fill(tiles, left + 1, top + 1, width - 2, height - 2, FLOOR)
        _fill(rooms, left + 1, top + 1, width - 2, height - 2, index)
        if index:
            colour = _below(rng, COLOURS) if index == 1 else (colour + 1 + _below(rng, COLOURS - 1)) % COLOURS
            tiles[x, y] = DOOR + 2 * colour + closed
            rooms[x, y] = index - 1


@compiled
def _four_rooms(rng: np.ndarray, tiles: np.ndarray, rooms: np.ndarray) -> None:
    size = len(tiles)
    half = size // 2
    for x in range(size):
        for y in range(size):
            if x in (0, half, size - 1) or y in (0, half, size - 1):
                tiles[x, y] = WALL
            else:
                rooms[x, y] = (x > half) + 2 * (y > half)
    for side in range(2):
        span = size - half - 2 if side else half - 1
        x, y = side * half + 1 + _below(rng, span), side * half + 1 + _below(rng, span)
        tiles[half, y], rooms[half, y] = FLOOR, 2 * side
        tiles[x, half], rooms[x, half] = FLOOR, side


@compiled
def _maze(rng: np.ndarray, tiles: np.ndarray, rooms: np.ndarray) -> None:
    """A perfect maze, carved depth first."""
    size = len(tiles)
    _fill(tiles, 0, 0, size, size, WALL)
    tiles[1, 1], rooms[1, 1] = FLOOR, 0
    path = [(1, 1)]
    while path:
        x, y = path[-1]
        ways, next_x, next_y = 0, x, y
        for a, b in ((x + 2, y), (x, y + 2), (x - 2, y), (x, y - 2)):
            if 0 < a < size and 0 < b < size and tiles[a, b] == WALL:
                ways += 1
                if _below(rng, ways) == 0:
                    next_x, next_y = a, b
        if ways:
            for a, b in (((x + next_x) // 2, (y + next_y) // 2), (next_x, next_y)):
                tiles[a, b], rooms[a, b] = FLOOR, 0
            path.append((next_x, next_y))
        else:
            path.pop()


@compiled
def _loop_maze(rng: np.ndarray, tiles: np.ndarray, rooms: np.ndarray) -> None:
    """Walls grow from random posts and never meet, so each that stands free has a loop around it."""
    size = len(tiles)
    _fill(tiles, 0, 0, size, size, WALL)
    _fill(tiles, 1, 1, size - 2, size - 2, FLOOR)
    half = size // 2
    for _ in range((half + 1) ** 2):
        x, y = 2 * _below(rng, half + 1), 2 * _below(rng, half + 1)
        tiles[x, y] = WALL
        for _ in range(TRIES_FOR_A_WALL):
            dx, dy = ((1, 0), (0, 1), (-1, 0), (0, -1))[_below(rng, 4)]
            next_x, next_y = x + 2 * dx, y + 2 * dy
            if 0 < next_x < size and 0 < next_y < size and tiles[next_x, next_y] == FLOOR:
                tiles[x + dx, y + dy] = tiles[next_x, next_y] = WALL
                x, y = next_x, next_y
    for x in range(size):
        for y in range(size):
            rooms[x, y] = 0 if tiles[x, y] == FLOOR else OUTSIDE


@compiled
def _free_cell(rng: np.ndarray, tiles: np.ndarray, rooms: np.ndarray, room: int) -> tuple[int, int]:
    """A uniform floor cell of one room, or of any if `room` is OUTSIDE."""
    while True:
        x, y = _below(rng, len(tiles)), _below(rng, len(tiles))
        if tiles[x, y] == FLOOR and rooms[x, y] != OUTSIDE and (room == OUTSIDE or rooms[x, y] == room):
            return x, y


@compiled
def restart(
    which: np.ndarray,
    all_tiles: np.ndarray,
    all_rooms: np.ndarray,
    agents: np.ndarray,
    rngs: np.ndarray,
    rules: tuple[int, ...],
) -> None:
    """Give the chosen envs a layout, a start and a goal."""
    kind, room_count, room_size, layout_seed, has_goal, doors_open, random_start, face_east = rules
    boxes = np.zeros((room_count, 6), np.int64)
    fixed = np.zeros(1, np.uint64)
    for env in range(len(which)):
        if not which[env]:
            continue
        tiles, rooms, agent, own = all_tiles[env], all_rooms[env], agents[env], rngs[env]
        fixed[0] = layout_seed
        rng = own if layout_seed < 0 else fixed
        size = len(tiles)
        _fill(tiles, 0, 0, size, size, FLOOR)
        _fill(rooms, 0, 0, size, size, OUTSIDE)
        first = last = OUTSIDE
        if kind == MULTIROOM:
            if not chain_rooms(rng, boxes, size, room_size, 10**9):
                raise ValueError("The rooms do not fit their grid.")
            _multiroom(rng, tiles, rooms, boxes, 1 - doors_open)
            first, last = 0, room_count - 1
        elif kind == FOUR_ROOMS:
            _four_rooms(rng, tiles, rooms)
        elif kind == MAZE:
            _maze(rng, tiles, rooms)
        else:
            _loop_maze(rng, tiles, rooms)

        x, y = goal_x, goal_y = _free_cell(rng, tiles, rooms, first)
        heading = _below(rng, 4)
        while goal_x == x and goal_y == y:
            goal_x, goal_y = _free_cell(rng, tiles, rooms, last)
        if has_goal:
            tiles[goal_x, goal_y] = GOAL
        if random_start:
            x, y = _free_cell(own, tiles, rooms, OUTSIDE)
            heading = _below(own, 4)
        agent[X], agent[Y], agent[HEADING], agent[STEPS] = x, y, EAST if face_east else heading, 0
        agent[GOAL_X], agent[GOAL_Y] = goal_x, goal_y
