"""Writing collected steps into a replay's rings."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor
from torchrl.data.replay_buffers import Writer

from dsr.data.storage import FrameStorage, Slots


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

    def _write(self, step: dict[Any, np.ndarray]) -> Slots:
        storage = self._storage
        envs, keys = np.arange(len(storage.written)), storage.spec.shapes
        if len(beginning := np.flatnonzero(step["is_init"])):
            self._append(beginning, {key: step[key][beginning] for key in keys}, step=0, collected=False)
        here = Slots(envs, (storage.written - 1) % storage.capacity)
        pellet = step.get("pellet", np.full(len(envs), -1))
        taken = {
            "acted": True,
            "action": step["action"],
            "greedy": step.get("greedy", 0),
            "epsilon": step.get("epsilon", 1),
            "reward": step.get(("next", "training_reward"), step["next", "reward"])[:, 0],
            "terminated": step["next", "terminated"][:, 0],
            "pellet": pellet,
        }
        if "task_reward" in storage.arrays:
            taken["task_reward"] = step.get(("next", "task_reward"), step["next", "reward"])[:, 0]
        if "paid_in" in storage.arrays:
            taken["paid_in"] = step["paid_in"]
        storage.set(here, taken)

        collected = storage.arrays["collected"][here]
        collected[pellet >= 0, pellet[pellet >= 0]] = True
        reached = {key: step["next", key] for key in keys}
        self._append(envs, reached, step=storage.arrays["step"][here] + 1, collected=collected)
        for env in np.flatnonzero(step.get(("next", "life_lost"), ())):
            self._condemn(int(env))
        return here

    def _append(self, envs: np.ndarray, observation: dict[str, Any], **fields: Any) -> None:
        storage = self._storage
        if storage.spec.frame_stack > 1:
            observation["pixels"] = observation["pixels"][:, -1:]
        slots = Slots(envs, storage.written[envs] % storage.capacity)
        storage.set(slots, {**observation, **fields, "acted": False, "doomed": False})
        storage.written[envs] += 1

    def _condemn(self, env: int) -> None:
        """The last steps before a lost life give no pairs and no pellets."""
        arrays, capacity = self._storage.arrays, self._storage.capacity
        last = self._storage.written[env] - 1
        steps = min(self.death_window, arrays["step"][env, last % capacity], capacity - 1)
        slots = np.arange(last - steps, last) % capacity
        arrays["doomed"][env, slots] = True
        arrays["pellet"][env, slots] = -1

    # The storage holds the cursors, so there is nothing to save.

    def _empty(self, empty_write_count: bool = True) -> None: ...
    def dumps(self, path: Path) -> None: ...
    def loads(self, path: Path) -> None: ...
    def load_state_dict(self, state_dict: dict[str, Any]) -> None: ...

    def state_dict(self) -> dict[str, Any]:
        return {}
