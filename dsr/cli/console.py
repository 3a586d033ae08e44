"""What the three commands share: quiet libraries, the user's own modules, and errors without tracebacks."""

import gc
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dsr.errors import DsrError, DsrWarning, SharedError

NOISY = "torch|torchrl|tensordict|lightning|gymnasium|minigrid|pygame|ale_py|hydra|numba|matplotlib|joblib"


def prepare_process() -> None:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # Frames go to files, and SDL complains with no screen.
    warnings.filterwarnings("ignore", module=NOISY)
    warnings.showwarning = _show_warning
    # At the usual threshold, importing torch and Lightning spends seconds in collections.
    gc.set_threshold(50_000)
    logging.disable(logging.INFO)
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # For `loss._target_` and `env.id`, as under `python script.py`.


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


@contextmanager
def short_errors() -> Iterator[None]:
    try:
        yield
    except SharedError as error:
        # Lightning kills the first rank as soon as another one fails, perhaps before it has spoken.
        sys.exit(_message(error, error) if error.rank == 0 else 0)
    except DsrError as error:
        sys.exit(_message(error, error))
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        sys.exit(_message(f"{error.strerror or error}{where}.", error))
    except KeyboardInterrupt:
        sys.exit(130)


def _message(text: object, error: BaseException) -> str:
    return "\n".join([f"Error: {text}", *getattr(error, "__notes__", [])])


def describe_caveats(caveats: list[str]) -> str:
    return "".join(f"\nWarning: {caveat}" for caveat in caveats)


def describe_metrics(metrics: dict[str, float]) -> str:
    return "\n".join(f"  {name:<30}{value:.4g}" for name, value in metrics.items())
