"""Writing collected steps into a replay's rings."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor
from torchrl.data.replay_buffers import Writer

from dsr.data.storage import FrameStorage, Slots

Step = dict[Any, np.ndarray]


class EpisodeWriter(Writer):
    """Takes batches [envs, time]. It stores `next.training_reward` where there is one, else `next.reward`."""

    _storage: FrameStorage

    def __init__(self, death_window: int) -> None:
        super().__init__()
        self.death_window = death_window

    def add(self, data: TensorDict) -> Tensor:
        """One step of every env."""
        return self.extend(data.unsqueeze(1))

    def extend(self, data: TensorDict) -> Tensor:
        """Returns each step's env and slot."""
        columns = {key: value.cpu().numpy() for key, value in data.items(True, True)}
        places = [
            self._write({key: value[:, t] for key, value in columns.items()}) for t in range(data.shape[1])
        ]
        return torch.from_numpy(np.concatenate(places, axis=1).T)

    def _write(self, step: Step) -> Slots:
        storage = self._storage
        envs, keys = np.arange(len(storage.written)), storage.spec.shapes
        if len(beginning := np.flatnonzero(step["is_init"])):
            self._append(
                beginning, {key: step[key][beginning] for key in keys}, **self._first_state_columns()
            )
        here = Slots(envs, (storage.written - 1) % storage.capacity)
        storage.set(here, self._step_columns(step))
        reached = {key: step["next", key] for key in keys}
        self._append(envs, reached, **self._next_state_columns(here))
        for env in np.flatnonzero(step.get(("next", "life_lost"), ())):
            self._mark_death_window(int(env))
        return here

    def _first_state_columns(self) -> dict[str, Any]:
        return {"step": 0}

    def _step_columns(self, step: Step) -> dict[str, Any]:
        return {
            "acted": True,
            "action": step["action"],
            "reward": step.get(("next", "training_reward"), step["next", "reward"])[:, 0],
            "terminated": step["next", "terminated"][:, 0],
        }

    def _next_state_columns(self, previous: Slots) -> dict[str, Any]:
        return {"step": self._storage.arrays["step"][previous] + 1}

    def _append(self, envs: np.ndarray, observation: dict[str, Any], **fields: Any) -> None:
        storage = self._storage
        if storage.spec.frame_stack > 1:
            observation["pixels"] = observation["pixels"][:, -1:]
        slots = Slots(envs, storage.written[envs] % storage.capacity)
        storage.set(slots, {**observation, **fields, "acted": False, "doomed": False})
        storage.written[envs] += 1

    def _mark_death_window(self, env: int) -> np.ndarray:
        """Mark the last steps before a lost life, in which the player may be dead. Returns their slots."""
        arrays, capacity = self._storage.arrays, self._storage.capacity
        last = self._storage.written[env] - 1
        steps = min(self.death_window, arrays["step"][env, last % capacity], capacity - 1)
        slots = np.arange(last - steps, last) % capacity
        arrays["doomed"][env, slots] = True
        return slots

    # The storage holds the cursors, so there is nothing to save.

    def _empty(self, empty_write_count: bool = True) -> None: ...
    def dumps(self, path: Path) -> None: ...
    def loads(self, path: Path) -> None: ...
    def load_state_dict(self, state_dict: dict[str, Any]) -> None: ...

    def state_dict(self) -> dict[str, Any]:
        return {}
