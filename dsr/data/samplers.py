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

CANDIDATES_PER_SAMPLE = 16
UNSEEN_ERROR, LEAST_ERROR = 1.0, 1e-3
FAVOURED_SHARE = 1 / 8
MOST_TRIES = 10_000


class StepSampler(Sampler):
    """Uniform steps, an episode's first and last among them."""

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__()
        self.rng = rng
        self.favoured = np.empty((0, 2), np.int64)
        """Steps that get a fixed share of the draws: an env, and a number among that env's writes."""

    def sample(self, storage: FrameStorage, batch_size: int) -> tuple[Slots, dict[str, Any]]:
        return self.draw_with_favoured(storage, batch_size), {}

    def draw_with_favoured(self, storage: FrameStorage, size: int) -> Slots:
        envs, writes = self.favoured.T
        kept = self.favoured[writes >= storage.oldest()[envs]]
        if not len(kept):
            return self.draw(storage, size)
        envs, writes = self.rng.choice(kept, int(FAVOURED_SHARE * size)).T
        others = self.draw(storage, size - len(envs))
        return Slots(*np.concatenate([[envs, writes % storage.capacity], others], axis=1))

    def is_usable(self, storage: FrameStorage, slots: Slots) -> np.ndarray:
        return storage.arrays["acted"][slots]

    def draw(self, storage: FrameStorage, size: int) -> Slots:
        """By rejection, so that the cost does not grow with the replay."""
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
        """Uniform steps have none."""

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


class ErrorSampler(StepSampler):
    """Prioritised replay (Schaul et al. 2016, Eq. 1) among uniform candidates, so with no sum tree."""

    def __init__(self, rng: np.random.Generator, power: float, envs: int, capacity: int) -> None:
        super().__init__(rng)
        self.power = power
        self.errors = np.full((envs, capacity), UNSEEN_ERROR, np.float32)
        """Each step's error when it was last replayed."""

    def sample(self, storage: FrameStorage, batch_size: int) -> tuple[Slots, dict[str, Any]]:
        candidates = self.draw_with_favoured(storage, CANDIDATES_PER_SAMPLE * batch_size)
        weights = (self.errors[candidates].astype(np.float64) + LEAST_ERROR) ** self.power
        chosen = self.rng.choice(len(weights), batch_size, p=weights / weights.sum())
        return Slots(candidates.envs[chosen], candidates.slots[chosen]), {}

    def extend(self, index: Tensor) -> None:
        self.errors[tuple(index.numpy().T)] = UNSEEN_ERROR

    add = extend

    def update_priority(self, index: Tensor, priority: Tensor, *, storage: Any = None) -> None:
        self.errors[tuple(index.cpu().numpy().T)] = priority.flatten().float().cpu().numpy()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"errors": torch.tensor(self.errors)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        # A replay that has never been full can change its capacity with the budget.
        saved = state_dict["errors"].cpu().numpy()[:, : self.errors.shape[1]]
        self.errors[:, : saved.shape[1]] = saved


class PairSampler(StepSampler):
    """Uniform first states outside death windows, each with a later one of its episode."""

    def is_usable(self, storage: FrameStorage, slots: Slots) -> np.ndarray:
        return storage.arrays["acted"][slots] & ~storage.arrays["doomed"][slots]

    def lengths(self, storage: FrameStorage, start: Slots, horizon: int) -> np.ndarray:
        farthest = scans.reach(*start, horizon - 1, storage.arrays["acted"], storage.arrays["doomed"])
        return 1 + self.rng.integers(farthest)

    def short_lengths(self, storage: FrameStorage, start: Slots) -> np.ndarray:
        wanted = self.rng.geometric(0.5, len(start.envs))
        farthest = scans.reach(*start, wanted.max(), storage.arrays["acted"], storage.arrays["doomed"])
        return np.minimum(wanted, farthest)
