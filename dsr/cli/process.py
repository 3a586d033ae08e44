"""What the commands share: quiet libraries, the user's own modules, and errors without tracebacks."""

import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from dsr.api.console import quieten_warnings
from dsr.errors import DsrError, SharedError


def prepare_process() -> None:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # Frames go to files, and SDL complains with no screen.
    # By default torch's threads spin while they wait for each other, which on a busy machine starves the one
    # that has work. This must be set before torch is imported.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    quieten_warnings()
    gc.set_threshold(50_000)
    logging.disable(logging.INFO)
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # For `loss._target_` and `env.id`, as under `python script.py`.


@contextmanager
def importing() -> Iterator[None]:
    """Pause the garbage collector during heavy imports.

    They create a million permanent objects, and scanning those would take seconds.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def short_errors() -> Iterator[None]:
    try:
        yield
    except SharedError as error:
        # Only rank 0 prints and fails. If another rank failed first, Lightning would kill rank 0 before it
        # printed.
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
