"""What each part of an observation is: tile codes, an image, amounts, classes, ids or words.

A space often says too little, or something wrong, so the values that random play shows decide.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium import spaces
from minigrid.core.mission import MissionSpace

from dsr.envs.grid.tiles import are_tile_codes
from dsr.envs.observations import word_ids
from dsr.envs.spec import Field, Form
from dsr.envs.stacks import Stack, stacks_that_fit
from dsr.errors import DsrError, unknown

Path = list[str | int]
TEXT = MissionSpace | spaces.Text
WIDEST_VECTOR = 100_000
SMALLEST_IMAGE, SMALLEST_SIDE = 1024, 16
"""An array of any type can be an image if it has this many entries, and two sides this long."""
DARKEST_IMAGE = 31
"""Bytes that never exceed this are tile codes, not brightness."""
SMALLEST_BOARD, LARGEST_BOARD_OF_LETTERS = 9, 8192
"""A board has at least this many cells. Past the second number, bytes above `DARKEST_IMAGE` are an image."""
MOST_SYMBOLS_AMONG_AMOUNTS = 32
"""An array of real numbers is a board if it shows only whole values, and at most this many."""
SHORTEST_LINE = 32
"""The fewest characters that an array for a message has room for."""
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
    goes_on: Sequence[bool] = ()
    """For each example, whether it follows the one before in an episode."""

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
    parts = [part for part in parts if 0 not in (part.space.shape or ())]
    fields = []
    for part, stack in zip(parts, _stacks(parts), strict=True):
        if stack:
            fields.append(_stacked_field(part, stack, categorical, is_minigrid))
        elif not isinstance(part.space, TEXT):
            fields.append(_field(part, categorical, is_minigrid))
        elif len(set(part.examples)) > 1:
            fields.append(_words(part))
    if (width := sum(field.vector_width for field in fields)) > WIDEST_VECTOR:
        raise DsrError(
            f"This env's observation has {width:,} entries, and the limit is {WIDEST_VECTOR:,}. "
            "Choose some of its parts with env.keys, or shrink it."
        )
    return fields


def _stacks(parts: list[Part]) -> list[Stack | None]:
    """Which parts are stacks. One that play never changed is stacked as the others are, if it can be."""
    fitting = [
        stacks_that_fit(list(part.examples), list(part.goes_on)) if _has_whole_examples(part) else []
        for part in parts
    ]
    shown = [
        stacks[0] if stacks and _changes(part) else None for part, stacks in zip(parts, fitting, strict=True)
    ]
    usual = {(stack.frames, stack.is_newest_last) for stack in shown if stack}
    return [
        own or next((stack for stack in stacks if (stack.frames, stack.is_newest_last) in usual), None)
        for own, stacks in zip(shown, fitting, strict=True)
    ]


def _has_whole_examples(part: Part) -> bool:
    return any(part.goes_on) and len(part.examples) > 0 and not isinstance(part.space, TEXT)


def _changes(part: Part) -> bool:
    pairs = zip(part.examples, part.examples[1:], part.goes_on[1:], strict=False)
    return any(goes_on and not np.array_equal(before, after) for before, after, goes_on in pairs)


def _stacked_field(part: Part, stack: Stack, categorical: Sequence[str] | None, is_minigrid: bool) -> Field:
    """A stack is read as its newest frame alone would be."""
    space = part.space
    if not isinstance(space, spaces.Box):
        return _field(part, categorical, is_minigrid).model_copy(update={"stack": stack})
    low, high = (stack.split(bound)[-1] for bound in (space.low, space.high))
    newest = [stack.split(example)[-1] for example in part.examples]
    frame = replace(part, space=spaces.Box(low, high, stack.shape, space.dtype), examples=newest)
    field = _field(frame, categorical, is_minigrid)
    # The networks for MiniGrid's views, and their weights for a centred board, take a single frame.
    changes = {"kind": "box", "form": "planes"} if field.kind == "grid" else {"is_centred": False}
    return field.model_copy(update={"shape": space.shape, "stack": stack, **changes})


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
    if not isinstance(space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary):
        raise DsrError(
            f"dsr cannot read {part.name}, which is a {space}. Leave it out with env.keys, "
            "or wrap the env to give arrays or integers."
        )
    values = np.array([np.ravel(example) for example in part.examples])
    if isinstance(space, spaces.MultiBinary):
        return _numbers(part, values)
    if isinstance(space, spaces.MultiDiscrete):
        if space.nvec.sum() > WIDEST_VECTOR:
            return _ids(part, values)
        details = {"classes": space.nvec.ravel().tolist(), "first": space.start.ravel().tolist()}
        return part.field(
            "discrete", form="board" if _form_by_shape(space.shape) == "board" else "symbols", **details
        )
    if part.is_among(categorical or []):
        if (values % 1 != 0).any():
            raise DsrError(f"env.categorical names {part.name}, whose values are not whole numbers.")
        return _ids(part, values)
    if is_minigrid and space.dtype == np.uint8:
        # MiniGrid gives tile codes, one-hot planes and pictures all the same space.
        if space.shape[2:] == (3,) and are_tile_codes(values.reshape(-1, 3)):
            return part.field("grid")
        if values.max() <= DARKEST_IMAGE:
            return _numbers(part, values)
    if _are_flag_planes(space, values):
        return _numbers(part, values)
    if categorical is None and (_is_text(space, values) or _are_ids(space, values)):
        return _ids(part, values)
    if _has_shape_of_an_image(space):
        return part.field("image", levels=_black_and_white(space, values))
    return _numbers(part, values)


def _ids(part: Part, values: np.ndarray) -> Field:
    ids, counts = np.unique(values.astype(np.int64), return_counts=True)
    vocabulary = ids[np.argsort(-counts, kind="stable")[:LARGEST_VOCABULARY]].tolist()
    form = "text" if _is_text(part.space, values) else _form_by_shape(part.space.shape) or "symbols"
    return part.field("ids", form=form, vocabulary=vocabulary, is_centred=_is_centred(part.space, values))


def _numbers(part: Part, values: np.ndarray) -> Field:
    """Networks read them as they are. They are amounts, unless they make a board of a few whole values."""
    seen = np.unique(values).astype(float)
    are_symbols = len(seen) <= MOST_SYMBOLS_AMONG_AMOUNTS and not (seen % 1).any()
    return part.field("box", form=(are_symbols and _form_by_shape(part.space.shape)) or "amounts")


def _form_by_shape(shape: tuple[int, ...]) -> Form | None:
    sides = [side for side in shape if side > 1]
    if math.prod(sides) < SMALLEST_BOARD:
        return None
    if len(sides) == 2:
        return "board"
    return "planes" if len(sides) == len(shape) == 3 else None


def _are_flag_planes(space: spaces.Box, values: np.ndarray) -> bool:
    """Layers of zeros and ones, as MinAtar has. Three layers of real numbers are more likely colours."""
    if _form_by_shape(space.shape) != "planes" or math.prod(space.shape) > WIDEST_VECTOR:
        return False
    may_be_colours = 3 in space.shape and space.dtype.kind == "f"
    return bool(space.high.max() == 1 and np.isin(values, (0, 1)).all()) and not may_be_colours


def _is_text(space: spaces.Space, values: np.ndarray) -> bool:
    """Is each row a line of characters, padded with zeros? Text has spaces, or else is mostly ASCII."""
    shape = space.shape or ()
    if not isinstance(space, spaces.Box) or not _is_whole(space) or not shape or shape[-1] < SHORTEST_LINE:
        return False
    if math.prod(shape) > WIDEST_VECTOR or space.high.max() < ord("~"):
        return False
    lines = values.reshape(-1, shape[-1])
    is_padding = np.logical_or.accumulate(lines == 0, axis=1)
    characters = lines[~is_padding]
    if lines[is_padding].any() or not is_padding[:, -1].all() or (characters < ord(" ")).any():
        return False
    return bool(2 * (characters <= ord("~")).sum() > len(characters) or (characters == ord(" ")).any())


def _is_whole(space: spaces.Box) -> bool:
    return space.dtype is not None and space.dtype.kind in "iu"


def _is_centred(space: spaces.Space, values: np.ndarray) -> bool:
    """Does the board's middle cell nearly always show something that no other cell does?"""
    if len(shape := space.shape or ()) != 2 or not all(side % 2 and side > 1 for side in shape):
        return False
    is_alone = (values == values[:, [math.prod(shape) // 2]]).sum(1) == 1
    return bool(is_alone.mean() > NEARLY_ALWAYS)


def _are_ids(space: spaces.Box, values: np.ndarray) -> bool:
    """Integers that take few different values, on a board or in a list. `values` is [examples, entries]."""
    cells = math.prod(space.shape)
    is_binary = int(space.high.max()) - int(space.low.min()) <= 1 if _is_whole(space) else True
    if is_binary or cells > WIDEST_VECTOR or not _has_one_range(space):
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
    if len(space.shape) > 2 or math.prod(space.shape) > LARGEST_BOARD_OF_LETTERS:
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
    if field.stack:
        return f"a stack of {field.stack.frames} frames, each {reading_of(field.newest())}"
    size = "x".join(map(str, field.shape)) or "1"
    if field.kind == "image":
        return f"an image ({size}), from black at {field.levels[0]:g} to white at {field.levels[1]:g}"
    if field.kind == "words":
        return f"words ({len(field.vocabulary) - 1} different ones seen)"
    if field.form == "text":
        return f"text ({size})"
    if field.kind == "ids":
        return f"ids ({size}; {len(field.vocabulary)} different ones seen)"
    if field.kind == "discrete":
        return f"one-hot ({sum(field.classes)} classes)"
    names = {"grid": "MiniGrid's tile codes", "board": "a board", "planes": "a board of planes"}
    return f"{names.get(field.form, 'amounts')} ({size})"
