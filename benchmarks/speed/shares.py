"""Where a training loop's time goes, from samples of its call stack."""

import inspect
import re
import signal
import time
from collections import Counter
from pathlib import Path
from types import FrameType

import lightning
import tensordict
import torchrl
from torch.profiler import ProfilerActivity, profile

import dsr

PARTS = ("env", "acting", "bonus", "sampling", "update", "framework")
FRAMEWORKS = tuple(str(Path(inspect.getfile(package)).parent) for package in (lightning, tensordict, torchrl))
SOURCE = Path(inspect.getfile(dsr)).parent.as_posix() + "/"
HOMES = {
    "envs/": "env",
    "models/actors.py": "acting",
    "methods/pellets/actor.py": "acting",
    "methods/subgoals/random_play.py": "acting",
    "training/stage.py:pay_bonus": "bonus",
    "methods/subgoals/bonus.py": "bonus",
    "data/replay.py": "sampling",
    "data/storage.py": "sampling",
    "data/writer.py": "sampling",
    "methods/pellets/replay.py": "sampling",
    "training/on_policy.py:minibatches": "sampling",
    "training/loss.py": "update",
    "training/actor_critic_losses.py": "update",
    "methods/decision_states/losses.py": "update",
    "training/descent.py": "update",
}
PRODUCTS = re.compile(
    r"aten::(mm|bmm|addmm|mkldnn_convolution|convolution_backward)|_(Product|Spread)(Backward)?"
)
"""The profiler's names for matrix products and convolutions, our sparse ones among them."""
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
        self.is_on = True
        self.previous = signal.signal(signal.SIGALRM, self._sample)
        self._wait()

    def _wait(self) -> None:
        self.since = time.perf_counter()
        signal.setitimer(signal.ITIMER_REAL, INTERVAL)

    def _sample(self, number: int, frame: FrameType | None) -> None:
        if not self.is_on:
            return
        # A signal waits for the end of a long native call, so each sample is weighted by its wait.
        waited = time.perf_counter() - self.since
        self.seconds[part_of(frame)] += waited
        self._wait()

    def __exit__(self, *_: object) -> None:
        self.is_on = False  # Otherwise a sample that is pending would start the timer again.
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, self.previous)

    def percentages(self) -> list[str]:
        return [f"{self.seconds[part] / self.seconds.total():.0%}" for part in PARTS]


class Products(profile):
    """Times the matrix products. Profiling slows all else, so take their share of an unprofiled window."""

    def __init__(self) -> None:
        super().__init__(activities=[ProfilerActivity.CPU])

    def seconds(self) -> float:
        events = (event for event in self.key_averages() if PRODUCTS.fullmatch(event.key))
        return sum(event.self_cpu_time_total for event in events) / 1e6
