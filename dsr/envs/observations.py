"""From a stock Gymnasium observation to the arrays that networks read."""

import math
import re
import zlib
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import cv2
import gymnasium
import numpy as np

from dsr.envs.spec import Field, Position
from dsr.errors import DsrError

Arrays = dict[str, np.ndarray]
LARGEST_IMAGE = 84
"""Images are shrunk to at most this many pixels on each side."""
THUMBNAIL = 6, 6
"""The size to which an image is shrunk to stand for a position."""
WORD_IDS = 2**23
"""A word's id is a hash from 1 to this, which a float32 holds exactly. 0 pads a text."""


def leaf_of(whole: Any, field: Any) -> Any:
    """A field's part of an observation, or of its space."""
    for key in field.path:
        whole = whole[key]
    return whole


def vector_slices(fields: list[Field]) -> Iterator[tuple[Field, slice]]:
    """Each field that goes into `vector`, with the entries that it takes there."""
    start = 0
    for field in fields:
        if field.vector_width:
            yield field, slice(start, start + field.vector_width)
            start += field.vector_width


def word_ids(text: str) -> list[int]:
    return [1 + zlib.crc32(word.encode()) % WORD_IDS for word in re.findall(r"\w+", text.lower())]


def array_of(observation: Any, field: Field) -> np.ndarray:
    """A field's part of an observation, checked. One number may come as a scalar or as an array of one."""
    try:
        leaf = leaf_of(observation, field)
    except (LookupError, TypeError):
        raise DsrError(f"This run reads {field.name}, and the observation has no such part.") from None
    if field.kind == "words":
        words = word_ids(leaf)[: field.shape[0]]
        return np.array(words + [0] * (field.shape[0] - len(words)), np.float32)
    leaf = np.asarray(leaf)
    if leaf.shape != field.shape and not leaf.size == math.prod(field.shape) == 1:
        raise DsrError(f"This run reads observations of shape {field.shape}, not {leaf.shape}.")
    if leaf.dtype.kind == "f" and not np.isfinite(leaf).all():
        index = np.argwhere(~np.isfinite(np.atleast_1d(leaf)))[0]
        entry, value = f"{field.name}{index.tolist()}", np.atleast_1d(leaf)[tuple(index)]
        raise DsrError(f"The env's {entry} is {value}. Wrap the env to put a finite number there.")
    return leaf


def read(fields: list[Field], observation: Any) -> Arrays:
    """One observation under its keys. Images are joined by channel, and other leaves into `vector`."""
    arrays: Arrays = {}
    vectors: list[np.ndarray] = []
    images: list[np.ndarray] = []
    for field in fields:
        leaf = array_of(observation, field)
        if field.is_verbatim:
            vectors.append(leaf.ravel())
        elif field.kind == "words":
            arrays["words"] = np.concatenate([arrays["words"], leaf]) if "words" in arrays else leaf
        elif field.kind == "discrete":
            for value, classes, first in zip(leaf.ravel(), field.classes, field.first, strict=True):
                vectors.append(np.arange(classes) == value - first)
        elif field.kind == "image":
            size = images[0].shape[1:] if images else None
            frames = field.stack.split(leaf) if field.stack else [leaf]
            images += [_channels_first(as_bytes(frame, *field.levels), size) for frame in frames]
        else:
            # An env may write its next observation into the same array.
            arrays["pixels" if field.kind == "frames" else field.kind] = leaf.copy()
    if vectors:
        arrays["vector"] = np.concatenate(vectors, dtype=np.float32)
    if images:
        arrays["pixels"] = np.concatenate(images)
    return arrays


