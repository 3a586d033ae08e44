"""The achievements that an env counts in its `info`. They are for logging, and no network reads them."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

ACHIEVEMENTS_KEY = "achievements"


def counters_in(info: dict[str, Any]) -> dict[str, Any]:
    """`info["achievements"]` if that is a dict of counters, and else nothing."""
    given = info.get(ACHIEVEMENTS_KEY)
    if not isinstance(given, Mapping) or not all(
        isinstance(each, Real | np.bool_) for each in given.values()
    ):
        return {}
    return {str(name): count for name, count in given.items()}


def achieved(names: list[str], info: dict[str, Any]) -> np.ndarray:
    counters = counters_in(info)
    return np.array([counters.get(name, 0) > 0 for name in names], bool)
