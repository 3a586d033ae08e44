"""Envs in worker processes.

A worker stays alive until the trainer has saved, and ends when the trainer does.
"""

import atexit
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import gymnasium
import torch
from gymnasium.vector import AsyncVectorEnv

from dsr.envs.gym.probes import seed_global_streams
from dsr.ranks import stream_seed

SECONDS_TO_CLOSE = 2


class EnvWorkers(AsyncVectorEnv):
    def __init__(self, makers: list[Callable[[], gymnasium.Env]], seed: int, **options: Any) -> None:
        # At exit Python sends its children SIGTERM, which these ignore, and waits for ever.
        atexit.register(self._kill)
        # A spawned worker would import torch anew, which takes seconds and half a gigabyte each.
        context = "fork" if sys.platform == "linux" else None
        seeds = [stream_seed(seed, worker) for worker in range(len(makers))]
        starts = [partial(_start, make, os.getpid(), own) for make, own in zip(makers, seeds, strict=True)]
        super().__init__(starts, context=context, **options)

    def close_extras(self, timeout: float | None = None, terminate: bool = False) -> None:
        """Close with a timeout. Gymnasium's version would wait for ever for a worker that has failed."""
        for pipe in filter(None, self.parent_pipes):
            with suppress(OSError), pipe:
                pipe.send(("close", None))
                pipe.poll(SECONDS_TO_CLOSE)
        self._kill()
        atexit.unregister(self._kill)

    def _kill(self) -> None:
        for process in getattr(self, "processes", []):
            if process.is_alive():
                process.kill()
                process.join()


def _start(make: Callable[[], gymnasium.Env], trainer: int, seed: int) -> gymnasium.Env:
    if os.getpid() != trainer:
        # The trainer gets these signals too, and needs its envs until it has saved a checkpoint.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        threading.Thread(target=_end_with_parent, daemon=True).start()
        # A forked worker inherits the trainer's global streams, so all would draw the same numbers.
        seed_global_streams(seed)
        torch.default_generator.manual_seed(seed)
    return make()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
