"""Refusing what cannot fit in memory, before it is tried."""

import psutil

from dsr.errors import DsrError


def check_fits(what: str, needed: float, advice: str) -> None:
    room = psutil.virtual_memory().total
    if hasattr(psutil, "RLIMIT_AS") and (limit := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room = min(room, limit)
    if needed > room:
        raise DsrError(
            f"{what} needs {needed / 1e9:,.1f} GB, and there are {room / 1e9:,.1f} GB of memory. {advice}"
        )
