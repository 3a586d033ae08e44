"""What the commands print. With several ranks, only the first prints."""

import os
import sys
import warnings
from typing import Any

from dsr.errors import DsrWarning

NOISY = (
    "torch|torchrl|tensordict|lightning|gymnasium|minigrid|pygame|glfw|ale_py|hydra|numba|matplotlib|joblib"
)


def quieten_warnings() -> None:
    """Hide the libraries' warnings, and print ours as plain lines."""
    warnings.filterwarnings("ignore", module=NOISY)
    warnings.showwarning = _show_warning


def _show_warning(
    message: Any, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any
) -> None:
    if not issubclass(category, DsrWarning):
        sys.stderr.write(warnings.formatwarning(message, category, filename, lineno))
    elif is_first_rank():
        print(message, file=sys.stderr, flush=True)


def is_first_rank() -> bool:
    return all(os.environ.get(name, "0") == "0" for name in ("RANK", "LOCAL_RANK", "NODE_RANK"))


def say(text: str) -> None:
    if is_first_rank():
        print(text, flush=True)


def describe_caveats(caveats: list[str]) -> str:
    return "".join(f"\nWarning: {caveat}" for caveat in caveats)


def describe_metrics(metrics: dict[str, float]) -> str:
    return "\n".join(f"  {name:<30}{value:.4g}" for name, value in metrics.items())
