"""Which steps Q-learning replays."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from dsr.data.samplers import StepSampler
from dsr.data.storage import FrameStorage, Slots

CANDIDATES_PER_SAMPLE = 16
"""Prioritised replay chooses each sample from this many uniform candidates."""

UNSEEN_ERROR, LEAST_ERROR = 1.0, 1e-3
"""The error of a step that was never replayed, and a small one that is added to all."""

FAVOURED_SHARE = 1 / 8
"""The share of draws that go to the steps of routes. Chosen on Montezuma's Revenge."""


class FavouringSampler(StepSampler):
    """Uniform steps, except that the `favoured` ones get a fixed share of each batch."""

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(rng)
        self.favoured = np.empty((0, 2), np.int64)
        """Each row is an env, and the number of a step among all that it has written."""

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


class ErrorSampler(FavouringSampler):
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
