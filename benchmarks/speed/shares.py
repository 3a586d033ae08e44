"""Where a training loop's time goes, from samples of its call stack."""

import inspect
import signal
import time
from collections import Counter
from pathlib import Path
from types import FrameType

import lightning
import tensordict
import torchrl

import dsr

PARTS = ("env", "acting", "bonus", "sampling", "update", "framework")
FRAMEWORKS = tuple(str(Path(inspect.getfile(package)).parent) for package in (lightning, tensordict, torchrl))
SOURCE = Path(inspect.getfile(dsr)).parent.as_posix() + "/"
HOMES = {
    "envs/": "env",
    "models/actors.py": "acting",
    "bonuses/": "bonus",
    "subgoals/": "bonus",
    "data/replay.py": "sampling",
    "data/storage.py": "sampling",
    "data/samplers.py": "sampling",
    "data/writer.py": "sampling",
    "stages/goal_transfer.py:estimate_advantages": "sampling",
    "losses/": "update",
    "training/descent.py": "update",
}
INTERVAL = 0.001


def part_of(frame: FrameType | None) -> str:
    """`framework` is any time in Lightning, TorchRL or TensorDict, even within another part, and the rest."""
    if frame and frame.f_code.co_filename.startswith(FRAMEWORKS):
        return "framework"
    while frame:
        place = f"{frame.f_code.co_filename.removeprefix(SOURCE)}:{frame.f_code.co_name}"
        for home, part in HOMES.items():
            if place.startswith(home):
                return part
        frame = frame.f_back
    return "framework"


class Shares:
    def __enter__(self) -> None:
        self.seconds: Counter[str] = Counter()
        self.previous = signal.signal(signal.SIGALRM, self._sample)
        self._wait()

    def _wait(self) -> None:
        self.since = time.perf_counter()
        signal.setitimer(signal.ITIMER_REAL, INTERVAL)

    def _sample(self, number: int, frame: FrameType | None) -> None:
        # A signal waits for the end of a long native call, so each sample is weighted by its wait.
        waited = time.perf_counter() - self.since
        self.seconds[part_of(frame)] += waited
        self._wait()

    def __exit__(self, *_: object) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, self.previous)

    def percentages(self) -> list[str]:
        return [f"{self.seconds[part] / self.seconds.total():.0%}" for part in PARTS]
