"""A grid cell is one byte. These tables turn it into MiniGrid's (type, colour, state)."""

import numpy as np

UNSEEN, FLOOR, WALL, GOAL = 0, 1, 2, 3
# A door is DOOR + 2 * colour + closed, so toggling flips its lowest bit.
DOOR, COLOURS = 4, 6

ENCODING = np.array(
    [(0, 0, 0), (1, 0, 0), (2, 5, 0), (8, 1, 0)]
    + [(4, colour, closed) for colour in range(COLOURS) for closed in (0, 1)],
    np.uint8,
)
CLEAR = np.array([False, True, False, True] + [True, False] * COLOURS)
"""Tiles that can be entered, which are also those that can be seen through."""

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
