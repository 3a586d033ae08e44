"""A replay's storage. It keeps each frame once, and builds stacks, returns and pairs when it is read."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor
from torchrl.data.replay_buffers import Storage

from dsr.data import scans
from dsr.envs.actions import ACTION_MASK, Amounts, Choice
from dsr.envs.base import as_tensordict
from dsr.envs.observations import Arrays
from dsr.envs.spec import BYTE_KEYS, EnvSpec
from dsr.errors import DsrError
from dsr.files import atomic_writer
from dsr.functional.effort import epsilon_greedy_probs

NEGLIGIBLE_DISCOUNT = 0.01
Layout = dict[str, tuple[tuple[int, ...], type]]


class Slots(NamedTuple):
    """Places in the rings."""

    envs: np.ndarray
    slots: np.ndarray


@dataclass
class Returns:
    """How a transition's rewards are summed."""

    n_step: int = 1
    gamma: float = 0.99
    pellet_values: Callable[[], Tensor] = lambda: torch.zeros(0)


def slot_layout(spec: EnvSpec, pellets: int, rescalable: bool = False, guided: bool = False) -> Layout:
    """A slot holds one state and, once `acted`, the step that was taken from it."""
    layout: Layout = {}
    for key, shape in spec.single_frame().shapes.items():
        layout[key] = shape, np.uint8 if key in BYTE_KEYS else np.bool_ if key == ACTION_MASK else np.float32
    layout |= dict.fromkeys(("step", "action", "greedy", "pellet"), ((), np.int32))
    if not isinstance(spec.action, Choice):
        dtype = np.float32 if isinstance(spec.action, Amounts) else np.int32
        layout["action"] = (len(spec.action.sizes),), dtype
    layout |= dict.fromkeys(("reward", "epsilon"), ((), np.float32))
    layout |= dict.fromkeys(("acted", "terminated", "doomed"), ((), np.bool_))
    layout["collected"] = (pellets,), np.bool_
    if rescalable:
        layout["task_reward"] = (), np.float32
    if guided:
        layout["paid_in"] = (), np.int32
    return layout


def bytes_per_step(layout: Layout) -> int:
    return sum(math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in layout.values())


