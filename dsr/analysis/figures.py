"""Pictures of what a run found."""

import math
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dsr.envs.grid.tiles import DOOR, GOAL, UNSEEN, WALL
from dsr.runs.run import Run

Paths = list[tuple[int, np.ndarray]]
BINS, PATHS_FOR_AN_OPTION = 30, 12
PANEL, MOST_PANELS = (4.8, 4), 128


@dataclass
class Plane:
    """The first two coordinates of position, in cells, over the level if every episode has the same one."""

    low: np.ndarray
    cell: np.ndarray
    shape: tuple[int, ...]
    labels: tuple[str, str] | None
    """The axes' names; a grid has none."""
    level: np.ndarray | None

    @classmethod
    def of(cls, run: Run, seen: np.ndarray) -> "Plane":
        position = run.snapshot.spec.position
        assert position
        if position.source == "agent":
            shape = tuple(int(high) + 1 for high in position.high)
            return cls(np.full(2, -0.5), np.ones(2), shape, None, run.backend.level())
        low, span = _xy(seen).min(0), np.ptp(_xy(seen), axis=0)
        is_car = "MountainCar" in getattr(run.config.env, "id", "")
        labels = ("position", "velocity") if is_car else ("position[0]", "position[1]")
        return cls(low, np.where(span > 0, span, 1) / BINS, (BINS, BINS), labels, None)

    def cells(self, positions: np.ndarray) -> np.ndarray:
        return ((_xy(positions) - self.low) // self.cell).astype(int)

    @property
    def extent(self) -> np.ndarray:
        """The lowest and highest x, and then y."""
        return np.stack([self.low, self.low + self.cell * self.shape], 1).ravel()

    def paint(self, axes: Axes, values: np.ndarray, **style: Any) -> Any:
        left, right, bottom, top = self.extent
        aspect: Any = "auto" if self.labels else "equal"
        return axes.imshow(
            values.swapaxes(0, 1), origin="lower", extent=(left, right, bottom, top), aspect=aspect, **style
        )

    def frame(self, axes: Axes) -> None:
        colours = np.zeros((*self.shape, 4))
        if self.level is not None:
            colours[self.level == WALL] = (0.55, 0.57, 0.6, 1)
            colours[self.level == GOAL] = (0.2, 0.75, 0.3, 1)
            doors = np.nonzero(self.level >= DOOR)
            axes.scatter(
                doors[0],
                doors[1],
                marker="s",
                s=30,
                color="none",
                edgecolors="#00a6d6",
                zorder=3,
            )
        self.paint(axes, colours, zorder=1)
        if self.labels:
            axes.set(xlabel=self.labels[0], ylabel=self.labels[1])
            axes.locator_params(axis="x", nbins=5)
        else:
            x, y = np.nonzero(np.ones(self.shape) if self.level is None else self.level != UNSEEN)
            axes.set(
                xlim=(x.min() - 0.5, x.max() + 0.5), ylim=(y.max() + 0.5, y.min() - 0.5), xticks=[], yticks=[]
            )

    def spread(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The x and y to draw. On a grid they are jittered, or they would hide one another."""
        points = _xy(positions)
        noise = np.random.default_rng(int(abs(points.sum()))).uniform(-0.3, 0.3, points.shape)
        x, y = (points if self.labels else points + noise).T
        return x, y


def _xy(positions: np.ndarray) -> np.ndarray:
    return np.pad(positions[:, :2], ((0, 0), (0, max(0, 2 - positions.shape[1]))))


def _colour(index: Any) -> Any:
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


def decision_states(plane: Plane, information: np.ndarray, estimate: str) -> Figure:
    figure, axes = _panel("Decision states")
    reference = "N(0, I)" if estimate == "prior" else "the mixture over options"
    figure.colorbar(
        plane.paint(axes, information, cmap="magma"), label=f"KL to {reference}, nats", shrink=0.8
    )
    plane.frame(axes)
    return figure


def option_paths(plane: Plane, paths: Paths, options: int) -> Figure:
    options = min(options, MOST_PANELS)
    figure, panels = _sheet("Each option's paths and end states", options, 1.5, 8 if options > 12 else 4)
    for option, axes in enumerate(panels):
        for path in [path for owner, path in paths if owner == option][:PATHS_FOR_AN_OPTION]:
            x, y = plane.spread(path)
            axes.plot(x, y, color=_colour(option), linewidth=0.7, alpha=0.6)
            axes.scatter(x[-1], y[-1], color="black", s=6, zorder=4)
        plane.frame(axes)
        axes.set(xticks=[], yticks=[], xlabel="", ylabel="")
        axes.set_title(str(option), fontsize=9)
    return figure


def option_ends(plane: Plane, paths: Paths, options: int) -> Figure:
    figure, axes = _panel(f"Where each of {options} options ends")
    ends = plane.spread(np.stack([path[-1] for _, path in paths]))
    axes.scatter(*ends, color=_colour([option for option, _ in paths]), s=9, linewidths=0, zorder=2)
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
        axes.set(title=title, xlabel="true distance", ylabel="exploration-effort distance")
    return figure


def gallery(frames: np.ndarray, visits: np.ndarray) -> Figure:
    frames = frames[:MOST_PANELS]
    figure, panels = _sheet("Subgoals in the order found, with inferred visits", len(frames), 1.6)
    for index, (axes, frame) in enumerate(zip(panels, frames, strict=True)):
        axes.imshow(frame.transpose(1, 2, 0) if len(frame) == 3 else frame[-1], cmap="gray")
        axes.set_title(f"{index}: n = {visits[index]:.0f}", fontsize=9)
        axes.axis("off")
    return figure


def partition_map(
    plane: Plane, positions: np.ndarray, partition: np.ndarray, anchors: np.ndarray, visits: np.ndarray
) -> Figure:
    figure, axes = _panel("Partitions and their subgoals (size: visits)")
    axes.scatter(*plane.spread(positions), color=_colour(partition), s=8, linewidths=0, zorder=2)
    sizes = 40 + 120 * np.sqrt(visits / max(visits.max(), 1))
    axes.scatter(
        _xy(anchors)[:, 0],
        _xy(anchors)[:, 1],
        color=_colour(np.arange(len(anchors))),
        s=sizes,
        marker="*",
        edgecolors="black",
        linewidths=0.6,
        zorder=4,
    )
    plane.frame(axes)
    return figure
