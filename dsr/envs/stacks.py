"""Parts of an observation that hold the last few frames, as `FrameStackObservation` makes them."""

import math
from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel

MOST_FRAMES = 32


class Stack(BaseModel):
    """Where time runs in an array. Flattened, the array is [rest, `frames`, `stride`]."""

    frames: int
    stride: int
    is_newest_last: bool
    shape: tuple[int, ...]
    """That of one frame."""

    def split(self, array: np.ndarray) -> np.ndarray:
        """Its frames, oldest first: [frames, *shape]."""
        frames = array.reshape(-1, self.frames, self.stride).swapaxes(0, 1).reshape(-1, *self.shape)
        return frames if self.is_newest_last else frames[::-1]

    def join(self, frames: np.ndarray) -> np.ndarray:
        """The reverse of `split`, flattened."""
        ordered = frames if self.is_newest_last else frames[::-1]
        return ordered.reshape(self.frames, -1, self.stride).swapaxes(0, 1).ravel()


def stacks_that_fit(examples: list[np.ndarray], goes_on: list[bool]) -> list[Stack]:
    """Each way in which a part could be a stack. `goes_on` is false for an episode's first example.

    In a stack, every step moves each frame one place back, and an episode begins with copies of one frame or
    with blank ones. A part that never changes fits many ways.
    """
    return [stack for stack in _candidates(examples[0].shape) if _fits(stack, examples, goes_on)]


def _candidates(shape: tuple[int, ...]) -> Iterator[Stack]:
    """Time has an axis of its own, or shares one with the channels or the entries of a frame."""
    for axis, side in enumerate(shape):
        inner = math.prod(shape[axis + 1 :])
        for frames in (count for count in range(min(side, MOST_FRAMES), 1, -1) if side % count == 0):
            rest = side // frames
            frame = (*shape[:axis], *([rest] if rest > 1 else []), *shape[axis + 1 :])
            for stride in dict.fromkeys((rest * inner, inner)):
                for is_newest_last in (True, False):
                    yield Stack(frames=frames, stride=stride, is_newest_last=is_newest_last, shape=frame)


def _fits(stack: Stack, examples: list[np.ndarray], goes_on: list[bool]) -> bool:
    earlier = stack.split(examples[0])
    for example, continues in zip(examples, goes_on, strict=True):
        frames = stack.split(example)
        if continues and not np.array_equal(frames[:-1], earlier[1:]):
            return False
        if not continues and not (frames[:-1] == frames[0]).all():
            return False
        if not continues and frames[0].any() and not np.array_equal(frames[0], frames[-1]):
            return False
        earlier = frames
    return True
