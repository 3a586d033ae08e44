"""Starting stock MultiRoom without waiting for the layouts that it rejects.

MultiRoomEnv draws chains of rooms until one fits, which takes it 0.1 s on N6S25. Here the attempts that fail
are made in compiled code, from the same random stream. The env's own first attempt then gives the very
layout that it would have reached.
"""

import numpy as np

from dsr.compiled import compiled
from dsr.envs.grid.layouts import EAST, NORTH, SMALLEST_ROOM, SOUTH, TRIES_FOR_A_ROOM, WEST

Box = tuple[int, int, int, int]
"""A room's left, top, width and height."""
OTHER_WALLS = np.array([[other for other in range(4) if other != wall] for wall in range(4)])


@compiled
def _draw(stream: np.random.Generator, low: int, beyond: int) -> int:
    return int(stream.integers(low, beyond))


@compiled
def _sides(stream: np.random.Generator, largest: int) -> tuple[int, int]:
    return _draw(stream, SMALLEST_ROOM, largest + 1), _draw(stream, SMALLEST_ROOM, largest + 1)


@compiled
def _room_behind(stream: np.random.Generator, room: Box, wall: int, largest: int) -> Box:
    """A room that shares a door with this wall of `room`."""
    left, top, width, height = room
    if wall in (SOUTH, NORTH):
        door_x = left + _draw(stream, 1, width - 1)
        new_width, new_height = _sides(stream, largest)
        new_left = _draw(stream, door_x - new_width + 2, door_x)
        new_top = top + height - 1 if wall == SOUTH else top - new_height + 1
    else:
        door_y = top + _draw(stream, 1, height - 1)
        new_width, new_height = _sides(stream, largest)
        new_top = _draw(stream, door_y - new_height + 2, door_y)
        new_left = left + width - 1 if wall == EAST else left - new_width + 1
    return new_left, new_top, new_width, new_height


@compiled
def _fits(room: Box, others: list[Box], size: int) -> bool:
    """The uneven comparisons are MiniGrid's."""
    left, top, width, height = room
    for other_left, other_top, other_width, other_height in others:
        shares_columns = other_left <= left + width and left < other_left + other_width
        shares_rows = other_top <= top + height and top < other_top + other_height
        if shares_columns and shares_rows:
            return False
    return left >= 0 and top >= 0 and left + width <= size and top + height < size


@compiled
def _attempt_succeeds(stream: np.random.Generator, rooms: int, size: int, largest: int) -> bool:
    left, top = _draw(stream, 0, size - 2), _draw(stream, 0, size - 2)
    chain = [(left, top, *_sides(stream, largest))]
    if not _fits(chain[0], chain[:0], size):
        return False
    entry, tries = WEST, 0
    while len(chain) < rooms and tries < TRIES_FOR_A_ROOM:
        wall = OTHER_WALLS[entry, _draw(stream, 0, 3)]
        room = _room_behind(stream, chain[-1], wall, largest)
        tries += 1
        if _fits(room, chain[:-1], size):
            chain.append(room)
            entry, tries = (wall + 2) % 4, 0
    return len(chain) == rooms


@compiled
def _skip_failures(
    stream: np.random.Generator, scout: np.random.Generator, rooms: int, size: int, largest: int
) -> None:
    """`scout` is a copy of the stream that runs one attempt ahead."""
    while not _attempt_succeeds(scout, rooms, size, largest):
        _attempt_succeeds(stream, rooms, size, largest)


def stream_past_failures(seed: int, rooms: int, size: int, largest: int) -> np.random.Generator:
    """The random stream of `MultiRoomEnv.reset(seed=seed)`, as it stands before the attempt that succeeds."""
    stream = np.random.default_rng(seed)
    _skip_failures(stream, np.random.default_rng(seed), rooms, size, largest)
    return stream
