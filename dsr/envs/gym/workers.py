"""Processes that each hold an object, and call its methods when asked.

A worker stays alive until the trainer has saved. It ends when the trainer does, with every process that it
has started.
"""

import atexit
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import joblib
import psutil
import torch
from gymnasium.vector.utils import CloudpickleWrapper

from dsr.envs.gym.probes import seed_global_streams
from dsr.errors import DsrError
from dsr.ranks import stream_seed, world_size
from dsr.signals import STOP_SIGNALS

CLOSE = "close"
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
"""A spawned worker imports torch anew, which takes seconds and half a gigabyte. Only Linux forks safely."""


def cores_of_a_rank() -> int:
    """The cores that this process may use, shared among the ranks as if all were on this machine."""
    return max(1, joblib.cpu_count() // world_size())


class Workers:
    """`ask` returns at once, so the caller can do something else until it needs the `answers`."""

    def __init__(self, makers: Sequence[Callable[[], Any]], seed: int, seconds_to_close: float) -> None:
        self.seconds_to_close = seconds_to_close
        # At exit Python would wait for its children for ever.
        atexit.register(self.close)
        context: Any = multiprocessing.get_context(START_METHOD)
        self.pipes: list[Connection] = []
        self.processes: list[multiprocessing.Process] = []
        self.requests, self.is_closed = 0, False
        self.kept: dict[int, list[Any]] = {}
        """The answers to earlier requests that nobody has taken yet."""
        self.is_busy = False
        self.descendants: set[psutil.Process] = set()
        """The processes that the workers have started. They cannot be found once their worker has died."""
        for index, make in enumerate(makers):
            ours, theirs = context.Pipe()
            # It is no daemon, since a daemon may not start a simulator.
            process = context.Process(
                target=_work, args=(CloudpickleWrapper(make), theirs, stream_seed(seed, index))
            )
            process.start()
            theirs.close()
            self.pipes.append(ours)
            self.processes.append(process)

    def ask(self, method: str, arguments: Sequence[tuple[Any, ...]]) -> int:
        """Call the method in each worker, with that worker's arguments. Returns the request's number."""
        self._wait()
        for pipe, own in zip(self.pipes, arguments, strict=True):
            with suppress(BrokenPipeError):  # Waiting for its answer reports a dead worker.
                pipe.send((method, own))
        self.requests, self.is_busy = self.requests + 1, True
        return self.requests

    def answers(self, request: int) -> list[Any]:
        """Each worker's result. If one has failed, its error is raised here."""
        self._wait()
        answers = self.kept.pop(request)
        for answer in answers:
            if isinstance(answer, Exception):
                raise answer
        return answers

    def _wait(self) -> None:
        if self.is_busy:
            self.kept[self.requests] = list(map(_answer_from, self.pipes))
            self.is_busy = False
            if self.requests == 1:
                self._note_descendants()

    def can_answer(self) -> bool:
        """Are the workers there, and soon done with the last request? A hung one must not block a save."""
        return not self.is_closed and not (
            self.is_busy and not all(pipe.poll(self.seconds_to_close) for pipe in self.pipes)
        )

    def _note_descendants(self) -> None:
        for process in self.processes:
            with suppress(psutil.NoSuchProcess):
                self.descendants.update(psutil.Process(process.pid).children(recursive=True))

    def close(self) -> None:
        """A worker that has not ended in time is killed."""
        if self.is_closed:
            return
        self.is_closed, deadline = True, time.monotonic() + self.seconds_to_close
        self._note_descendants()
        for pipe in self.pipes:
            with suppress(OSError):
                pipe.send((CLOSE, ()))
        for pipe, process in zip(self.pipes, self.processes, strict=True):
            if self.is_busy and pipe.poll(max(0, deadline - time.monotonic())):
                _answer_from(pipe)  # A large answer would block the worker until it is read.
            process.join(max(0, deadline - time.monotonic()))
            process.kill()
            process.join()
            pipe.close()
        _kill(self.descendants)
        atexit.unregister(self.close)


def _kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _answer_from(pipe: Connection) -> Any:
    try:
        return pipe.recv()
    except (EOFError, ConnectionResetError):
        return DsrError(
            "An env's process has died. If its copies cannot share one, give env.subprocesses=each."
        )


def _work(make: Callable[[], Any], pipe: Connection, seed: int) -> None:
    _outlast_stop_signals()
    # Torch's threads do not survive a fork, and an env that used them would hang.
    torch.set_num_threads(1)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # A forked worker inherits the trainer's global streams, so all would draw the same numbers.
    seed_global_streams(seed)
    torch.default_generator.manual_seed(seed)
    held = _attempt(make)
    while (request := _request_from(pipe))[0] != CLOSE:
        method, arguments = request
        pipe.send(held if isinstance(held, Exception) else _attempt(getattr(held, method), *arguments))
    if not isinstance(held, Exception):
        _attempt(held.close)
    _kill(psutil.Process().children(recursive=True))


def _request_from(pipe: Connection) -> tuple[str, tuple[Any, ...]]:
    try:
        return pipe.recv()
    except (EOFError, ConnectionResetError):  # The trainer has died.
        return CLOSE, ()


def _outlast_stop_signals() -> None:
    """The trainer gets these signals too, and needs its envs until it has saved a checkpoint.

    An ignored signal would stay ignored in the processes that an env starts, so it is caught instead.
    """
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    if sys.platform != "win32":
        os.setsid()  # Or the terminal's Ctrl-C would reach an env's simulator.
        os.register_at_fork(after_in_child=_heed_stop_signals)


def _heed_stop_signals() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)


def _attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """The result, or else an error that a pipe can carry, which an env's own may not be."""
    try:
        return function(*arguments)
    except DsrError as error:
        return DsrError(str(error))
    except Exception:
        return RuntimeError(f"An env has failed in its process.\n{traceback.format_exc()}")


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    _kill(psutil.Process().children(recursive=True))
    os._exit(1)
