"""Where the agent is on a board, and how its actions move it. Both are found in play."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from minigrid.core.constants import OBJECT_TO_IDX

from dsr.envs.observations import Arrays
from dsr.methods.subgoals.events.factors import GRID_STATES, Factors, Part
from dsr.methods.subgoals.events.rules.motion import DIRECTIONS, NO_TILE, NOWHERE, OUTSIDE, UNSEEN, gains_of

FARTHEST = 10
"""A view reaches this many cells from the agent at most."""
MOTIONS = [(1, NOWHERE), (3, NOWHERE), *((0, step) for step in range(len(DIRECTIONS)))]
WORKING_RATE, FEWEST_MOTIONS = 0.15, 2
"""An action has a motion if that explains this share of its steps. A body has at least so many motions."""
NEARLY_ALWAYS = 0.95
MOST_TRIED, MOST_STEPS = 3, 2048
"""So many symbols of a board are tried as the agent, each on so many steps."""
GRID_AGENT = [GRID_STATES * OBJECT_TO_IDX["agent"] + heading for heading in range(4)]


@dataclass
class Body:
    board: int
    """Its index among the parts of the observation."""
    layers: list[int] = field(default_factory=list)
    """For a board of flags: its planes, from the bottom up. A cell's tile is 1 + its top plane, or 0."""
    symbols: list[int] = field(default_factory=list)
    """The tiles that show the agent. With none, the board is a view that follows the agent."""
    motions: list[list[int]] = field(default_factory=list)
    """Each action's usual motion."""

    @cached_property
    def motion_table(self) -> np.ndarray:
        return np.array(self.motions)

    @cached_property
    def turns(self) -> bool:
        """The view turns with the agent, which therefore always faces up in it."""
        return any(turns for turns, _ in self.motions)

    def tiles(self, part: Part, states: Arrays) -> np.ndarray:
        """The board, as [states, rows, columns]."""
        if self.layers:
            planes = part.planes(states["vector"][:, part.entries])
            tiles = np.zeros(planes.shape[:-1], np.int16)
            for layer in self.layers:
                tiles[planes[..., layer] > 0] = 1 + layer
            return tiles
        values = part.values(states).reshape(-1, *part.shape)
        tiles = np.where(np.isnan(values), UNSEEN, values % NO_TILE).astype(np.int16)
        return tiles.transpose(0, 2, 1) if part.form == "grid" else tiles

    def views(self, factors: Factors, states: Arrays) -> np.ndarray:
        """Squares with the agent in the middle. Where the agent is not shown, nothing is seen."""
        part = factors.parts[self.board]
        tiles = self.tiles(part, states)
        count, rows, columns = tiles.shape
        if not self.symbols:
            own = rows - 1 if part.form == "grid" else rows // 2, columns // 2
            return _squares(tiles, np.full((count, 2), own).T, min(max(own), FARTHEST), UNSEEN)
        is_agent = (tiles.reshape(count, -1, 1) == self.symbols).any(2)
        radius = min(max(rows, columns), FARTHEST)
        views = _squares(tiles, np.divmod(is_agent.argmax(1), columns), radius, OUTSIDE)
        views[~is_agent.any(1)] = UNSEEN
        if part.form == "grid":  # A whole level of MiniGrid is turned as the agent's own view would be.
            headings = views[:, radius, radius] % GRID_STATES
            for heading in range(3):
                views[headings == heading] = np.rot90(views[headings == heading], heading + 1, (1, 2))
        return views


def _squares(tiles: np.ndarray, cells: Any, radius: int, beyond: int) -> np.ndarray:
    (count, rows, columns), (row, column) = tiles.shape, cells
    padded = np.full((count, rows + 2 * radius, columns + 2 * radius), beyond, np.int16)
    padded[:, radius:-radius, radius:-radius] = tiles
    span = np.arange(2 * radius + 1)
    return padded[
        np.arange(count)[:, None, None], (row[:, None] + span)[..., None], column[:, None, None] + span
    ]


def find_body(
    factors: Factors, before: Arrays, after: Arrays, action: np.ndarray, actions: int
) -> Body | None:
    """The first way of reading a board in which actions move the agent. Boards with more tiles come first."""
    before, after = ({key: rows[:MOST_STEPS] for key, rows in side.items()} for side in (before, after))
    boards = [Body(index, _layers(part, before)) for index, part in enumerate(factors.parts) if part.is_board]
    boards.sort(key=lambda body: -len(np.unique(body.tiles(factors.parts[body.board], before))))
    for board in boards:
        for symbols in _possible_agents(board, factors.parts[board.board], before, after):
            body = replace(board, symbols=symbols)
            views = [body.views(factors, side) for side in (before, after)]
            body.motions = [
                _motion(*(side[action[:MOST_STEPS] == each] for side in views)) for each in range(actions)
            ]
            if len({tuple(motion) for motion in body.motions} - {(0, NOWHERE)}) >= FEWEST_MOTIONS:
                return body
    return None


def _layers(part: Part, states: Arrays) -> list[int]:
    """A plane that always has one cell may be the agent's, and lies on top. Under it come the rarest."""
    if part.form != "planes" or (planes := part.planes(states["vector"][:, part.entries])).max() > 1:
        return []
    cells = planes.sum((1, 2))
    return np.lexsort((-cells.mean(0), (cells == 1).mean(0) > NEARLY_ALWAYS)).tolist()


def _possible_agents(body: Body, part: Part, before: Arrays, after: Arrays) -> Iterator[list[int]]:
    """Sets of symbols of which the board always shows just one, and then the empty set."""
    old, new = (body.tiles(part, side).reshape(-1, np.prod(part.shape)) for side in (before, after))
    if part.form == "grid":
        yield GRID_AGENT if np.isin(old, GRID_AGENT).any() else []
        return
    counts = {symbol: (old == symbol).sum(1) for symbol in np.unique(old).tolist()}
    single = [symbol for symbol in counts if counts[symbol].max() == 1]
    moves = {symbol: np.count_nonzero((old == symbol) & (new != symbol)) for symbol in single}
    moving = sorted((symbol for symbol in single if moves[symbol]), key=lambda symbol: -moves[symbol])
    for first in moving[:MOST_TRIED]:
        symbols, shown = [first], counts[first]
        for other in moving:
            if not (shown * counts[other]).any():
                symbols, shown = [*symbols, other], shown + counts[other]
        stays_in_the_middle = np.isin(old[:, old.shape[1] // 2], symbols).mean() > NEARLY_ALWAYS
        if shown.mean() > NEARLY_ALWAYS and not stays_in_the_middle:
            yield symbols
    if all(side % 2 for side in part.shape):
        yield []


def _motion(before: np.ndarray, after: np.ndarray) -> list[int]:
    """The motion of the action that these steps took."""
    gains = np.array([gains_of(before, after, *motion) for motion in MOTIONS])
    best = int(gains.clip(min=0).sum(1).argmax())
    works = np.count_nonzero(gains[best] > 1) > WORKING_RATE * len(before)
    return list(MOTIONS[best]) if works else [0, NOWHERE]