def rebuilt(fields: list[Field], arrays: Arrays, template: Any) -> Any:
    """The reverse of `read`. Text, and whatever that leaves out, comes from another observation."""
    observation, entry, channel = deepcopy(template), 0, 0
    for field in fields:
        if field.kind == "words":
            continue
        like = np.asarray(leaf_of(template, field))
        if not math.prod(field.shape):
            continue
        if field.vector_width:
            leaf = arrays["vector"][entry : entry + field.vector_width]
            entry += field.vector_width
            if field.kind == "discrete":
                leaf = np.array([part.argmax() for part in np.split(leaf, np.cumsum(field.classes)[:-1])])
                leaf += field.first
        elif field.kind == "image":
            planes = arrays["pixels"][channel : channel + channels_of(field)]
            channel += len(planes)
            if field.stack:
                frames = [
                    _as_given(each, field.newest(), like.dtype)
                    for each in np.split(planes, field.stack.frames)
                ]
                leaf = field.stack.join(np.stack(frames))
            else:
                leaf = _as_given(planes, field, like.dtype)
        else:
            leaf = np.broadcast_to(arrays["pixels" if field.kind == "frames" else field.kind], field.shape)
        value = leaf.astype(like.dtype).reshape(field.shape)
        observation = _replaced(observation, field.path, value if field.shape else value.item())
    return observation


def channels_of(image: Field) -> int:
    """How many channels of `pixels` an image takes."""
    if image.kind == "frames":
        return image.shape[0]
    frames = image.stack.frames if image.stack else 1
    return frames * len(_channels_first(np.zeros(image.newest().shape, np.uint8), None))


def _replaced(whole: Any, path: list[str | int], leaf: Any) -> Any:
    if not path:
        return leaf
    part = _replaced(whole[path[0]], path[1:], leaf)
    if isinstance(whole, dict):
        return whole | {path[0]: part}
    return tuple(part if index == path[0] else other for index, other in enumerate(whole))


def _as_given(planes: np.ndarray, field: Field, dtype: np.dtype) -> np.ndarray:
    """An image in the env's own size, channel order and range. One that was shrunk comes back blurred."""
    shape = (*field.shape, 1) if len(field.shape) == 2 else field.shape[-3:]
    is_last = shape[2] <= shape[0]
    height, width = shape[:2] if is_last else shape[1:]
    image = np.stack([cv2.resize(plane, (width, height)) for plane in planes])
    image = image.reshape(-1, shape[2] if is_last else shape[0], height, width)
    black, white = field.levels
    values = black + (np.moveaxis(image, 1, -1) if is_last else image) * ((white - black) / 255)
    return values if dtype.kind == "f" else values.round()


def as_bytes(image: np.ndarray, black: float, white: float) -> np.ndarray:
    if image.dtype == np.uint8 and (black, white) == (0, 255):
        return image
    scaled = (image.astype(np.float32) - black) * (255 / (white - black))
    return scaled.round().clip(0, 255).astype(np.uint8)


def _channels_first(image: np.ndarray, size: tuple[int, ...] | None) -> np.ndarray:
    if image.ndim == 4:
        return np.concatenate([_channels_first(frame, size) for frame in image])
    image = np.atleast_3d(image)
    if image.shape[2] <= image.shape[0]:
        image = image.transpose(2, 0, 1)
    height, width = size or np.minimum(image.shape[1:], LARGEST_IMAGE)
    if image.shape[1:] == (height, width):
        return image
    return np.stack([cv2.resize(plane, (width, height), interpolation=cv2.INTER_AREA) for plane in image])


def locate(
    source: str, key: str | None, env: gymnasium.Env, observation: Any, info: dict[str, Any], arrays: Arrays
) -> np.ndarray:
    """The position of a stock env's agent, in the type that the env gives it."""
    if source == "agent":
        return np.array(env.unwrapped.agent_pos)  # type: ignore[attr-defined]
    if source == "vector":
        return arrays["vector"]
    if source == "thumbnail":
        view = arrays["pixels" if "pixels" in arrays else "grid"]
        return cv2.resize(view.mean(0), THUMBNAIL, interpolation=cv2.INTER_AREA).ravel()
    holder = observation if source == "observation" else info
    return np.array(holder[str(key)]).ravel()


def privileged(
    position: Position, env: gymnasium.Env, observation: Any, info: dict[str, Any], arrays: Arrays
) -> Arrays:
    """`position`, and `cell`: a number that is equal for positions that count as the same place."""
    place = locate(position.source, position.key, env, observation, info, arrays).astype(np.float32)
    cell = np.floor((place - position.low) / position.cell_size)
    # Doubling keeps -1 and -2 apart, whose hashes are equal.
    return {"position": place, "cell": np.array(hash(tuple((2 * cell).tolist())))}


def stack(rows: list[Arrays]) -> Arrays:
    return {key: np.stack([row[key] for row in rows]) for key in rows[0]}
