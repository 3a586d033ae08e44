"""What each part of an observation is: tile codes, an image, amounts, classes, ids or words.

A space often says too little, or something wrong, so the values that random play shows decide.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from minigrid.core.mission import MissionSpace

from dsr.envs.grid.tiles import are_tile_codes
from dsr.envs.observations import word_ids
from dsr.envs.spec import Field
from dsr.errors import DsrError, unknown

Path = list[str | int]
TEXT = MissionSpace | spaces.Text
WIDEST_VECTOR = 100_000
SMALLEST_IMAGE, SMALLEST_SIDE = 1024, 16
"""An array of any type can be an image if it has this many entries, and two sides this long."""
DARKEST_IMAGE = 31
"""Bytes that never exceed this are tile codes, not brightness."""
SMALLEST_BOARD, LARGEST_BOARD = 9, 8192
"""The cells of an array that can be a board of ids."""
MOST_IDS_ON_A_BOARD, MOST_IDS_IN_A_LIST = 256, 64
"""Integers with more different values than this are amounts, not ids."""
LARGEST_VOCABULARY = 1024
"""Rarer ids and words share a few spare codes."""
NEARLY_ALWAYS = 0.9
SHORTEST_TEXT = 16
"""A text is read up to this many words, or twice as many as the longest that was seen."""


@dataclass
class Part:
    """One leaf of an observation space."""

    path: Path
    space: Any
    examples: Sequence[Any] = ()

    @property
    def name(self) -> str:
        return ".".join(map(str, self.path)) or "observation"

    def is_among(self, names: Sequence[str]) -> bool:
        """A name also covers the parts under it."""
        return any(f"{self.name}.".startswith(f"{name}.") for name in names)

    def field(self, kind: Any, **details: Any) -> Field:
        return Field(path=self.path, kind=kind, **{"shape": self.space.shape} | details)


def parts_of(space: spaces.Space, keys: Sequence[str] | None = None) -> list[Part]:
    """The leaves that `env.keys` chooses."""
    parts = list(_leaves(space, []))
    _check_names("env.keys", keys or [], parts)
    return [part for part in parts if keys is None or part.is_among(keys)]


def _leaves(space: spaces.Space, path: Path) -> Iterator[Part]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        children: Any = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, child in children:
            yield from _leaves(child, [*path, key])
    else:
        yield Part(path, space)


def _check_names(key: str, names: Sequence[str], parts: list[Part]) -> None:
    for name in names:
        if not any(part.is_among([name]) for part in parts):
            raise unknown(f"part in {key}", name, [part.name for part in parts])


def describe(
    parts: list[Part], categorical: Sequence[str] | None = None, is_minigrid: bool = False
) -> list[Field]:
    """How to read each part. `categorical` is the setting of that name. Constant text is left out."""
    _check_names("env.categorical", categorical or [], parts)
    fields = []
    for part in parts:
        if not isinstance(part.space, TEXT):
            fields.append(_field(part, categorical, is_minigrid))
        elif len(set(part.examples)) > 1:
            fields.append(_words(part))
    if (width := sum(field.vector_width for field in fields)) > WIDEST_VECTOR:
        raise DsrError(
            f"This env's observation has {width:,} entries, and the limit is {WIDEST_VECTOR:,}. "
            "Choose some of its parts with env.keys, or shrink it."
        )
    return fields


def _words(part: Part) -> Field:
    texts = [word_ids(text) for text in dict.fromkeys(part.examples)]
    counts = Counter(word for text in texts for word in text)
    # The padding comes first, as the commonest id of a board does: neither counts as an input.
    vocabulary = [0, *(word for word, _ in counts.most_common(LARGEST_VOCABULARY))]
    return part.field("words", shape=(max(SHORTEST_TEXT, 2 * max(map(len, texts))),), vocabulary=vocabulary)


def _field(part: Part, categorical: Sequence[str] | None, is_minigrid: bool) -> Field:
    space = part.space
    if isinstance(space, spaces.Discrete):
        return part.field("discrete", classes=[int(space.n)], first=[int(space.start)])
    if isinstance(space, spaces.MultiBinary):
        return part.field("box")
    if not isinstance(space, spaces.Box | spaces.MultiDiscrete):
        raise DsrError(
            f"dsr cannot read {part.name}, which is a {space}. Leave it out with env.keys, "
            "or wrap the env to give arrays or integers."
        )
    values = np.array([np.ravel(example) for example in part.examples])
    if isinstance(space, spaces.MultiDiscrete):
        if space.nvec.sum() > WIDEST_VECTOR:
            return _ids(part, values)
        return part.field("discrete", classes=space.nvec.ravel().tolist(), first=space.start.ravel().tolist())
    if part.is_among(categorical or []):
        if (values % 1 != 0).any():
            raise DsrError(f"env.categorical names {part.name}, whose values are not whole numbers.")
        return _ids(part, values)
    if is_minigrid and space.dtype == np.uint8:
        # MiniGrid gives tile codes, one-hot planes and pictures all the same space.
        if space.shape[2:] == (3,) and are_tile_codes(values.reshape(-1, 3)):
            return part.field("grid")
        if values.max() <= DARKEST_IMAGE:
            return part.field("box")
    if categorical is None and values.size and _are_ids(space, values):
        return _ids(part, values)
    if _has_shape_of_an_image(space):
        return part.field("image", levels=_black_and_white(space, values))
    return part.field("box")


def _ids(part: Part, values: np.ndarray) -> Field:
    ids, counts = np.unique(values.astype(np.int64), return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:LARGEST_VOCABULARY]
    return part.field("ids", vocabulary=ids[commonest].tolist(), is_centred=_is_centred(part.space, values))


def _is_centred(space: spaces.Space, values: np.ndarray) -> bool:
    """Does the board's middle cell nearly always show something that no other cell does?"""
    if len(shape := space.shape or ()) != 2 or not all(side % 2 and side > 1 for side in shape):
        return False
    is_alone = (values == values[:, [math.prod(shape) // 2]]).sum(1) == 1
    return bool(is_alone.mean() > NEARLY_ALWAYS)


def _are_ids(space: spaces.Box, values: np.ndarray) -> bool:
    """Integers that take few different values, on a board or in a list. `values` is [examples, entries]."""
    cells = math.prod(space.shape)
    is_binary = int(space.high.max()) - int(space.low.min()) <= 1 if space.dtype.kind in "iu" else True
    if is_binary or cells > LARGEST_BOARD or not _has_one_range(space):
        return False
    distinct = np.unique(values)
    if len(space.shape) < 2 or cells < SMALLEST_BOARD:
        return len(distinct) <= MOST_IDS_IN_A_LIST and any(map(_lie_in_clusters, values.T))
    return len(distinct) <= MOST_IDS_ON_A_BOARD and not _are_shades(space, distinct)


def _lie_in_clusters(values: np.ndarray) -> bool:
    """Are the values bunched, as ids such as 12, 2359 and 2360 are? Amounts cover their range evenly."""
    gaps = np.diff(np.unique(values).astype(float))
    return len(gaps) > 1 and gaps.sum() > 10 * (len(gaps) + 1) * gaps.min()


def _are_shades(space: spaces.Box, distinct: np.ndarray) -> bool:
    """Do these bytes make a picture? A single plane of them can also hold tile codes or characters."""
    if space.high.max() != 255:
        return False
    if len(space.shape) > 2:
        return len(distinct) == 1 or distinct.max() > DARKEST_IMAGE
    is_beyond_ascii = distinct.max() > 127
    return is_beyond_ascii and (_is_large(space) or len(distinct) > DARKEST_IMAGE)


def _has_one_range(space: spaces.Box) -> bool:
    return bool((space.low == space.low.min()).all() and (space.high == space.high.max()).all())


def _is_large(space: spaces.Box) -> bool:
    return math.prod(space.shape) >= SMALLEST_IMAGE and sorted(space.shape)[-2] >= SMALLEST_SIDE


def _has_shape_of_an_image(space: spaces.Box) -> bool:
    """Does it have the shape of an image, or of a stack of images?"""
    if len(space.shape) not in (2, 3, 4):
        return False
    is_bytes = len(space.shape) < 4 and space.dtype == np.uint8 and space.high.max() == 255
    return is_bytes or (_has_one_range(space) and _is_large(space))


def _black_and_white(space: spaces.Box, values: np.ndarray) -> tuple[float, float]:
    """The declared range, unless the values overflow it or would all look black in it."""
    low, high = float(space.low.min()), float(space.high.max())
    if not values.size or (space.dtype == np.uint8 and high == 255):
        return low, high  # Bytes lose nothing, however dark they are.
    least, most = float(values.min()), float(values.max())
    fits = low <= least and most <= high and math.isfinite(high - low) and low < high
    if fits and (least == most or most - least > (high - low) / 20):
        return low, high
    for black, white in ((0.0, 1.0), (-1.0, 1.0), (0.0, 255.0)):
        if black <= least and most <= white and most - least > (white - black) / 20:
            return black, white
    # Random play may not have shown the extremes.
    margin = (most - least) / 4 or 1.0
    return least - margin, most + margin


def reading_of(field: Field) -> str:
    """How a part is read, in words."""
    size = "x".join(map(str, field.shape)) or "1"
    if field.kind == "image":
        return f"an image ({size}), from black at {field.levels[0]:g} to white at {field.levels[1]:g}"
    if field.kind == "words":
        return f"words ({len(field.vocabulary) - 1} different ones seen)"
    if field.kind == "ids":
        return f"ids ({size}; {len(field.vocabulary)} different ones seen)"
    if field.kind == "discrete":
        return f"one-hot ({sum(field.classes)} classes)"
    return f"MiniGrid's tile codes ({size})" if field.kind == "grid" else f"amounts ({size})"
