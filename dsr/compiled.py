"""Numba's compiler, with its cache wherever there is room for one."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    try:
        return njit(cache=True)(function)
    except RuntimeError:  # Neither the install nor the home folder can be written.
        return njit(function)
