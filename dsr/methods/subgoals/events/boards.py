"""What play shows about a board or an image: whether it scrolls, and which symbols move about on it.

`old` and `new` are a board's factors [steps, cells] on either side of some steps.
"""

import numpy as np
from minigrid.core.constants import OBJECT_TO_IDX
from scipy.ndimage import uniform_filter

from dsr.envs.grid.tiles import COLOURS, LOCKED, PORTABLE_TYPES
from dsr.methods.subgoals.events.changes import MOVER
from dsr.methods.subgoals.events.factors import GRID_STATES, Part

RESTLESS_RATE = 0.1
"""A symbol moves about if it leaves its cell on this share of steps."""
SCROLLING_RATE, SURROUNDINGS = 0.03, 9
"""A pixel scrolls if a loud action changes it this much more often than the quiet ones do, or if that is so
for most of a square of this side around it."""


def gains_by_shifting(board: Part, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """For each step, how many fewer cells differ if the old board is shifted by one cell."""
    old, new = (side.reshape(len(side), *board.shape) for side in (old, new))
    gains = np.zeros(len(old), np.int64)
    for before, after in ((old, new), (old.transpose(0, 2, 1), new.transpose(0, 2, 1))):
        for here, there in ((slice(None, -1), slice(1, None)), (slice(1, None), slice(None, -1))):
            in_place = _differences(after[:, here], before[:, here])
            gains = np.maximum(gains, in_place - _differences(after[:, here], before[:, there]))
    return gains


def _differences(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (np.abs(first - second) > 0).sum((1, 2))


def aliases_of(old: np.ndarray, new: np.ndarray) -> dict[float, float]:
    """What to read in place of some of a still board's symbols.

    One that does not stay in a cell for long is a `MOVER`. One that covers most of the board, and only ever
    gives way, marks what has not been seen yet.
    """
    has_changed, aliases = np.abs(new - old) > 0, dict[float, float]()
    for symbol, leaves in zip(*np.unique(old[has_changed], return_counts=True), strict=True):
        cells, arrives = np.count_nonzero(old == symbol), np.count_nonzero(new[has_changed] == symbol)
        if leaves > RESTLESS_RATE * cells:
            aliases[symbol] = MOVER
        elif cells > old.size / 2 and 4 * arrives < leaves:
            aliases[symbol] = np.nan
    return aliases


def is_a_small_view(board: Part, old: np.ndarray, aliases: dict[float, float]) -> bool:
    """A small view shows too little for clear shifts, but hardly anything in it stays put."""
    if board.form == "grid":
        return not (old // GRID_STATES == OBJECT_TO_IDX["agent"]).any()  # Only a whole level shows the agent.
    movers = [symbol for symbol, alias in aliases.items() if alias == MOVER]
    return bool(np.isin(old, movers).sum() > np.isfinite(old).sum() / 2)


def scrolling_pixels(image: Part, extra_rate: np.ndarray) -> np.ndarray:
    """Plain ground changes little as it scrolls past, and the agent's own sprite hardly at all."""
    scrolls = (extra_rate > SCROLLING_RATE).reshape(image.shape)
    return (scrolls | (uniform_filter(scrolls.astype(float), SURROUNDINGS) > 0.5)).ravel()


def coloured_symbols(views: np.ndarray) -> list[int]:
    """The things to carry of which one MiniGrid view shows several colours, and with keys their doors.

    Where a level has only one key, its colour would only split one event into six.
    """
    symbols = []
    for name in PORTABLE_TYPES:
        is_it = views[..., 0] == OBJECT_TO_IDX[name]
        colours = sum(
            (is_it & (views[..., 1] == colour)).any((1, 2)).astype(int) for colour in range(COLOURS)
        )
        if np.max(colours) > 1:
            symbols.append(GRID_STATES * OBJECT_TO_IDX[name])
            symbols += [GRID_STATES * OBJECT_TO_IDX["door"] + LOCKED] * (name == "key")
    return symbols
