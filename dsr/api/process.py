"""Training inside someone else's process, such as a notebook's, and leaving it as it was."""

import logging
import os
import random
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch

from dsr.api.console import quieten_warnings


@contextmanager
def borrowed_process() -> Iterator[None]:
    with ExitStack() as undo:
        _keep_python(undo)
        _keep_torch(undo)
        quieten_warnings()
        logging.disable(logging.INFO)
        if os.getcwd() not in sys.path:
            sys.path.append(os.getcwd())
            undo.callback(sys.path.remove, os.getcwd())
        torch.set_default_dtype(torch.float32)
        yield


def _keep_python(undo: ExitStack) -> None:
    undo.enter_context(warnings.catch_warnings())
    undo.callback(logging.disable, logging.root.manager.disable)
    undo.callback(random.setstate, random.getstate())
    undo.callback(np.random.set_state, np.random.get_state())
    undo.callback(_restore_environment, dict(os.environ))
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            if (handler := signal.getsignal(number)) is not None:
                undo.callback(signal.signal, number, handler)


def _restore_environment(variables: dict[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)


def _keep_torch(undo: ExitStack) -> None:
    gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    undo.enter_context(torch.random.fork_rng(gpus))
    undo.enter_context(torch.inference_mode(False))
    undo.enter_context(torch.enable_grad())
    undo.callback(torch.set_default_dtype, torch.get_default_dtype())
    undo.callback(setattr, torch.backends.cudnn, "benchmark", torch.backends.cudnn.benchmark)
    undo.callback(
        torch.use_deterministic_algorithms,
        torch.are_deterministic_algorithms_enabled(),
        warn_only=torch.is_deterministic_algorithms_warn_only_enabled(),
    )
