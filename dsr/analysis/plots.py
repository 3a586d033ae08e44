"""Each plot of a report as a file for a paper, with its numbers as CSV."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

from dsr.analysis.curves import curve_figure, curve_rows
from dsr.analysis.evaluation import evaluate
from dsr.analysis.records import Record
from dsr.analysis.run import load_finished
from dsr.analysis.scores import score_rows, score_tables
from dsr.analysis.sections import sections_of
from dsr.errors import DsrError, DsrWarning
from dsr.files import atomic_writer, write_text

Rows = list[tuple[Any, ...]]
EMBEDDED_TEXT: Any = {"pdf.fonttype": 42, "svg.fonttype": "none"}
"""Publishers refuse the usual Type 3 fonts, and text should stay text."""
MOST_GAMES = 4
"""For an env that shows images, figures are drawn from at most this many episodes."""


def write_plots(records: list[Record], folder: Path, kind: str, trust: bool) -> int:
    """Returns the number of plots. A group's maps and pictures are those of its first run, drawn again."""
    folder.mkdir(parents=True, exist_ok=True)
    plots = 0
    for section in sections_of(records, trust):
        stage = _file_name(section.stage)
        _write_rows(score_rows(score_tables(section.groups)), folder / f"{stage}-scores.csv")
        for name, curves in section.curves.items():
            figure = curve_figure({name: curves}, list(section.groups))
            _write(figure, curve_rows(curves), folder / f"{stage}-{name}.{kind}")
            plots += 1
        for index, (label, members) in enumerate(section.groups.items(), 1):
            owner = f"{stage}-{index}-{_file_name(label)}" if len(section.groups) > 1 else stage
            for name, draw in _figures(members, trust).items():
                _write(figure := draw(), numbers_in(figure), folder / f"{owner}-{name}.{kind}")
                plots += 1
    return plots


def _file_name(text: str) -> str:
    return re.sub(r"[^\w+]+", "-", text).strip("-")[:80]


def _figures(records: list[Record], trust: bool) -> dict[str, Callable[[], Figure]]:
    if (record := next((each for each in records if each.summary), None)) is None:
        return {}
    try:
        run = load_finished(record.folder, trust)
        has_frames = "pixels" in run.snapshot.spec.shapes
        episodes = min(run.config.eval_episodes, MOST_GAMES) if has_frames else run.config.eval_episodes
        return evaluate(run, episodes).figures | run.findings.figures()
    except DsrError as error:
        warnings.warn(f"The maps of {record.folder} are left out. {error}", DsrWarning, stacklevel=1)
        return {}


def _write(figure: Figure, rows: Rows, path: Path) -> None:
    with matplotlib.rc_context(EMBEDDED_TEXT), atomic_writer(path) as file:
        figure.savefig(file, format=path.suffix[1:], dpi=200)
    if len(rows) > 1:
        _write_rows(rows, path.with_suffix(".csv"))


def _write_rows(rows: Rows, path: Path) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    write_text(path, text.getvalue())


def _cell(value: Any) -> Any:
    """What is unknown is left empty. An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        is_numbers = re.fullmatch(r"(-?\d[\d.]*(e[+-]\d+)? ?)+", value)
        # A leading space does the same for a list of numbers, and programs can still split it.
        return f"'{value}" if not is_numbers else f" {value}" if " " in value else value
    return value if value == value else ""


def numbers_in(figure: Figure) -> Rows:
    """The lines, points, cells and subgoal numbers of a figure, as rows for its CSV."""
    rows: Rows = [("panel", "series", "x", "y", "value")]
    for index, axes in enumerate(each for each in figure.axes if each.get_label() != "<colorbar>"):
        rows += [(axes.get_title() or index, *row) for row in _plotted(axes)]
    return rows


def _plotted(axes: Axes) -> Iterator[tuple[Any, ...]]:
    def named(artist: Any, usual: str) -> str:
        return usual if artist.get_label().startswith("_") else artist.get_label()

    for index, line in enumerate(axes.lines):
        yield from ((named(line, f"line {index}"), x, y, "") for x, y in np.asarray(line.get_xydata()))
    for dots in axes.collections:
        if isinstance(dots, PathCollection):
            points, values = np.asarray(dots.get_offsets()), dots.get_array()
            for row, (x, y) in enumerate(points):
                yield named(dots, "points"), x, y, "" if values is None else values[row]
    for image in axes.images:
        if image.get_label() == "cells":
            cells: np.ndarray = np.ma.filled(np.ma.asarray(image.get_array(), float), np.nan)
            left, right, bottom, top = image.get_extent()
            for row, column in np.argwhere(np.isfinite(cells)):
                x = left + (column + 0.5) * (right - left) / cells.shape[1]
                y = bottom + (row + 0.5) * (top - bottom) / cells.shape[0]
                yield "cells", x, y, cells[row, column]
    for text in axes.texts:
        if text.get_text().isdecimal():
            yield "subgoal", *text.get_position(), text.get_text()
