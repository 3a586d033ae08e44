"""A replay's storage. It keeps each frame once, and builds frame stacks when it is read."""

import gzip
import math
import os
import zlib
from contextlib import nullcontext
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

Layout = dict[str, tuple[tuple[int, ...], type]]


class Slots(NamedTuple):
    """Indices into the ring buffers."""

    envs: np.ndarray
    slots: np.ndarray


def slot_layout(spec: EnvSpec) -> Layout:
    """The columns of a slot, which holds one state and, once `acted`, the step that was taken from it.

    `doomed` marks the last steps before a lost life. Saved replays hold the columns in this order.
    """
    layout: Layout = {}
    for key, shape in spec.single_frame().shapes.items():
        layout[key] = shape, np.uint8 if key in BYTE_KEYS else np.bool_ if key == ACTION_MASK else np.float32
    layout["step"] = (), np.int32
    action_shape = () if isinstance(spec.action, Choice) else (len(spec.action.sizes),)
    layout["action"] = action_shape, np.float32 if isinstance(spec.action, Amounts) else np.int32
    layout["reward"] = (), np.float32
    return layout | dict.fromkeys(("acted", "terminated", "doomed"), ((), np.bool_))


def bytes_per_step(layout: Layout) -> int:
    return sum(math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in layout.values())


class FrameStorage(Storage):
    """One ring buffer for each env.

    An episode's last state takes a slot of its own, which is never marked `acted`. Nor is each env's newest
    state, so a run that resumes with new episodes leaves the old ones truncated.
    """

    def __init__(self, spec: EnvSpec, layout: Layout, envs: int, capacity: int) -> None:
        super().__init__(envs * capacity, compilable=True)  # Otherwise it takes locks between processes.
        self.spec, self.capacity = spec, capacity
        self.arrays: Arrays = {
            key: np.zeros((envs, capacity, *shape), dtype) for key, (shape, dtype) in layout.items()
        }
        self.written = np.zeros(envs, np.int64)
        self.first_env = 0
        """The number of this rank's first env, among those of all ranks."""
        self.pinned = False
        """Whether stacks are built in memory that a GPU reads directly."""

    def oldest(self) -> np.ndarray:
        """For each env, the number of its oldest usable write.

        Earlier ones are overwritten, or lack the frames that their stack needs.
        """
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

    def state_keys(self) -> list[str]:
        """The columns that describe a state."""
        return list(self.spec.shapes)

    def _states(self, envs: np.ndarray, slots: np.ndarray, wanted: np.ndarray | None = None) -> Arrays:
        """Observations with their frame stacks, which are zero before the episode's start.

        Stacks that are not `wanted` are left uninitialised.
        """
        stacked = self.spec.frame_stack > 1
        keys = [key for key in self.state_keys() if not (stacked and key == "pixels")]
        states = {key: self.arrays[key][envs, slots] for key in keys}
        if stacked:
            shape = len(envs), *self.spec.shapes["pixels"][1:], self.spec.frame_stack
            stacks = torch.empty(shape, dtype=torch.uint8, pin_memory=self.pinned).numpy()
            rows = np.arange(len(envs)) if wanted is None else np.flatnonzero(wanted)
            scans.stack_frames(rows, envs, slots, self.arrays["step"], self.arrays["pixels"], stacks)
            states["pixels"] = stacks.transpose(0, 3, 1, 2)
        return states

    def transitions(self, envs: np.ndarray, slots: np.ndarray) -> TensorDict:
        """Single steps, with the keys that a collector gives them."""
        outcome = {key: self.arrays[key][envs, slots, None] for key in ("reward", "terminated")}
        reached = self._states(envs, (slots + 1) % self.capacity) | outcome
        batch = as_tensordict(self._states(envs, slots) | {"action": self.actions(envs, slots)}, len(envs))
        return batch.set("next", as_tensordict(reached, len(envs)))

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
        """Write one file for each env, so that any number of ranks can read them back.

        Images are not compressed, since gigabytes of them would hold up every checkpoint.
        """
        Path(path).mkdir(exist_ok=True)
        compresses = "pixels" not in self.arrays
        for env, written in enumerate(self.written):
            with (
                atomic_writer(self._file(path, env, compresses)) as raw,
                gzip.GzipFile("", "wb", 1, raw, mtime=0) if compresses else nullcontext(raw) as file,
            ):
                file.write(written.astype("<i8").tobytes())
                for array in self.arrays.values():
                    file.write(array[env, :written].reshape(-1).view(np.uint8).data)

    def loads(self, path: Path, gaps: dict[str, int] | None = None) -> None:
        """`gaps` gives, for a column, the bytes of each slot that an older format has ahead of it."""
        self._empty()
        for env in range(len(self.written)):
            is_compressed = self._file(path, env, True).is_file()
            if not (name := self._file(path, env, is_compressed)).is_file():
                raise DsrError(f"The replay in {path} is missing. The run still loads, but it cannot resume.")
            try:
                with gzip.open(name) if is_compressed else name.open("rb") as file:
                    self._read(file, env, gaps or {})
            except (EOFError, gzip.BadGzipFile, zlib.error):
                raise DsrError(f"{name} is damaged. Restore it or train again.") from None

    def _read(self, file: Any, env: int, gaps: dict[str, int]) -> None:
        written = self.written[env] = int.from_bytes(file.read(8), "little")
        for key, array in self.arrays.items():
            filled = array[env, :written]
            file.seek(len(filled) * gaps.get(key, 0), os.SEEK_CUR)
            if not written or file.readinto(filled.reshape(-1).view(np.uint8).data) != filled.nbytes:
                raise EOFError
        file.read(1)  # At its end, gzip checks the checksum.

    def _file(self, folder: Path, env: int, is_compressed: bool) -> Path:
        return Path(folder, f"env-{self.first_env + env}.bin{'.gz' if is_compressed else ''}")