class FrameStorage(Storage):
    """One ring for each env. An episode's true last observation takes a slot of its own, never `acted`.

    So does each env's newest state: a run that resumes with new episodes leaves the old ones truncated.
    """

    def __init__(self, spec: EnvSpec, layout: Layout, envs: int, capacity: int, returns: Returns) -> None:
        super().__init__(envs * capacity, compilable=True)  # Otherwise it takes locks between processes.
        self.spec, self.capacity, self.returns = spec, capacity, returns
        self.arrays: Arrays = {
            key: np.zeros((envs, capacity, *shape), dtype) for key, (shape, dtype) in layout.items()
        }
        self.written = np.zeros(envs, np.int64)
        self.first_env = 0
        """The number of this rank's first env, among those of all ranks."""
        self.pinned = False
        """Whether stacks are built in memory that a GPU reads directly."""

    def oldest(self) -> np.ndarray:
        """Each ring's first usable write. Those before it are gone, or only serve as frame history."""
        is_full = self.written > self.capacity
        return np.where(is_full, self.written - self.capacity + self.spec.frame_stack - 1, 0)

    def _usable(self) -> np.ndarray:
        usable = self.arrays["acted"].copy()
        full = np.flatnonzero(self.written > self.capacity)
        for age in range(self.spec.frame_stack - 1):
            usable[full, (self.written[full] + age) % self.capacity] = False
        return usable

    def __len__(self) -> int:
        return int(np.count_nonzero(self._usable()))

    def contains(self, item: int) -> bool:
        return 0 <= item < len(self)

    def get(self, index: Any) -> TensorDict:
        """Transitions, from a sampler's slots or by their positions among all that are stored."""
        if isinstance(index, tuple):
            return self.transitions(*index)
        places = np.flatnonzero(self._usable())[index]
        transitions = self.transitions(*np.divmod(np.atleast_1d(places), self.capacity))
        return transitions if places.ndim else transitions[0]

    def set(self, cursor: Slots, data: dict[str, Any], *, set_cursor: bool = True) -> None:
        for key, value in data.items():
            self.arrays[key][cursor] = value

    def actions(self, envs: np.ndarray, slots: np.ndarray) -> np.ndarray:
        stored = self.arrays["action"][envs, slots]
        return stored.astype(np.int64) if stored.dtype == np.int32 else stored

    def _states(self, envs: np.ndarray, slots: np.ndarray, wanted: np.ndarray | None = None) -> Arrays:
        """Whole observations, with stacks zero before the episode's start. Unwanted stacks are left unset."""
        stacked = self.spec.frame_stack > 1
        keys = [key for key in ("collected", *self.spec.shapes) if not (stacked and key == "pixels")]
        states = {key: self.arrays[key][envs, slots] for key in keys}
        if stacked:
            shape = len(envs), *self.spec.shapes["pixels"][1:], self.spec.frame_stack
            stacks = torch.empty(shape, dtype=torch.uint8, pin_memory=self.pinned).numpy()
            rows = np.arange(len(envs)) if wanted is None else np.flatnonzero(wanted)
            scans.stack_frames(rows, envs, slots, self.arrays["step"], self.arrays["pixels"], stacks)
            states["pixels"] = stacks.transpose(0, 3, 1, 2)
        return states

    def transitions(self, envs: np.ndarray, slots: np.ndarray) -> TensorDict:
        """Steps with their n-step and Monte Carlo returns, in which pellets have today's values."""
        gamma, size = self.returns.gamma, len(envs)
        columns = [self.arrays[key] for key in ("acted", "reward", "terminated", "pellet")]
        columns.append(self.returns.pellet_values().numpy())
        reward, next_slots, discount = scans.discounted_returns(
            envs, slots, self.returns.n_step, gamma, *columns
        )
        horizon = math.ceil(math.log(NEGLIGIBLE_DISCOUNT, gamma))
        monte_carlo, cut_slots, cut_discount = scans.discounted_returns(envs, slots, horizon, gamma, *columns)
        cut_discount[cut_discount <= NEGLIGIBLE_DISCOUNT] = 0
        steps = {
            "action": self.actions(envs, slots),
            "index": np.stack([envs, slots], -1),
            "reward": reward,
            "discount": discount,
            "steps_to_next_obs": ((next_slots - slots) % self.capacity)[:, None],
            "monte_carlo_return": monte_carlo,
            "cut_discount": cut_discount,
        }
        terminated = (discount == 0)[:, None]
        done = ~self.arrays["acted"][envs, next_slots][:, None]
        outcome = {"reward": reward[:, None], "terminated": terminated, "done": done | terminated}
        batch = as_tensordict(self._states(envs, slots) | steps, size)
        batch["next"] = as_tensordict(self._states(envs, next_slots) | outcome, size)
        batch["cut"] = as_tensordict(self._states(envs, cut_slots, cut_discount > 0), size)
        return batch

    def pairs(self, start: Slots, length: np.ndarray, horizon: int) -> TensorDict:
        """Single observations `length` steps apart, and the actions between."""
        arrays, size, rows = self.arrays, len(length), start.envs[:, None]
        between = rows, (start.slots[:, None] + np.arange(horizon - 1)) % self.capacity
        batch = as_tensordict({"length": length, "actions": self.actions(*between)}, size)
        action = self.spec.action
        mask = torch.from_numpy(arrays[ACTION_MASK][between]) if ACTION_MASK in arrays else None
        # Slots that are past a pair's end may never have been written, and so allow nothing.
        at_random = action.uniform_mean(mask).nan_to_num()
        if isinstance(action, Choice):
            greedy = torch.from_numpy(arrays["greedy"][between]).long()
            epsilon = torch.from_numpy(arrays["epsilon"][between])
            batch["action_probs"] = epsilon_greedy_probs(greedy, epsilon, at_random)
        else:  # Only random play stores these.
            batch["actions"] = action.encoded(batch["actions"])
            batch["action_probs"] = at_random.expand(batch["actions"].shape)
        for name, first in (("pair", start.slots), ("next_pair", start.slots + 1)):
            pair = rows, np.stack([first, start.slots + length], 1) % self.capacity
            batch[name] = as_tensordict({key: arrays[key][pair] for key in self.spec.shapes}, size)
        return batch

    def _empty(self) -> None:
        self.written[:] = 0
        self.arrays["acted"][:] = False

    def state_dict(self) -> dict[str, Tensor]:
        filled = {key: array[:, : self.written.max()] for key, array in self.arrays.items()}
        return {key: torch.tensor(array) for key, array in (filled | {"written": self.written}).items()}

    def load_state_dict(self, state_dict: dict[str, Tensor]) -> None:
        self._empty()
        self.written[:] = state_dict["written"].numpy()
        for key, array in self.arrays.items():
            array[:, : self.written.max()] = state_dict[key].numpy()

    def dumps(self, path: Path) -> None:
        """One file for each env, straight from memory, so that any number of ranks can read them back."""
        Path(path).mkdir(exist_ok=True)
        for env, written in enumerate(self.written):
            with atomic_writer(self._file(path, env)) as file:
                file.write(written.astype("<i8").tobytes())
                for array in self.arrays.values():
                    file.write(array[env, :written].reshape(-1).data)

    def loads(self, path: Path) -> None:
        self._empty()
        for env in range(len(self.written)):
            if not self._file(path, env).is_file():
                raise DsrError(f"The replay in {path} is missing. The run still loads, but it cannot resume.")
            with self._file(path, env).open("rb") as file:
                written = self.written[env] = int.from_bytes(file.read(8), "little")
                rings = [array[env, :written].reshape(-1) for array in self.arrays.values()]
                if not written or any(file.readinto(ring.data) != ring.nbytes for ring in rings):
                    raise DsrError(f"{file.name} is damaged: it ends too soon. Restore it or train again.")

    def _file(self, folder: Path, env: int) -> Path:
        return Path(folder, f"env-{self.first_env + env}.bin")
