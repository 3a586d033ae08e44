"""Positions and vectors as people read them: with names, and with classes as numbers, not one-hot."""

import math
from typing import NamedTuple

import numpy as np

from dsr.envs.spec import EnvSpec, Field
from dsr.errors import DsrError

MOVING_RATE = 0.1
"""A coordinate changes on more than this share of the steps of random play."""


class Axis(NamedTuple):
    name: str
    low: float
    high: float
    is_stated: bool
    """The env gave this range. Otherwise it is the range of a little random play."""


def _names(label: str, entries: int) -> list[str]:
    return [f"{label}[{index}]" for index in range(entries)] if entries > 1 else [label]


def _names_of(field: Field) -> list[str]:
    return _names(field.name, math.prod(field.shape))


def vector_names(spec: EnvSpec) -> list[str]:
    return [name for field in spec.fields if field.vector_width for name in _names_of(field)]


def entry_labels(spec: EnvSpec) -> list[str]:
    """A name for each entry of `vector`: the env's own where it has one. A one-hot entry has its part's."""
    labels: list[str] = []
    for field in spec.fields:
        own = spec.entry_names.get(field.name, [])
        if field.is_verbatim:
            labels += own if len(own) == field.vector_width else _names_of(field)
        else:
            labels += [field.name] * field.vector_width
    return labels


def decoded(fields: list[Field], vectors: np.ndarray) -> np.ndarray:
    """[..., entries of `vector`] -> [..., `vector_names`]. It may be a view of `vectors`."""
    if all(field.is_verbatim for field in fields if field.vector_width):
        return vectors.astype(np.float32, copy=False)
    columns, start = [], 0
    for field in fields:
        if field.is_verbatim:
            columns.append(vectors[..., start : start + field.vector_width])
            start += field.vector_width
        for classes, first in zip(field.classes, field.first, strict=True):
            columns.append(first + vectors[..., start : start + classes].argmax(-1, keepdims=True))
            start += classes
    return np.concatenate(columns, -1, dtype=np.float32)


def moving_entries(fields: list[Field], vectors: np.ndarray, goes_on: np.ndarray) -> list[int]:
    """The `decoded` entries that could be the agent's coordinates, judged by some states of random play.

    A coordinate is a number of the newest frame that often changes, in both directions, and is no flag.
    """
    may_move = np.concatenate([_are_present_numbers(field) for field in fields if field.vector_width])
    values = decoded(fields, vectors)
    moves = np.diff(values, axis=0)[goes_on[1:]]
    is_busy = np.count_nonzero(moves, axis=0) > MOVING_RATE * len(moves)
    goes_both_ways = (moves > 0).any(0) & (moves < 0).any(0)
    candidates = np.flatnonzero(may_move & is_busy & goes_both_ways).tolist()
    return [entry for entry in candidates if len(np.unique(values[:, entry])) > 2]


def _are_present_numbers(field: Field) -> np.ndarray:
    entries = np.arange(math.prod(field.shape))
    present = field.stack.split(entries)[-1] if field.stack else entries
    return np.isin(entries, present) & (field.form == "amounts" or field.kind == "discrete")


def coordinates(spec: EnvSpec, positions: np.ndarray) -> np.ndarray:
    """One entry for each of `axes_of`."""
    return (
        decoded(spec.fields, positions) if spec.position and spec.position.source == "vector" else positions
    )


def shown_position(spec: EnvSpec, position: np.ndarray) -> np.ndarray | None:
    return coordinates(spec, position) if spec.has_coordinates else None


def axes_of(spec: EnvSpec) -> list[Axis]:
    position = spec.position
    assert position
    ranges = []
    for entry, (low, high) in enumerate(zip(position.low, position.high, strict=True)):
        is_stated = entry not in position.guessed
        margin = 0 if is_stated else (high - low) / 3
        ranges.append((low + margin, high - margin, is_stated))
    if position.source != "vector":
        names = ["x", "y"] if position.source == "agent" else _names(position.key or "thumbnail", len(ranges))
        return [Axis(name, *each) for name, each in zip(names, ranges, strict=True)]
    shown, start = [], 0
    for field in spec.fields:
        if field.is_verbatim:
            shown += ranges[start : start + field.vector_width]
        for classes, first in zip(field.classes, field.first, strict=True):
            shown.append((first, first + classes - 1, True))
        start += field.vector_width
    return [Axis(name, *each) for name, each in zip(vector_names(spec), shown, strict=True)]


def check_axes(spec: EnvSpec, axes: list[int] | None) -> None:
    if axes is None:
        return
    if not spec.has_coordinates:
        raise DsrError("figures.axes needs coordinates, and this env shows none. Set env.position_key.")
    if axes[0] == axes[1] or max(axes) >= len(axes_of(spec)):
        raise DsrError(
            f"figures.axes must be two different entries of position, from 0 to {len(axes_of(spec)) - 1}, "
            f"not {axes}."
        )
