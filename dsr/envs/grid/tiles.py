"""A grid cell is one byte. These tables give its rules, and MiniGrid's (type, colour, state) for it."""

from typing import NamedTuple

import numpy as np
from minigrid.core.constants import OBJECT_TO_IDX

COLOURS = 6
OPEN, CLOSED, LOCKED = range(3)
RED, GREEN, GREY = 0, 1, 5
PORTABLE_TYPES = ("key", "ball", "box")


class Tile(NamedTuple):
    type: str
    colour: int = 0
    state: int = 0
    key_inside: int | None = None
    """The colour of the key in a box."""
    is_prize: bool = False
    """Picking it up wins or, for a door, unlocking it."""


def _all_tiles() -> list[Tile]:
    """Saved runs hold these numbers, so new tiles go at the end."""
    colours = range(COLOURS)
    tiles = [Tile("unseen"), Tile("empty"), Tile("wall", GREY), Tile("goal", GREEN)]
    tiles += [Tile("door", colour, state) for colour in colours for state in (OPEN, CLOSED)]
    tiles.append(Tile("lava", RED))
    for colour in colours:
        things = [Tile("door", colour, LOCKED), *(Tile(kind, colour) for kind in PORTABLE_TYPES)]
        tiles += things
        tiles += [thing._replace(is_prize=True) for thing in things]
        tiles += [Tile("box", colour, key_inside=key) for key in colours]
    return tiles


def _toggled(tile: Tile) -> Tile:
    if tile.type == "door":
        return Tile("door", tile.colour, CLOSED if tile.state == OPEN else OPEN)
    if tile.type == "box":
        return Tile("empty") if tile.key_inside is None else Tile("key", tile.key_inside)
    return tile


def _is_shut(tile: Tile) -> bool:
    return tile.type == "door" and tile.state != OPEN


TILES = _all_tiles()
NUMBERS = {tile: number for number, tile in enumerate(TILES)}
# An unlocked door is DOOR + 2 * colour + closed.
UNSEEN, FLOOR, WALL, GOAL, DOOR = range(5)
LAVA = NUMBERS[Tile("lava", RED)]

ENCODING = np.array([(OBJECT_TO_IDX[tile.type], tile.colour, tile.state) for tile in TILES], np.uint8)
ENTERABLE = np.array(
    [tile.type in ("empty", "goal", "lava", "door") and not _is_shut(tile) for tile in TILES]
)
TRANSPARENT = np.array([tile.type != "wall" and not _is_shut(tile) for tile in TILES])
PORTABLE = np.array([tile.type in PORTABLE_TYPES for tile in TILES])
IS_PRIZE = np.array([tile.is_prize for tile in TILES])
IS_DOOR = np.array([tile.type == "door" for tile in TILES])
TOGGLED = np.array([NUMBERS[_toggled(tile)] for tile in TILES], np.uint8)
KEY_NEEDED = np.array([NUMBERS[Tile("key", t.colour)] if t.state == LOCKED else 0 for t in TILES], np.uint8)
"""What an agent must carry to toggle a tile, or 0."""

OUTSIDE = -1
"""The room index of walls, and of cells that no agent can reach."""

# The columns of an agent's state.
X, Y, HEADING, STEPS, GOAL_X, GOAL_Y = range(6)

LARGEST_CODES = (10, 5, 3)
OBJECTS = {3: "coloured floor", 5: "keys", 6: "balls", 7: "boxes", 9: "lava"}


def are_tile_codes(values: np.ndarray) -> bool:
    return values.shape[-1] == 3 and bool((values <= LARGEST_CODES).all())


def objects_in(codes: np.ndarray) -> list[str]:
    """What a view or a level [x, y, 3] holds beyond floor, walls, unlocked doors and goals."""
    kind, state = codes[..., 0], codes[..., 2]
    found = [OBJECTS[code] for code in np.unique(kind) if code in OBJECTS]
    return [*found, "locked doors"] if ((kind == 4) & (state == 2)).any() else found
