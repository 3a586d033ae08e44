"""The two axes of a map, over the level's picture where there is one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation

from dsr.analysis.level import Level, chosen_points, level_of, map_axes
from dsr.envs.coordinates import Axis, axes_of
from dsr.envs.grid.tiles import DOOR, GOAL, UNSEEN, WALL
from dsr.runs.run import SavedRun

BINS, MOST_WHOLE_CELLS = 30, 500
"""A continuous axis has this many cells.

An axis of whole numbers has a cell for each, up to the second limit.
"""
RING = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": "#0060d6", "linewidth": 1.8}


@dataclass
class Plane:
    run: SavedRun
    level: Level
    names: list[str]
    low: np.ndarray
    cell: np.ndarray
    shape: tuple[int, ...]
    is_whole: np.ndarray
    """For each axis: whether it counts in whole numbers, with a cell for each."""

    @classmethod
    def of(cls, run: SavedRun, seen: np.ndarray) -> "Plane":
        """The plane that covers the env's whole range, and all the positions that were `seen`."""
        level, points = level_of(run), chosen_points(run, seen)
        every = [*axes_of(run.snapshot.spec), Axis("", 0, 0, True)]
        axes = [every[index] for index in map_axes(run)]
        sides = np.empty((2, 0))
        if picture := level.picture:
            sides = np.reshape(picture.extent, (2, 2))[:: -1 if picture.is_swapped else 1]
        low, cell, shape, is_whole = zip(*map(_binned, axes, points.T, sides), strict=True)
        return cls(run, level, _names(run, axes), np.array(low), np.array(cell), shape, np.array(is_whole))

    def cells(self, positions: np.ndarray) -> np.ndarray:
        cells = (chosen_points(self.run, positions) - self.low) // self.cell
        return cells.astype(int).clip(0, np.subtract(self.shape, 1))

    @property
    def extent(self) -> np.ndarray:
        """The lowest and highest x, and then y."""
        return np.stack([self.low, self.low + self.cell * self.shape], 1).ravel()

    @property
    def _order(self) -> list[int]:
        """The axis that is drawn across, and the one that is drawn upwards."""
        return [1, 0] if self.level.picture and self.level.picture.is_swapped else [0, 1]

    def drawn(self, positions: np.ndarray) -> np.ndarray:
        return chosen_points(self.run, positions)[:, self._order]

    def spread(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The x and y to draw. Whole numbers are jittered, or they would hide one another."""
        points = self.drawn(positions)
        noise = np.random.default_rng(int(abs(points.sum()))).uniform(-0.3, 0.3, points.shape)
        x, y = (points + noise * self.is_whole[self._order]).T
        return x, y

    def paint(self, axes: Axes, values: np.ndarray, **style: Any) -> Any:
        """Draw `values` [x, y] over the level's picture."""
        extent: Any = tuple(self.extent.reshape(2, 2)[self._order].ravel())
        rows = values if self._order[0] else values.swapaxes(0, 1)
        usual: dict[str, Any] = {
            "alpha": 0.55 if self.level.picture else None,
            "zorder": 1,
            "interpolation": "nearest",
        }
        usual["label"] = "cells" if values.ndim == 2 else "level"
        return axes.imshow(rows, origin="lower", extent=extent, **usual | style)

    def number(self, axes: Axes, point: np.ndarray, number: int, earlier: int = 0) -> None:
        """Draw a number at a point from `drawn`.

        It is moved down below any `earlier` numbers at that point.
        """
        style: dict[str, Any] = {"ha": "center", "va": "center", "size": 9, "bbox": RING}
        style["transform"] = axes.transData + ScaledTranslation(
            0, -0.18 * earlier, axes.figure.dpi_scale_trans
        )
        style["zorder"] = 20 - number / 1e4  # The best lies on top.
        axes.text(point[0], point[1], str(number), **style)

    def frame(self, axes: Axes) -> None:
        """Draw the level, and set the limits and labels. Call it after everything else is drawn."""
        limits, picture = self.extent.reshape(2, 2)[self._order], self.level.picture
        aspect: Any = "auto"
        if self.level.tiles is not None:
            limits, aspect = self._draw_tiles(axes, self.level.tiles), "equal"
        elif picture:
            axes.imshow(picture.image, extent=picture.extent, zorder=0)
            sides = np.reshape(picture.extent, (2, 2))
            limits = np.sort(np.concatenate([limits, sides], 1))[:, [0, -1]]
            limits = np.where(sides[:, :1] < sides[:, 1:], limits, limits[:, ::-1])
            aspect = abs(picture.down.slope / picture.across.slope)
        axes.set(xlim=limits[0], ylim=limits[1], aspect=aspect)
        for axis, index in zip((axes.xaxis, axes.yaxis), self._order, strict=True):
            axis.set_major_locator(MaxNLocator(5, integer=bool(self.is_whole[index]), min_n_ticks=1))
            axis.set_label_text(self.names[index], parse_math=False)

    def _draw_tiles(self, axes: Axes, tiles: np.ndarray) -> np.ndarray:
        """Returns the limits of the level."""
        colours = np.zeros((*self.shape, 4))
        colours[tiles == WALL] = (0.55, 0.57, 0.6, 1)
        colours[tiles == GOAL] = (0.2, 0.75, 0.3, 1)
        self.paint(axes, colours)
        x, y = np.nonzero(tiles >= DOOR)
        axes.scatter(x, y, marker="s", s=30, color="none", edgecolors="#00a6d6", zorder=3, label="door")
        x, y = np.nonzero(tiles != UNSEEN)
        return np.array([[x.min() - 0.5, x.max() + 0.5], [y.max() + 0.5, y.min() - 0.5]])


def _binned(axis: Axis, seen: np.ndarray, pictured: np.ndarray) -> tuple[float, float, int, bool]:
    """An axis's lowest edge, its cells' size and number, and whether it is whole."""
    values = np.array([axis.low, axis.high, *seen], float)
    if (values % 1 == 0).all() and np.ptp(values) < MOST_WHOLE_CELLS:
        return values.min() - 0.5, 1.0, int(np.ptp(values)) + 1, True
    if not axis.is_stated:
        values = np.append(values, pictured)
    return values.min(), (np.ptp(values) or 1) / BINS, BINS, False


def _names(run: SavedRun, axes: list[Axis]) -> list[str]:
    figures = run.config.figures
    if "MountainCar" in getattr(run.config.env, "id", "") and not figures.axes:
        return figures.names or ["position", "velocity"]
    return figures.names or [axis.name for axis in axes]
