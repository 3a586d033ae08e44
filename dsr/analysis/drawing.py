"""What the figures of all methods share."""

import math
import textwrap
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from dsr.envs.observations import as_bytes

PANEL, MOST_PANELS = (4.8, 4), 128
"""A panel's size in inches, and the most panels that one figure has."""
MOST_LINES = 3


def cell_means(cells: np.ndarray, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The mean value in each cell, and NaN in those never visited."""
    flat, size = np.ravel_multi_index(tuple(cells.T), shape), math.prod(shape)
    with np.errstate(invalid="ignore"):
        return (np.bincount(flat, values, size) / np.bincount(flat, minlength=size)).reshape(shape)


def colour(index: Any) -> Any:
    tables = [matplotlib.colormaps[name](np.arange(20)) for name in ("tab20", "tab20b")]
    palette = np.concatenate([tables[0][::2], tables[0][1::2], tables[1]])
    return palette[np.asarray(index) % len(palette)]


def wrapped_name(id: object, name: str, width: int) -> str:
    """A subgoal's label in at most `MOST_LINES` lines. The report's table has the whole name."""
    return textwrap.fill(f"{id}. {name}", width, max_lines=MOST_LINES, placeholder=" …")


def one_panel(title: str) -> tuple[Figure, Axes]:
    figure = Figure(PANEL, layout="constrained")
    return figure, figure.add_subplot(title=title)


def grid_of_panels(title: str, count: int, side: float, most_columns: int = 8) -> tuple[Figure, list[Axes]]:
    columns = min(count, most_columns)
    rows = math.ceil(count / columns)
    figure = Figure((max(columns * side, 4), rows * (side + 0.2) + 0.4), layout="constrained")
    figure.suptitle(title)
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def as_image(frame: Any, side: int = 320) -> Image.Image:
    """A rendered frame as an image. Floats are taken to run from 0 to 1, unless some reach 2."""
    frame = np.asarray(frame)
    is_unit = frame.dtype == bool or (frame.dtype.kind == "f" and frame.max() < 2)
    frame = as_bytes(frame, 0, 1 if is_unit else 255)
    image = Image.fromarray(frame[..., 0] if frame.shape[2:] == (1,) else frame)
    image.thumbnail((side, side))
    return image
