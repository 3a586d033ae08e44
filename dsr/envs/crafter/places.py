"""`position` and `cell` for a whole batch, equal to what `observations.privileged` gives for each row."""

import cv2
import numpy as np

from dsr.compiled import compiled
from dsr.envs.observations import THUMBNAIL

PRIME_1, PRIME_2, PRIME_5 = map(np.uint64, (11400714785074694791, 14029467366897019727, 2870177450012600261))


@compiled
def _brightness(frame: np.ndarray) -> np.ndarray:
    means = np.empty(frame.shape[1:])
    for y in range(frame.shape[1]):
        for x in range(frame.shape[2]):
            means[y, x] = (float(frame[0, y, x]) + float(frame[1, y, x]) + float(frame[2, y, x])) / 3
    return means


def thumbnails_of(frames: np.ndarray) -> np.ndarray:
    small = [cv2.resize(_brightness(frame), THUMBNAIL, interpolation=cv2.INTER_AREA) for frame in frames]
    return np.array(small, np.float32).reshape(len(frames), -1)


@compiled
def cells_of(positions: np.ndarray, low: np.ndarray, cell_size: np.ndarray) -> np.ndarray:
    """Python's hash of a tuple (xxHash) of the doubled indices of each position's cell."""
    cells, axes = np.empty(len(positions), np.int64), len(low)
    for row in range(len(positions)):
        mixed = PRIME_5
        for axis in range(axes):
            index = np.floor((positions[row, axis] - low[axis]) / cell_size[axis])
            mixed += np.uint64(np.int64(2 * index)) * PRIME_2
            mixed = (mixed << np.uint64(31)) | (mixed >> np.uint64(33))
            mixed *= PRIME_1
        cells[row] = mixed + (np.uint64(axes) ^ PRIME_5 ^ np.uint64(3527539))
    return cells
