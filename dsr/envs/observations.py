"""From a stock Gymnasium observation to the arrays that networks read."""

from collections.abc import Iterator
from typing import Any

import cv2
import gymnasium
import numpy as np
from gymnasium import spaces
from minigrid.core.mission import MissionSpace

from dsr.envs.spec import Field, Position
from dsr.errors import DsrError

Arrays = dict[str, np.ndarray]
LARGEST_IMAGE = 84


def describe(space: spaces.Space, minigrid: bool, path: tuple[str | int, ...] = ()) -> Iterator[Field]:
    """The leaves of an observation space. Text, such as MiniGrid's mission, is left out."""
    here = list(path)
    if isinstance(space, spaces.Dict | spaces.Tuple):
        children: Any = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, child in children:
            yield from describe(child, minigrid, (*path, key))
    elif isinstance(space, spaces.Discrete):
        yield Field(path=here, kind="discrete", shape=(), classes=[int(space.n)], first=[int(space.start)])
    elif isinstance(space, spaces.MultiDiscrete):
        classes, first = space.nvec.ravel().tolist(), space.start.ravel().tolist()
        yield Field(path=here, kind="discrete", shape=space.shape, classes=classes, first=first)
    elif isinstance(space, spaces.Box) and space.dtype == np.uint8 and len(space.shape) in (2, 3):
        is_view = minigrid and len(space.shape) == 3 and space.shape[0] == space.shape[1] <= 31
        kind: Any = "grid" if is_view else "image" if space.high.max() == 255 else "box"
        yield Field(path=here, kind=kind, shape=space.shape)
    elif isinstance(space, spaces.Box | spaces.MultiBinary):
        yield Field(path=here, kind="box", shape=space.shape)
    elif not isinstance(space, MissionSpace | spaces.Text):
        raise DsrError(
            f"dsr cannot read {space} observations. Wrap the env to give arrays, integers or dicts."
        )


def read(fields: list[Field], observation: Any) -> Arrays:
    """One observation under its keys. Images are joined by channel, and other leaves into `vector`."""
    arrays: Arrays = {}
    vectors: list[np.ndarray] = []
    images: list[np.ndarray] = []
    for field in fields:
        leaf = observation
        for key in field.path:
            leaf = leaf[key]
        leaf = np.asarray(leaf)
        if leaf.shape != field.shape:
            raise DsrError(f"This run reads observations of shape {field.shape}, not {leaf.shape}.")
        if field.kind == "box":
            vectors.append(leaf.ravel())
        elif field.kind == "discrete":
            for value, classes, first in zip(leaf.ravel(), field.classes, field.first, strict=True):
                vectors.append(np.arange(classes) == value - first)
        elif field.kind == "image":
            images.append(_channels_first(leaf, images[0].shape[1:] if images else None))
        else:
            arrays["pixels" if field.kind == "frames" else field.kind] = leaf
    if vectors:
        arrays["vector"] = np.concatenate(vectors, dtype=np.float32)
    if images:
        arrays["pixels"] = np.concatenate(images)
    return arrays


def _channels_first(image: np.ndarray, size: tuple[int, ...] | None) -> np.ndarray:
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
        return cv2.resize(arrays["pixels"].mean(0), (6, 6), interpolation=cv2.INTER_AREA).ravel()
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
