"""SIGTERM and Ctrl-C. They only ask for a stop, so that a run is saved between two batches."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from dsr.errors import DsrError
from dsr.signals import STOP_SIGNALS

PATIENCE_SECONDS = 10.0
"""After a signal, the envs get this long to finish their batch."""


class EnvsHang(DsrError):
    """The envs were given up in the middle of a batch."""


class Interrupted(BaseException):
    """A signal has come during work that need not be finished."""


class StopSignals:
    """It replaces Lightning's handler, which contacts the other ranks at once and can deadlock."""

    def __init__(self) -> None:
        self.number = 0
        """The signal that has come, or 0."""
        self._is_collecting: Callable[[], bool] = lambda: False
        self._earlier: dict[signal.Signals, Any] = {}
        self._reminder: threading.Timer | None = None
        self._interrupts, self._deadline = False, 0.0

    def catch(self, is_collecting: Callable[[], bool]) -> None:
        """Only the collection of a batch may be given up, since it changes no weights."""
        self._is_collecting = is_collecting
        if threading.current_thread() is threading.main_thread():
            self._earlier = {number: signal.signal(number, self._note) for number in STOP_SIGNALS}

    def release(self) -> None:
        if self._reminder:
            self._reminder.cancel()
        # Lightning has put its predecessors' handlers back if it has already torn down.
        for number, handler in self._earlier.items():
            if signal.getsignal(number) == self._note:
                signal.signal(number, handler)

    @contextmanager
    def interrupting(self) -> Iterator[None]:
        """A signal ends this block at once."""
        self.catch(lambda: False)
        self._interrupts = True
        try:
            yield
        except Interrupted:
            pass
        finally:
            self._interrupts = False
            self.release()

    def _note(self, number: int, frame: Any) -> None:
        if not self.number:
            self.number, self._deadline = number, time.monotonic() + PATIENCE_SECONDS
        if self._interrupts:
            raise Interrupted
        if time.monotonic() >= self._deadline and self._is_collecting():
            raise EnvsHang("The envs did not finish their batch after the signal to stop.")
        if sys.platform != "win32" and (self._reminder is None or time.monotonic() >= self._deadline):
            self._remind()

    def _remind(self) -> None:
        """Only a signal wakes the main thread from waiting for an env."""
        if self._reminder:
            self._reminder.cancel()
        self._reminder = threading.Timer(
            PATIENCE_SECONDS, signal.pthread_kill, (threading.get_ident(), self.number)
        )
        self._reminder.daemon = True
        self._reminder.start()
