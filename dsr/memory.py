"""Keeping within memory: working in blocks, and refusing what cannot fit before it is tried."""

import psutil

from dsr.errors import DsrError

BLOCK_NUMBERS = 2**20


def blocks_of(count: int, numbers_in_each: int) -> list[slice]:
    """Slices that cover so many rows or columns, so that work on one makes only small temporary arrays."""
    size = max(1, BLOCK_NUMBERS // max(1, numbers_in_each))
    return [slice(first, first + size) for first in range(0, count, size)]


def check_fits(what: str, needed: float, advice: str) -> None:
    room = psutil.virtual_memory().total
    if hasattr(psutil, "RLIMIT_AS") and (limit := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room = min(room, limit)
    if needed > room:
        raise DsrError(
            f"{what} needs {needed / 1e9:,.1f} GB, and there are {room / 1e9:,.1f} GB of memory. {advice}"
        )
