"""What each part of an observation space is: tile codes, an image, numbers or classes."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from minigrid.core.mission import MissionSpace

from dsr.envs.grid.tiles import are_tile_codes
from dsr.envs.observations import leaf_of
from dsr.envs.spec import Field
from dsr.errors import DsrError

WIDEST_VECTOR = 100_000
SMALLEST_IMAGE, SMALLEST_SIDE = 1024, 16
"""Entries and sides from which an array counts as an image, whatever its type."""
LARGEST_CODE = 31


def describe(space: spaces.Space, minigrid_examples: list[Any]) -> list[Field]:
    """The leaves of an observation space. Text, such as MiniGrid's mission, is left out."""
    fields = [_field(leaf, path, minigrid_examples) for path, leaf in _leaves(space, [])]
    if (width := sum(field.vector_width for field in fields)) > WIDEST_VECTOR:
        raise DsrError(
            f"This env's observation has {width:,} entries, and the limit is {WIDEST_VECTOR:,}. "
            "Shrink it, or if it is an image, give its Box one finite low and high."
        )
    return fields


def _leaves(space: spaces.Space, path: list[str | int]) -> Iterator[tuple[list[str | int], spaces.Space]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        children: Any = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, child in children:
            yield from _leaves(child, [*path, key])
    elif not isinstance(space, MissionSpace | spaces.Text):
        yield path, space


def _field(space: spaces.Space, path: list[str | int], minigrid_examples: list[Any]) -> Field:
    if isinstance(space, spaces.Discrete):
        return Field(path=path, kind="discrete", shape=(), classes=[int(space.n)], first=[int(space.start)])
    if isinstance(space, spaces.MultiDiscrete):
        classes, first = space.nvec.ravel().tolist(), space.start.ravel().tolist()
        return Field(path=path, kind="discrete", shape=space.shape, classes=classes, first=first)
    if not isinstance(space, spaces.Box | spaces.MultiBinary):
        raise DsrError(
            f"dsr cannot read {space} observations. Wrap the env to give arrays, integers or dicts."
        )
    numbers = Field(path=path, kind="box", shape=space.shape)
    if isinstance(space, spaces.MultiBinary):
        return numbers
    if minigrid_examples and space.dtype == np.uint8:
        values = np.stack([leaf_of(example, numbers) for example in minigrid_examples])
        if len(space.shape) == 3 and are_tile_codes(values):
            return Field(path=path, kind="grid", shape=space.shape)
        if values.max() <= LARGEST_CODE:
            return numbers
    if levels := _image_levels(space):
        return Field(path=path, kind="image", shape=space.shape, levels=levels)
    return numbers


def _image_levels(space: spaces.Box) -> tuple[float, float] | None:
    """The values of black and white, if the space holds images or a stack of them."""
    if len(space.shape) not in (2, 3, 4):
        return None
    if len(space.shape) < 4 and space.dtype == np.uint8 and space.high.max() == 255:
        return 0, 255
    low, high = float(space.low.min()), float(space.high.max())
    uniform = (space.low == low).all() and (space.high == high).all() and 0 < high - low < 1e6
    large = math.prod(space.shape) >= SMALLEST_IMAGE and sorted(space.shape)[-2] >= SMALLEST_SIDE
    return (low, high) if uniform and large else None
