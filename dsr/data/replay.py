"""A replay that keeps each frame once, and builds stacks, returns and pairs when it samples."""

import math
from pathlib import Path

import numpy as np
import psutil
import torch
from tensordict import TensorDict
from torch import Tensor
from torchrl.data import ReplayBuffer, TensorStorage

from dsr.data import scans
from dsr.envs.base import as_tensordict
from dsr.envs.observations import Arrays
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError
from dsr.files import atomic_writer
from dsr.functional.effort import epsilon_greedy_probs

NEGLIGIBLE_DISCOUNT = 0.01
CANDIDATES_PER_SAMPLE = 16
UNSEEN_ERROR, LEAST_ERROR = 1.0, 1e-3
Layout = dict[str, tuple[tuple[int, ...], type]]


def slot_layout(spec: EnvSpec, pellets: int) -> Layout:
    """A slot holds one state and, once `acted`, the step that was taken from it."""
    shapes = spec.single_frame().shapes
    layout: Layout = {
        key: (shape, np.uint8 if key in ("grid", "pixels") else np.float32) for key, shape in shapes.items()
    }
    scalars = {"step": np.int32, "action": np.int32, "greedy": np.int32, "pellet": np.int32}
    layout |= {key: ((), dtype) for key, dtype in scalars.items()}
    layout |= {key: ((), np.float32) for key in ("reward", "epsilon")}
    layout |= {key: ((), np.bool_) for key in ("acted", "terminated", "doomed")}
    return layout | {"collected": ((pellets,), np.bool_)}


def bytes_per_step(spec: EnvSpec, pellets: int) -> int:
    return sum(
        math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in slot_layout(spec, pellets).values()
    )


def check_fits_in_memory(spec: EnvSpec, pellets: int, size: int, machines: int) -> None:
    needed, memory = size * bytes_per_step(spec, pellets) / machines, psutil.virtual_memory().total
    if needed > memory:
        raise DsrError(
            f"A replay of {size:,} steps needs {needed / 1e9:,.1f} GB, and this machine has "
            f"{memory / 1e9:,.1f} GB of memory. Lower replay.size."
        )


def replay_folder(checkpoint: Path, steps: int) -> Path:
    """Named by its step, so that a checkpoint can only ever meet its own replay."""
    return checkpoint.parent / f"replay-{steps}"


