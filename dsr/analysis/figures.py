"""Pictures of what a run found."""

import math
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dsr.analysis.plane import Plane

Paths = list[tuple[int, np.ndarray]]
PATHS_FOR_AN_OPTION = 12
PANEL, MOST_PANELS = (4.8, 4), 128


def cell_means(cells: np.ndarray, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The mean value in each cell, and NaN in those never visited."""
    flat, size = np.ravel_multi_index(tuple(cells.T), shape), math.prod(shape)
    with np.errstate(invalid="ignore"):
        return (np.bincount(flat, values, size) / np.bincount(flat, minlength=size)).reshape(shape)


def colour(index: Any) -> Any:
    tables = [matplotlib.colormaps[name](np.arange(20)) for name in ("tab20", "tab20b")]
    palette = np.concatenate([tables[0][::2], tables[0][1::2], tables[1]])
    return palette[np.asarray(index) % len(palette)]


def _panel(title: str) -> tuple[Figure, Axes]:
    figure = Figure(PANEL, layout="constrained")
    return figure, figure.add_subplot(title=title)


def _sheet(title: str, count: int, side: float, most_columns: int = 8) -> tuple[Figure, list[Axes]]:
    columns = min(count, most_columns)
    rows = math.ceil(count / columns)
    figure = Figure((max(columns * side, 4), rows * (side + 0.2) + 0.4), layout="constrained")
    figure.suptitle(title)
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def decision_states(
    plane: Plane, information: np.ndarray, estimate: str, mark: Callable[[Axes], None]
) -> Figure:
    figure, axes = _panel("Decision states")
    reference = "N(0, I)" if estimate == "prior" else "the mixture over options"
    figure.colorbar(
        plane.paint(axes, information, cmap="magma"), label=f"KL to {reference}, nats", shrink=0.8
    )
    mark(axes)
    plane.frame(axes)
    return figure


def option_paths(plane: Plane, paths: Paths, options: int) -> Figure:
    options = min(options, MOST_PANELS)
    figure, panels = _sheet("Each option's paths and end states", options, 1.5, 8 if options > 12 else 4)
    for option, axes in enumerate(panels):
        for path in [path for owner, path in paths if owner == option][:PATHS_FOR_AN_OPTION]:
            x, y = plane.spread(path)
            axes.plot(x, y, color=colour(option), linewidth=0.7, alpha=0.6, zorder=2)
            axes.scatter(x[-1], y[-1], color="black", s=6, zorder=4)
        plane.frame(axes)
        axes.tick_params(labelsize=7)
        axes.label_outer()
        axes.set_title(str(option), fontsize=9)
    return figure


def option_ends(plane: Plane, paths: Paths, options: int) -> Figure:
    figure, axes = _panel(f"Where each of {options} options ends")
    ends = plane.spread(np.stack([path[-1] for _, path in paths]))
    axes.scatter(*ends, color=colour([option for option, _ in paths]), s=9, linewidths=0, zorder=2)
    plane.frame(axes)
    return figure


def bounds(rows: list[dict[str, str]]) -> Figure:
    """The sandwich of DS-VIC, Lemma 2.1, over training."""
    figure, axes = _panel("Bounds on I(option; end state)")
    steps = [int(row["step"]) for row in rows]
    for name, label in (("information", "information (upper)"), ("empowerment", "empowerment (lower)")):
        axes.plot(steps, [float(row.get(name, "nan")) for row in rows], label=label)
    axes.plot(
        steps, [math.log(float(row["options"])) for row in rows], ":", color="grey", label="log(options)"
    )
    axes.set_yscale("symlog", linthresh=3, linscale=2)
    axes.set(
        xlabel="steps",
        ylabel="nats",
        yticks=[0, 1, 2, 3, 10, 100, 1000],
        yticklabels=[0, 1, 2, 3, 10, 100, 1000],
    )
    axes.legend(frameon=False)
    return figure


def distance_against_position(
    from_start: tuple[np.ndarray, np.ndarray], pairs: tuple[np.ndarray, np.ndarray]
) -> Figure:
    figure = Figure((2 * PANEL[0], PANEL[1]), layout="constrained")
    titles = ("From the episode's start", "Between random pairs")
    for axes, points, title in zip(figure.subplots(1, 2), (from_start, pairs), titles, strict=True):
        axes.scatter(*points, s=6, alpha=0.35, linewidths=0)
        axes.set(title=title, xlabel="true distance", ylabel="learnt distance")
    return figure


def gallery(frames: np.ndarray, visits: np.ndarray) -> Figure:
    which = f"The first {MOST_PANELS} of {len(frames)} subgoals" if len(frames) > MOST_PANELS else "Subgoals"
    frames = frames[:MOST_PANELS]
    figure, panels = _sheet(f"{which} in the order found, with inferred visits", len(frames), 1.6)
    for index, (axes, frame) in enumerate(zip(panels, frames, strict=True)):
        axes.imshow(frame.transpose(1, 2, 0) if len(frame) == 3 else frame[-1], cmap="gray")
        axes.set_title(f"{index}: n = {visits[index]:.0f}", fontsize=9)
        axes.axis("off")
    return figure
