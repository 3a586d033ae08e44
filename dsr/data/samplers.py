"""Which of a replay's steps are drawn."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchrl.data.replay_buffers import Sampler

from dsr.data import scans
from dsr.data.storage import FrameStorage, Slots
from dsr.errors import DsrError

MOST_TRIES = 10_000


class StepSampler(Sampler):
    """Draws steps uniformly, including the first and last steps of episodes."""

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__()
        self.rng = rng

    def sample(self, storage: FrameStorage, batch_size: int) -> tuple[Slots, dict[str, Any]]:
        return self.draw(storage, batch_size), {}

    def is_usable(self, storage: FrameStorage, slots: Slots) -> np.ndarray:
        return storage.arrays["acted"][slots]

    def draw(self, storage: FrameStorage, size: int) -> Slots:
        """Rejection sampling, whose cost does not grow with the replay."""
        ends = np.cumsum(storage.written - storage.oldest())
        if not ends[-1]:
            raise RuntimeError("Cannot sample from an empty replay.")
        chosen = np.empty((2, 0), np.int64)
        for _ in range(MOST_TRIES):
            draws = self.rng.integers(ends[-1], size=2 * size)
            envs = np.searchsorted(ends, draws, side="right")
            slots = (storage.written[envs] - (ends[envs] - draws)) % storage.capacity
            usable = self.is_usable(storage, Slots(envs, slots))
            chosen = np.concatenate([chosen, [envs[usable], slots[usable]]], axis=1)
            if chosen.shape[1] >= size:
                return Slots(chosen[0, :size], chosen[1, :size])
        raise DsrError("Every stored step lies in a death window. Lower partitions.death_window.")

    def update_priority(self, index: Tensor, priority: Tensor, *, storage: Any = None) -> None:
        """Uniform sampling has no priorities."""

    def _empty(self) -> None: ...

    def state_dict(self) -> dict[str, Any]:
        return {"rng": self.rng.bit_generator.state}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.rng.bit_generator.state = state_dict["rng"]

    def dumps(self, path: Path) -> None:
        Path(path).mkdir(exist_ok=True)
        torch.save(self.state_dict(), Path(path, "state.pt"))

    def loads(self, path: Path) -> None:
        self.load_state_dict(torch.load(Path(path, "state.pt"), weights_only=True))


class PairSampler(StepSampler):
    """Draws pairs of states from one episode. Neither state lies in a death window."""

    def is_usable(self, storage: FrameStorage, slots: Slots) -> np.ndarray:
        return storage.arrays["acted"][slots] & ~storage.arrays["doomed"][slots]

    def lengths(self, storage: FrameStorage, start: Slots, horizon: int) -> np.ndarray:
        farthest = scans.reach(*start, horizon - 1, storage.arrays["acted"], storage.arrays["doomed"])
        return 1 + self.rng.integers(farthest)

    def short_lengths(self, storage: FrameStorage, start: Slots) -> np.ndarray:
        wanted = self.rng.geometric(0.5, len(start.envs))
        farthest = scans.reach(*start, wanted.max(), storage.arrays["acted"], storage.arrays["doomed"])
        return np.minimum(wanted, farthest)
