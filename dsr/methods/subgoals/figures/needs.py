"""The tech tree: each subgoal with its conditions, below all that it needs."""

import textwrap
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

from dsr.analysis.subgoal import Found

WIDTH, LINE, PADDING, GAP_ACROSS, GAP_DOWN, TITLE = 1.72, 0.175, 0.07, 0.14, 0.38, 0.5
"""In inches: a box's width, a line of its text, its margin, the gaps between boxes, and the title."""
LONGEST_LINE, MOST_LINES = 22, 5
MOST_IN_A_ROW = 6
"""With more, the figure would be wider than a page, and its text would shrink."""


def direct_needs(needs: dict[int, list[int]]) -> dict[int, list[int]]:
    """Leave out a need that follows from another: a pickaxe needs wood only by way of the table."""

    def follows(need: int, other: int) -> bool:
        return need in needs.get(other, ()) and other not in needs[need]

    return {
        id: [need for need in own if need in needs and not any(follows(need, other) for other in own)]
        for id, own in needs.items()
    }


def layout(needs: dict[int, list[int]]) -> list[list[int]]:
    """Rows of subgoals. Each stands below all that it needs, and near them. Unconnected ones fill gaps."""
    needed = {need for own in needs.values() for need in own}
    alone = [id for id, own in needs.items() if not own and id not in needed]
    waiting, across, rows = [id for id in needs if id not in alone], dict[int, float](), []
    while waiting:
        ready = [id for id in waiting if all(need in across for need in needs[id])] or waiting
        row = sorted(
            ready[:MOST_IN_A_ROW], key=lambda id: np.mean([across.get(need, 0) for need in needs[id]] or 0)
        )
        across |= {id: index - len(row) / 2 for index, id in enumerate(row)}
        rows.append(row)
        waiting = [id for id in waiting if id not in across]
    for row in rows:  # They fill up the first rows.
        while alone and len(row) < min(MOST_IN_A_ROW, max(map(len, rows))):
            row.append(alone.pop(0))
    return rows + [alone[start : start + MOST_IN_A_ROW] for start in range(0, len(alone), MOST_IN_A_ROW)]


def _lines(text: str, most: int) -> list[str]:
    return textwrap.wrap(text, LONGEST_LINE, max_lines=most, placeholder=" …")


def _text_of(subgoal: Found) -> tuple[list[str], list[str]]:
    """Its heading, which leaves out the action, and its conditions."""
    _, _, change = subgoal.name.partition(": ")
    heading = _lines(f"{subgoal.id}. {change if subgoal.action is not None and change else subgoal.name}", 3)
    # A condition is broken over two lines only if it is too long for one.
    glued = [
        each.replace(" ", "\N{NO-BREAK SPACE}") if len(each) < LONGEST_LINE else each
        for each in subgoal.conditions
    ]
    return heading, _lines(", ".join(glued), MOST_LINES)


class _Box(NamedTuple):
    middle: float
    top: float
    height: float
    level: int


def _draw_box(axes: Axes, box: _Box, subgoal: Found) -> None:
    corner, shape = (box.middle - WIDTH / 2, box.top), "round,pad=0,rounding_size=0.06"
    colour = "#fbe3e0" if subgoal.ends_episode else "#e8f0fa"
    axes.add_patch(FancyBboxPatch(corner, WIDTH, box.height, shape, fc=colour, ec="#8a97ab"))
    heading, conditions = _text_of(subgoal)
    for number, line in enumerate(heading + conditions):
        weight = "bold" if number < len(heading) else "normal"
        y = box.top + PADDING + (number + 0.5) * LINE
        axes.text(box.middle, y, line, ha="center", va="center", fontsize=9, weight=weight, parse_math=False)


def _draw_arrow(axes: Axes, start: _Box, end: _Box) -> None:
    """One that skips a row is dashed, or it would seem to come from a box that it passes behind."""
    skips = end.level > start.level + 1
    arrow = FancyArrowPatch(
        (start.middle, start.top + start.height),
        (end.middle, end.top),
        arrowstyle="-|>",
        connectionstyle=f"arc3,rad={0.25 * skips}",
        linestyle="--" if skips else "-",
        color="#888" if skips else "#444",
        mutation_scale=12,
        shrinkA=0,
        shrinkB=0,
        zorder=0,
    )
    axes.add_patch(arrow)


def needs_graph(subgoals: list[Found]) -> Figure:
    by_id = {each.number(rank): each for rank, each in enumerate(subgoals)}
    needs = direct_needs({id: each.needs for id, each in sorted(by_id.items())})
    rows = layout(needs)
    width = max(max(map(len, rows)) * (WIDTH + GAP_ACROSS), 5) + GAP_ACROSS
    top, boxes = TITLE, {}
    for level, row in enumerate(rows):
        height = 2 * PADDING + LINE * max(sum(map(len, _text_of(by_id[id]))) for id in row)
        for index, id in enumerate(row):
            middle = width / 2 + (index - (len(row) - 1) / 2) * (WIDTH + GAP_ACROSS)
            boxes[id] = _Box(middle, top, height, level)
        top += height + GAP_DOWN

    figure = Figure((width, top))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(top, 0))
    axes.set_axis_off()
    axes.text(width / 2, TITLE / 2, "What needs what, with the conditions of each", ha="center", fontsize=12)
    for id, box in boxes.items():
        _draw_box(axes, box, by_id[id])
        for need in needs[id]:
            _draw_arrow(axes, boxes[need], box)
    return figure
