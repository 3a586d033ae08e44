"""The present part of an observation: of every stack, only the newest frame."""

import math
from typing import TypeVar

import numpy as np
from torch import Tensor

from dsr.envs.observations import channels_of, vector_slices
from dsr.envs.spec import EnvSpec, Field

Array = TypeVar("Array", np.ndarray, Tensor)


class Present:
    """Events are changes of the present. In a whole stack, one deed would show again on each later step."""

    def __init__(self, spec: EnvSpec) -> None:
        self.is_stacked = spec.frame_stack > 1 or any(field.stack for field in spec.fields)
        self.entries, self._entry_sources = _selection(
            [_entry_frames(each) for each, _ in vector_slices(spec.fields)]
        )
        """The entries of `vector` that show the present."""
        images = [field for field in spec.fields if field.kind in ("image", "frames")]
        channels, self._channel_sources = _selection([_channel_frames(field, spec) for field in images])
        # Counted from the end, since a replay of Atari keeps only the newest frame.
        self._channels = channels - len(self._channel_sources)
        self.spec = self._narrowed(spec) if self.is_stacked else spec
        """The spec of an env that shows only that."""

    def _narrowed(self, spec: EnvSpec) -> EnvSpec:
        shapes = dict(spec.shapes)
        if "vector" in shapes:
            shapes["vector"] = (len(self.entries),)
        if "pixels" in shapes:
            shapes["pixels"] = (len(self._channels), *shapes["pixels"][1:])
        ranges = {
            name: np.array(values)[self.entries].tolist()
            for name in ("vector_centre", "vector_scale")
            if (values := getattr(spec, name))
        }
        fields = [field.newest() for field in spec.fields]
        return spec.model_copy(
            update={"shapes": shapes, "fields": fields, "frame_stack": 1, "moving": [], **ranges}
        )

    def of(self, states: dict[str, Array]) -> dict[str, Array]:
        """Of states with any leading dimensions. Other keys stay as they are."""
        return self._taken(states, self.entries, self._channels)

    def stacked(self, states: dict[str, Array]) -> dict[str, Array]:
        """The reverse of `of`: the whole observation of a world that has stood still."""
        return self._taken(states, self._entry_sources, self._channel_sources)

    def _taken(self, states: dict[str, Array], entries: np.ndarray, channels: np.ndarray) -> dict[str, Array]:
        taken = dict(states)
        if self.is_stacked and "vector" in states:
            taken["vector"] = states["vector"][..., entries]
        if self.is_stacked and "pixels" in states:
            taken["pixels"] = states["pixels"][..., channels, :, :]
        return taken


def _entry_frames(field: Field) -> np.ndarray:
    """Where each frame lies among the field's entries of `vector`: [frames, entries of a frame]."""
    if not field.stack:
        return np.arange(field.vector_width)[None]
    values = math.prod(field.shape)
    entries_of_values = np.split(np.arange(field.vector_width), np.cumsum(field.classes or [1] * values)[:-1])
    frames = field.stack.split(np.arange(values))
    return np.array(
        [np.concatenate([entries_of_values[value] for value in frame.ravel()]) for frame in frames]
    )


def _channel_frames(field: Field, spec: EnvSpec) -> np.ndarray:
    """The same among its channels of `pixels`, where the frames lie in order."""
    frames = field.stack.frames if field.stack else spec.frame_stack
    return np.arange(channels_of(field)).reshape(frames, -1)


def _selection(fields: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The newest frames' places in the whole, and for each place of the whole, its place among those."""
    newest, sources = list[int](), list[int]()
    for frames in fields:
        own = np.zeros(frames.size, np.int64)
        own[frames] = len(newest) + np.arange(frames.shape[1])
        newest += (len(sources) + frames[-1]).tolist()
        sources += own.tolist()
    return np.array(newest, np.int64), np.array(sources, np.int64)
