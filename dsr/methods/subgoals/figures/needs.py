"""The graph of which subgoal comes before which, read from left to right."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from dsr.analysis.drawing import wrapped_name
from dsr.analysis.subgoal import Found
from dsr.methods.subgoals.figures.pictures import Sides

SIDE, HEADING, GAP, TITLE = 1.15, 0.55, 0.75, 0.5
"""In inches: a picture's side, the name above it, the gap between columns, and the figure's title."""
LONGEST_LINE = 32
"""The letters that fit above a pair of pictures."""
MOST_IN_A_ROW = 4
"""The subgoals that need none and that none needs stand under the graph, in rows of at least this many."""


def direct_needs(needs: dict[int, list[int]]) -> dict[int, list[int]]:
    """Leave out a need that follows from another: a pickaxe needs wood only by way of the table."""
    return {
        id: [need for need in own if need in needs and not any(need in needs.get(other, ()) for other in own)]
        for id, own in needs.items()
    }


def layout(needs: dict[int, list[int]]) -> dict[int, tuple[int, int]]:
    """Each subgoal's column and row. It stands to the right of all that it needs, and near their rows."""
    needed = {need for own in needs.values() for need in own}
    alone = [id for id, own in needs.items() if not own and id not in needed]
    waiting, places, column = [id for id in needs if id not in alone], dict[int, tuple[int, int]](), 0
    while waiting:
        ready = [id for id in waiting if all(need in places for need in needs[id])] or waiting
        wanted = {
            id: round(np.mean([places[need][1] for need in needs[id] if need in places] or [0]))
            for id in ready
        }
        row = -1
        for id in sorted(ready, key=wanted.__getitem__):
            row = max(row + 1, wanted[id])
            places[id] = column, row
        waiting, column = [id for id in waiting if id not in places], column + 1
    first_row, width = 1 + max((row for _, row in places.values()), default=-1), max(column, MOST_IN_A_ROW)
    return places | {id: (index % width, first_row + index // width) for index, id in enumerate(alone)}


def needs_graph(subgoals: list[Found], sides: list[Sides]) -> Figure:
    ids = [each.number(rank) for rank, each in enumerate(subgoals)]
    needs = direct_needs({id: each.needs for id, each in zip(ids, subgoals, strict=True)})
    places, cell = layout(needs), np.array([2 * SIDE + GAP, SIDE + HEADING + 0.1])
    size = np.maximum(cell * (1 + np.max(list(places.values()), axis=0)) + [0, TITLE], [6, 0])
    figure = Figure(tuple(size))
    figure.suptitle("What comes before what. Each pair shows before and after.", y=1 - 0.12 / size[1])
    corners = {
        id: np.array([GAP / 2 + x * cell[0], size[1] - TITLE - (y + 1) * cell[1] + 0.1])
        for id, (x, y) in places.items()
    }
    for id, subgoal, pair in zip(ids, subgoals, sides, strict=True):
        lefts = [corners[id] + [offset, 0] for offset in (0, SIDE)]
        pair.show([figure.add_axes((*left / size, *0.98 * SIDE / size)) for left in lefts])  # type: ignore[call-overload]
        heading, middle = (
            wrapped_name(id, subgoal.name, LONGEST_LINE),
            (corners[id] + [SIDE, SIDE + 0.03]) / size,
        )
        figure.text(middle[0], middle[1], heading, ha="center", va="bottom", fontsize=9, parse_math=False)
        for need in needs[id]:
            tail, head = (corners[need] + [2 * SIDE, SIDE / 2]) / size, (corners[id] + [0, SIDE / 2]) / size
            arrow = FancyArrowPatch(
                tuple(tail), tuple(head), arrowstyle="-|>", mutation_scale=14, color="#555"
            )
            figure.add_artist(arrow).set_zorder(-1)
    return figure
