"""Compiling with Numba, cached wherever a folder can be written."""

import inspect
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


@cache
def _checksum(folder: Path) -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py"))))


def compiled(function: F) -> F:
    """A compiled function may use the tables and compiled functions of its own folder, and no others.

    Numba's cache only notices changes to the function's own file. It is keyed by name, so the name gets a
    checksum of the whole folder.
    """
    function.__qualname__ += f"_{_checksum(Path(inspect.getfile(function)).parent):08x}"
    try:
        return njit(cache=True)(function)
    except RuntimeError:  # Neither the install nor the home folder can be written.
        return njit(function)