class FrameReplay(ReplayBuffer):
    """One ring for each env. An episode's true last observation takes a slot of its own, never `acted`.

    So does each env's newest state: a run that resumes with new episodes leaves the old ones truncated.
    """

    def __init__(
        self,
        spec: EnvSpec,
        envs: int,
        capacity: int,
        pellets: int,
        death_window: int,
        seed: int,
        pinned: bool = False,
    ) -> None:
        self.arrays: Arrays = {
            key: np.zeros((envs, capacity, *shape), dtype)
            for key, (shape, dtype) in slot_layout(spec, pellets).items()
        }
        super().__init__(storage=TensorStorage(as_tensordict(self.arrays, envs)))
        self.spec, self.capacity, self.death_window = spec, capacity, death_window
        self.pinned = pinned
        """Whether stacks are built in memory that a GPU reads directly."""
        self.errors = np.full((envs, capacity), UNSEEN_ERROR, np.float32)
        """Each step's error when it was last replayed."""
        self.written = np.zeros(envs, np.int64)
        self.rng = np.random.default_rng(seed)

    def __len__(self) -> int:
        return int(np.minimum(self.written, self.capacity).sum())

    def extend(self, batch: TensorDict) -> None:
        """Store a batch [envs, time] that holds `next.training_reward`, and `pellet` if there are pellets."""
        arrays, envs = self.arrays, np.arange(len(self.written))
        columns = {key: value.numpy() for key, value in batch.items(True, True)}
        for t in range(batch.shape[1]):
            step = {key: value[:, t] for key, value in columns.items()}
            if len(beginning := np.flatnonzero(step["is_init"])):
                opening = {key: step[key][beginning] for key in self.spec.shapes}
                self._append(beginning, opening, step=0, collected=False)
            here = envs, (self.written - 1) % self.capacity
            for key in ("action", "greedy", "epsilon"):
                arrays[key][here] = step[key]
            arrays["acted"][here] = True
            arrays["reward"][here] = step["next", "training_reward"][:, 0]
            arrays["terminated"][here] = step["next", "terminated"][:, 0]
            pellet = arrays["pellet"][here] = step.get("pellet", np.full(len(envs), -1))
            collected = arrays["collected"][here]
            collected[pellet >= 0, pellet[pellet >= 0]] = True
            reached = {key: step["next", key] for key in self.spec.shapes}
            self._append(envs, reached, step=arrays["step"][here] + 1, collected=collected)
            for env in np.flatnonzero(step.get(("next", "life_lost"), ())):
                self._condemn(int(env))

    def _append(self, envs: np.ndarray, observation: Arrays, **fields: np.ndarray | int) -> None:
        slots = envs, self.written[envs] % self.capacity
        if self.spec.frame_stack > 1:
            observation = observation | {"pixels": observation["pixels"][:, -1:]}
        for key, value in {**observation, **fields, "acted": False, "doomed": False}.items():
            self.arrays[key][slots] = value
        self.errors[slots] = UNSEEN_ERROR
        self.written[envs] += 1

    def _condemn(self, env: int) -> None:
        """The last steps before a lost life give no pairs and no pellets."""
        last = self.written[env] - 1
        steps = min(self.death_window, self.arrays["step"][env, last % self.capacity], self.capacity - 1)
        slots = np.arange(last - steps, last) % self.capacity
        self.arrays["doomed"][env, slots] = True
        self.arrays["pellet"][env, slots] = -1

    def _draw(self, size: int, for_pairs: bool) -> tuple[np.ndarray, np.ndarray]:
        """Uniform steps, by rejection. The oldest slots of a full ring only serve as frame history."""
        oldest = np.where(
            self.written > self.capacity, self.written - self.capacity + self.spec.frame_stack - 1, 0
        )
        ends = np.cumsum(self.written - oldest)
        chosen = np.empty((2, 0), np.int64)
        for _ in range(10_000):
            draws = self.rng.integers(ends[-1], size=2 * size)
            envs = np.searchsorted(ends, draws, side="right")
            slots = (self.written[envs] - (ends[envs] - draws)) % self.capacity
            usable = self.arrays["acted"][envs, slots]
            if for_pairs:
                usable &= ~self.arrays["doomed"][envs, slots]
            chosen = np.concatenate([chosen, [envs[usable], slots[usable]]], axis=1)
            if chosen.shape[1] >= size:
                return chosen[0, :size], chosen[1, :size]
        raise DsrError("Every stored step lies in a death window. Lower partitions.death_window.")

    def _draw_by_error(self, size: int, power: float) -> tuple[np.ndarray, np.ndarray]:
        """Prioritised replay (Schaul et al. 2016, Eq. 1) among uniform candidates, so with no sum tree."""
        envs, slots = self._draw(CANDIDATES_PER_SAMPLE * size, for_pairs=False)
        weights = (self.errors[envs, slots].astype(np.float64) + LEAST_ERROR) ** power
        chosen = self.rng.choice(len(weights), size, p=weights / weights.sum())
        return envs[chosen], slots[chosen]

    def note_errors(self, index: Tensor, errors: Tensor) -> None:
        """`index` is that of a batch of transitions."""
        self.errors.flat[index.numpy()] = errors.float().cpu().numpy()

    def _states(self, envs: np.ndarray, slots: np.ndarray, wanted: np.ndarray | None = None) -> Arrays:
        """Whole observations, with stacks zero before the episode's start. Unwanted stacks are left unset."""
        states = {
            key: self.arrays[key][envs, slots] for key in ("collected", *self.spec.shapes) if key != "pixels"
        }
        if self.spec.frame_stack > 1:
            shape = len(envs), *self.spec.shapes["pixels"][1:], self.spec.frame_stack
            stacks = torch.empty(shape, dtype=torch.uint8, pin_memory=self.pinned).numpy()
            rows = np.arange(len(envs)) if wanted is None else np.flatnonzero(wanted)
            scans.stack_frames(rows, envs, slots, self.arrays["step"], self.arrays["pixels"], stacks)
            states["pixels"] = stacks.transpose(0, 3, 1, 2)
        elif "pixels" in self.arrays:
            states["pixels"] = self.arrays["pixels"][envs, slots]
        return states

    def sample_transitions(
        self, size: int, n_step: int, gamma: float, pellet_values: Tensor, priority: float = 0.0
    ) -> TensorDict:
        """Steps with their n-step and Monte Carlo returns, in which pellets have today's values."""
        envs, slots = self._draw_by_error(size, priority) if priority else self._draw(size, for_pairs=False)
        rewards = (
            *(self.arrays[key] for key in ("acted", "reward", "terminated", "pellet")),
            pellet_values.numpy(),
        )
        reward, next_slots, discount = scans.discounted_returns(envs, slots, n_step, gamma, *rewards)
        horizon = math.ceil(math.log(NEGLIGIBLE_DISCOUNT, gamma))
        monte_carlo, cut_slots, cut_discount = scans.discounted_returns(envs, slots, horizon, gamma, *rewards)
        cut_discount[cut_discount <= NEGLIGIBLE_DISCOUNT] = 0
        steps = {
            "action": self.arrays["action"][envs, slots].astype(np.int64),
            "index": envs * self.capacity + slots,
            "reward": reward,
            "discount": discount,
        }
        steps |= {"monte_carlo_return": monte_carlo, "cut_discount": cut_discount}
        batch = as_tensordict(self._states(envs, slots) | steps, size)
        batch["next"] = as_tensordict(self._states(envs, next_slots), size)
        batch["cut"] = as_tensordict(self._states(envs, cut_slots, cut_discount > 0), size)
        return batch

    def sample_pairs(self, size: int, horizon: int) -> TensorDict:
        """Single observations fewer than `horizon` steps apart in one episode, and the actions between."""
        arrays = self.arrays
        envs, slots = self._draw(size, for_pairs=True)
        length = 1 + self.rng.integers(
            scans.reach(envs, slots, horizon - 1, arrays["acted"], arrays["doomed"])
        )
        rows = envs[:, None]
        between = rows, (slots[:, None] + np.arange(horizon - 1)) % self.capacity
        batch = as_tensordict({"length": length, "actions": arrays["action"][between].astype(np.int64)}, size)
        greedy, epsilon = (torch.from_numpy(arrays[key][between]) for key in ("greedy", "epsilon"))
        batch["action_probs"] = epsilon_greedy_probs(greedy.long(), epsilon, self.spec.actions)
        for name, first in (("pair", slots), ("next_pair", slots + 1)):
            pair = rows, np.stack([first, slots + length], 1) % self.capacity
            batch[name] = as_tensordict({key: arrays[key][pair] for key in self.spec.shapes}, size)
        return batch

    def sample_frames(self, size: int) -> Tensor:
        return torch.from_numpy(self.arrays["pixels"][self._draw(size, for_pairs=False)])

    def write_rings(self, folder: Path, first_env: int) -> None:
        """One file for each env, straight from memory, so that any number of ranks can read them back."""
        for env, written in enumerate(self.written):
            with atomic_writer(folder / f"env-{first_env + env}.bin") as file:
                file.write(written.astype("<i8").tobytes())
                for array in self.arrays.values():
                    file.write(array[env, :written].reshape(-1).data)

    def read_rings(self, folder: Path, first_env: int) -> None:
        for env in range(len(self.written)):
            if not (folder / f"env-{first_env + env}.bin").is_file():
                raise DsrError(
                    f"The replay in {folder} is missing. The run still loads, but it cannot resume."
                )
            with (folder / f"env-{first_env + env}.bin").open("rb") as file:
                written = self.written[env] = int.from_bytes(file.read(8), "little")
                for array in self.arrays.values():
                    ring = array[env, :written].reshape(-1)
                    if file.readinto(ring.data) != ring.nbytes or not written:
                        raise DsrError(
                            f"{file.name} is damaged: it ends too soon. Restore it or train again."
                        )
