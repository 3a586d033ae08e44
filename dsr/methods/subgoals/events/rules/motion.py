"""Comparing two views of a board: how the agent has moved, and what has come or gone beside it.

A *view* is a square of tiles with the agent in its middle. A *motion* is a pair: quarter turns to the right,
and the direction of a step, or `NOWHERE`.
"""

import numpy as np

from dsr.compiled import compiled

DIRECTIONS = np.array([(-1, 0), (0, 1), (1, 0), (0, -1), (-1, 1), (1, 1), (1, -1), (-1, -1)])
"""Rows and columns: up, right, down and left, and then the diagonals."""
UP, NOWHERE = 0, -1
TILES = 2**13
"""A tile is a number below this. The last three stand for no symbol of the env's."""
NO_TILE, OUTSIDE, UNSEEN = range(TILES - 3, TILES)
SLIP = 4
"""A motion that the action does not usually make is believed only if it explains this many more cells."""


@compiled
def source_of(row: int, column: int, turns: int, step: int) -> tuple[int, int]:
    """Where a cell of the view lay before a motion. Both are counted from the agent."""
    for _ in range(turns):
        row, column = column, -row
    if step == NOWHERE:
        return row, column
    return row + DIRECTIONS[step, 0], column + DIRECTIONS[step, 1]


@compiled
def tile_at(view: np.ndarray, row: int, column: int) -> int:
    """The agent hides the tile that it stands on."""
    radius = len(view) // 2
    if max(abs(row), abs(column)) > radius or (row == 0 and column == 0):
        return UNSEEN
    return int(view[radius + row, radius + column])


@compiled
def mismatches(before: np.ndarray, after: np.ndarray, turns: int, step: int) -> tuple[int, int]:
    """The cells that this motion leaves unexplained, and how many of those compared have changed at all."""
    radius, unexplained, changed = len(before) // 2, 0, 0
    for row in range(-radius, radius + 1):
        for column in range(-radius, radius + 1):
            new = tile_at(after, row, column)
            old = tile_at(before, *source_of(row, column, turns, step))
            if new != UNSEEN and old != UNSEEN:
                unexplained += new != old
                changed += tile_at(before, row, column) not in (new, UNSEEN)
    return unexplained, changed


@compiled
def _motion_made(before: np.ndarray, after: np.ndarray, action: int, motions: np.ndarray) -> tuple[int, int]:
    """The motion that explains most. On plain ground nothing changes, and the action is taken to work."""
    turns, step = motions[action, 0], motions[action, 1]
    fewest = mismatches(before, after, turns, step)[0]
    if step != NOWHERE and len(before) > 3:
        # What hides the cell behind it is a wall, even at a dead end, where a step would change nothing else.
        fewest += int(tile_at(before, 2 * DIRECTIONS[step, 0], 2 * DIRECTIONS[step, 1]) == UNSEEN)
    if not fewest:
        return turns, step
    at_rest = mismatches(before, after, 0, NOWHERE)[0]
    if at_rest < fewest:
        turns, step, fewest = 0, NOWHERE, at_rest
    for other in range(len(motions) if fewest > SLIP else 0):
        count = mismatches(before, after, motions[other, 0], motions[other, 1])[0] + SLIP
        if count < fewest:
            turns, step, fewest = motions[other, 0], motions[other, 1], count
    return turns, step


@compiled
def _has_gone(before: np.ndarray, after: np.ndarray, row: int, column: int) -> bool:
    """Has this cell's old tile not merely moved? None has come next to it, and fewer lie within two cells."""
    tile, surplus = tile_at(before, row, column), 0
    for down in range(-2, 3):
        for across in range(-2, 3):
            old, new = (
                tile_at(before, row + down, column + across),
                tile_at(after, row + down, column + across),
            )
            if old != UNSEEN and new != UNSEEN:
                if old != tile == new and abs(down) + abs(across) == 1:
                    return False
                surplus += int(old == tile) - int(new == tile)
    return surplus > 0


@compiled
def _gone_and_made(before: np.ndarray, after: np.ndarray, step: int, heading: int) -> tuple[int, int]:
    """A tile that has gone, and one that has appeared, where the agent faces or else anywhere beside it.

    A tile that is stepped on is gone.
    """
    if step != NOWHERE:
        return tile_at(before, DIRECTIONS[step, 0], DIRECTIONS[step, 1]), NO_TILE
    for direction in range(4) if heading == NOWHERE else range(heading, heading + 1):
        row, column = DIRECTIONS[direction]
        old, new = tile_at(before, row, column), tile_at(after, row, column)
        if old != new and old != UNSEEN and new != UNSEEN:
            is_gone, is_made = _has_gone(before, after, row, column), _has_gone(after, before, row, column)
            if is_gone or is_made:
                return old if is_gone else NO_TILE, new if is_made else NO_TILE
    return NO_TILE, NO_TILE


@compiled
def compare(
    before: np.ndarray, after: np.ndarray, actions: np.ndarray, headings: np.ndarray, motions: np.ndarray
) -> np.ndarray:
    """Rows of the turns and the step that were made, the tile that has gone, and the one that has appeared.

    `motions` holds each action's usual one.
    """
    found = np.full((4, len(actions)), NO_TILE)
    for index, action in enumerate(actions):
        turns, step = _motion_made(before[index], after[index], action, motions)
        found[0, index], found[1, index] = turns, step
        if not turns:
            heading = (
                headings[index]
                if motions[action, 1] == NOWHERE or headings[index] == NOWHERE
                else motions[action, 1]
            )
            found[2, index], found[3, index] = _gone_and_made(before[index], after[index], step, heading)
    return found


@compiled
def gains_of(before: np.ndarray, after: np.ndarray, turns: int, step: int) -> np.ndarray:
    """For each pair of views, how well a motion explains the change: above 0 if it explains over half."""
    gains = np.zeros(len(before), np.int64)
    for index in range(len(before)):
        unexplained, changed = mismatches(before[index], after[index], turns, step)
        gains[index] = changed - 2 * unexplained
    return gains
