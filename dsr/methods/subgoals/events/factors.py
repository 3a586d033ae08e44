"""An observation as *factors*: numbers that can each change by themselves.

A factor is an entry of a vector, a cell of a board, a pixel's brightness, or a line of text.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from minigrid.core.constants import OBJECT_TO_IDX

from dsr.envs.observations import Arrays, vector_slices
from dsr.envs.spec import EnvSpec, Field, Form

SYMBOLS = 2**17
"""Ids and hashes are taken modulo this, so that a change fits into one integer."""
GRID_STATES, GRID_COLOURED = 4, 64
"""A MiniGrid cell's symbol is its type times the first number, plus its state. Where its colour counts, that
adds a multiple of the second."""


@dataclass
class Part:
    """The factors that one field of an observation gives."""

    field: Field
    form: Form
    entries: slice
    """Where it lies in `vector`, if it does."""
    shape: tuple[int, ...]
    first: int
    """The number of its first factor."""
    coloured: list[int]
    """In a MiniGrid view, the symbols that are told apart by colour."""

    @property
    def factors(self) -> slice:
        return slice(self.first, self.first + math.prod(self.shape))

    @property
    def is_board(self) -> bool:
        return self.form in ("board", "planes", "grid")

    def values(self, states: Arrays) -> np.ndarray:
        """Its factors [states, factors]. A cell out of sight is NaN, which never counts as a change."""
        if self.form == "image":
            first, *others = np.moveaxis(states["pixels"], 1, 0)
            values = sum(others, first.astype(np.float32)) / np.float32(1 + len(others))
        elif self.form == "grid":
            kind, colour, state = np.moveaxis(states["grid"], -1, 0)
            values = np.where(kind == OBJECT_TO_IDX["unseen"], np.nan, GRID_STATES * kind + state)
            if self.coloured:
                values += np.isin(values, self.coloured) * (1.0 + colour) * GRID_COLOURED
        else:
            values = self._of_vector(states["vector"][:, self.entries])
        return values.reshape(len(values), math.prod(self.shape))

    def _of_vector(self, entries: np.ndarray) -> np.ndarray:
        if self.field.kind == "discrete":
            choices = np.split(entries, np.cumsum(self.field.classes)[:-1], axis=1)
            return np.stack([choice.argmax(1) for choice in choices], 1) + self.field.first
        if self.form == "text":
            return _hashed(entries.reshape(len(entries), -1, self.field.shape[-1]))
        if self.form == "planes":
            return _hashed(self.planes(entries))
        return entries

    def planes(self, entries: np.ndarray) -> np.ndarray:
        """Its entries of `vector`, as [states, rows, columns, planes]."""
        return np.moveaxis(
            entries.reshape(len(entries), *self.field.shape), 1 + _channel_axis(self.field.shape), -1
        )


class Factors:
    def __init__(self, spec: EnvSpec, forms: list[Form] | None = None, coloured: Sequence[int] = ()) -> None:
        """`spec` is of the `Present`. Saved events bring the `forms` of the fields that go into `vector`."""
        forms = forms or [field.form for field, _ in vector_slices(spec.fields)]
        self.spec, self.forms, self.parts, self.count = spec, forms, list[Part](), 0
        self.coloured, shapes = list(coloured), spec.shapes
        for (field, entries), form in zip(vector_slices(spec.fields), forms, strict=True):
            self._add(field, form, _shape_of_factors(field, form), entries)
        for field in spec.fields:
            if field.kind == "grid":
                self._add(field, "grid", field.shape[:2])
        if "pixels" in shapes:
            image = next(field for field in spec.fields if field.kind in ("image", "frames"))
            self._add(image, "image", shapes["pixels"][1:])

    def _add(self, field: Field, form: Form, shape: tuple[int, ...], entries: slice = slice(0)) -> None:
        self.parts.append(Part(field, form, entries, shape, self.count, self.coloured))
        self.count = self.parts[-1].factors.stop

    def values(self, states: Arrays) -> np.ndarray:
        return np.concatenate([part.values(states) for part in self.parts], axis=1, dtype=np.float32)

    def part_of(self, factor: int) -> Part:
        return next(part for part in self.parts if factor < part.factors.stop)


def _channel_axis(shape: tuple[int, ...]) -> int:
    """Planes come first if the other two sides make a square, or if that side is the shortest."""
    if (shape[0] == shape[1]) != (shape[1] == shape[2]):
        return 2 if shape[0] == shape[1] else 0
    return 0 if shape[0] < shape[2] else 2


def _shape_of_factors(field: Field, form: Form) -> tuple[int, ...]:
    if form == "text":
        return field.shape[:-1]
    if form == "planes":
        return tuple(np.delete(field.shape, _channel_axis(field.shape)).tolist())
    return tuple(side for side in field.shape if side > 1) if form == "board" else field.shape


def _hashed(rows: np.ndarray) -> np.ndarray:
    """One symbol for each row along the last axis. A row of zeros gives 0."""
    return (rows @ _hash_weights(rows.shape[-1])) % (SYMBOLS - 1)


@cache
def _hash_weights(count: int) -> np.ndarray:
    """Saved runs depend on these, and NumPy promises never to change this generator."""
    return np.random.RandomState(0).randint(1, SYMBOLS - 1, count).astype(float)
