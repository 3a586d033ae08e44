"""Where frames differ from other frames. Frames are bytes, shaped [frames, channels, y, x]."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dsr.compiled import compiled

SHADE, CONTRAST, SATURATION = 64.0, 16.0, 2.0
"""A patch's pixels are divided by the first number, and its differences by the second and clipped to the
third.
"""


class Patches(NamedTuple):
    """Square patches around the pixels that differ. Frames with fewer such pixels are padded."""

    values: Tensor
    """[frames, pixels, 2 * channels * side * side]: the frame, and what the other frame adds to it."""
    places: Tensor
    """[frames, pixels, 2]: y and x."""
    is_real: Tensor
    """[frames, pixels]."""


def as_array(frames: Tensor) -> np.ndarray:
    return frames.cpu().contiguous().numpy()


@compiled
def count_differences(frame: np.ndarray, other: np.ndarray) -> int:
    frame, other, count = frame.ravel(), other.ravel(), np.int32(0)
    for i in range(len(frame)):
        count = np.int32(count + (frame[i] != other[i]))
    return int(count)


@compiled
def _places(frames: np.ndarray, others: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    size, channels, height, width = frames.shape
    places, counts = np.zeros((size, most, 2), np.int64), np.zeros(size, np.int64)
    found = np.empty(height * width, np.int64)
    for i in range(size):
        differs = frames[i, 0].ravel() != others[i, 0].ravel()
        for channel in range(1, channels):
            differs |= frames[i, channel].ravel() != others[i, channel].ravel()
        count = 0
        for place in range(len(differs)):
            if differs[place]:
                found[count] = place
                count += 1
        counts[i] = min(count, most)
        for j in range(counts[i]):
            places[i, j] = divmod(found[j * count // counts[i]], width)
    return places, counts


@compiled
def _cut(
    frames: np.ndarray, others: np.ndarray, places: np.ndarray, counts: np.ndarray, out: np.ndarray
) -> None:
    """`out` is [frames, pixels, 2, channels, side, side], and stays zero beyond a frame's edge."""
    _, channels, height, width = frames.shape
    side = out.shape[-1]
    for i, count in enumerate(counts):
        for j in range(count):
            top, left = places[i, j, 0] - side // 2, places[i, j, 1] - side // 2
            for channel in range(channels):
                for y in range(max(top, 0), min(top + side, height)):
                    for x in range(max(left, 0), min(left + side, width)):
                        own = np.float32(frames[i, channel, y, x])
                        added = (np.float32(others[i, channel, y, x]) - own) / CONTRAST
                        out[i, j, 0, channel, y - top, x - left] = own / SHADE
                        out[i, j, 1, channel, y - top, x - left] = min(max(added, -SATURATION), SATURATION)


def differing_patches(frames: Tensor, others: Tensor, side: int, most: int) -> Patches:
    """Where a frame differs in more than `most` pixels, those are thinned out evenly."""
    pair = as_array(frames), as_array(others)
    places, counts = _places(*pair, most)
    longest = max(1, counts.max())
    values = torch.zeros(len(frames), longest, 2, frames.shape[1], side, side)
    _cut(*pair, places, counts, values.numpy())
    is_real = torch.arange(longest) < torch.from_numpy(counts).unsqueeze(1)
    parts = values.flatten(2), torch.from_numpy(places[:, :longest]), is_real
    return Patches(*(part.to(frames.device) for part in parts))
