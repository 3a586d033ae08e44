"""Aligning a map with the env's own picture, by fitting the pixels that change to the agent's position."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import stats

LEAST_CHANGE = 24
"""A pixel counts as changed if a channel differs by more than this, out of 255."""
FEWEST_MOVES, LEAST_TRAVEL, LARGEST_MISS = 20, 0.05, 0.05
"""A fit needs this many moves, which must span this share of the picture.

Three quarters of them must lie within the last share of that span from the fitted line. Chosen on the point
mazes and Mountain Car.
"""


class Line(NamedTuple):
    """Maps a coordinate to a pixel."""

    slope: float
    intercept: float

    def ends(self, pixels: int) -> tuple[float, float]:
        return (-0.5 - self.intercept) / self.slope, (pixels - 0.5 - self.intercept) / self.slope


@dataclass
class Picture:
    image: np.ndarray
    across: Line
    down: Line
    is_swapped: bool = False
    """The first axis runs down the picture, as a row number does."""
    reach: float = 0
    """The radius of the agent in the picture, in pixels."""

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """Left, right, bottom and top."""
        top, bottom = self.down.ends(self.image.shape[0])
        return (*self.across.ends(self.image.shape[1]), bottom, top)

    def covered(self, point: np.ndarray) -> np.ndarray:
        """The pixels that an agent there may have changed."""
        x, y = point[::-1] if self.is_swapped else point
        rows, columns = np.indices(self.image.shape[:2])
        across = columns - self.across.slope * x - self.across.intercept
        down = rows - self.down.slope * y - self.down.intercept
        return np.hypot(across, down) <= self.reach


def changed(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.abs(a.astype(np.int16) - b).max(-1) > LEAST_CHANGE


def aligned(frames: list[np.ndarray], points: np.ndarray, goes_on: list[bool]) -> Picture | None:
    """`points` has each frame's two coordinates. Returns `None` if the picture does not show those axes."""
    middles, centres, sizes = [], [], []
    for step in np.flatnonzero(goes_on):
        pixels = np.argwhere(changed(frames[step], frames[step + 1]))[:, ::-1]
        if len(pixels) and (points[step] != points[step + 1]).any():
            middles.append(points[step : step + 2].mean(0))
            centres.append((pixels.min(0) + pixels.max(0)) / 2)
            sizes.append(np.ptp(pixels, axis=0).max() + 1)
    if len(middles) < FEWEST_MOVES:
        return None
    height, width = frames[0].shape[:2]
    (first, second), (columns, rows) = np.transpose(middles), np.transpose(centres)
    for is_swapped, x, y in ((False, first, second), (True, second, first)):
        if (across := _fitted(x, columns, width)) and (down := _fitted(y, rows, height)):
            picture = Picture(frames[0], across, down, is_swapped, float(np.median(sizes)) + 1)
            return replace(picture, image=_background(picture, frames, points))
    return None


def _fitted(values: np.ndarray, pixels: np.ndarray, side: int) -> Line | None:
    """A Theil-Sen fit, which ignores the few steps on which something else changes too, such as a key."""
    if not np.ptp(values):
        return None
    slope, intercept, *_ = stats.theilslopes(pixels, values, method="joint")
    travel = abs(slope) * np.ptp(values)
    miss = np.quantile(np.abs(slope * values + intercept - pixels), 0.75)
    return Line(slope, intercept) if travel > LEAST_TRAVEL * side and miss < LARGEST_MISS * travel else None


def _background(picture: Picture, frames: list[np.ndarray], points: np.ndarray) -> np.ndarray:
    """The first frame, with the agent painted out using the frame in which it is farthest away."""
    farthest = np.linalg.norm((points - points[0]) / np.ptp(points, axis=0), axis=1).argmax()
    hidden = picture.covered(points[0]) & ~picture.covered(points[farthest])
    return np.where(hidden[..., None], frames[farthest], frames[0])
