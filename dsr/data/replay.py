"""A TorchRL replay buffer for whole episodes of frames."""

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor
from torchrl.data import ReplayBuffer

from dsr.data import scans
from dsr.data.samplers import ErrorSampler, PairSampler, StepSampler
from dsr.data.storage import FrameStorage, Returns, slot_layout
from dsr.data.writer import EpisodeWriter
from dsr.envs.base import as_tensordict
from dsr.envs.spec import EnvSpec


class FrameReplay(ReplayBuffer):
    """`extend` takes a collector's batch, and `sample` gives transitions. `capacity` is for each env."""

    def __init__(
        self,
        spec: EnvSpec,
        envs: int,
        capacity: int,
        seed: int,
        *,
        returns: Returns | None = None,
        death_window: int = 0,
        priority: float = 0.0,
        rescalable: bool = False,
        guided: bool = False,
    ) -> None:
        returns, rng = returns or Returns(), np.random.default_rng(seed)
        layout = slot_layout(spec, len(returns.pellet_values()), rescalable, guided)
        super().__init__(
            storage=FrameStorage(spec, layout, envs, capacity, returns),
            writer=EpisodeWriter(death_window),
            sampler=ErrorSampler(rng, priority, envs, capacity) if priority else StepSampler(rng),
            collate_fn=_as_it_is,
        )
        self.pair_sampler = PairSampler(rng)

    def sample_pairs(self, size: int, horizon: int) -> TensorDict:
        """Single observations fewer than `horizon` steps apart in one episode, and the actions between."""
        start = self.pair_sampler.draw(self.storage, size)
        return self.storage.pairs(start, self.pair_sampler.lengths(self.storage, start, horizon), horizon)

    def sample_near_pairs(self, size: int) -> TensorDict:
        """Pairs whose gap is geometric, half of them one step, with the first action and the last ending."""
        envs, slots = start = self.pair_sampler.draw(self.storage, size)
        length, arrays = self.pair_sampler.short_lengths(self.storage, start), self.storage.arrays
        ends = np.stack([slots, slots + length], 1) % self.storage.capacity
        steps = {
            "length": length,
            "action": self.storage.actions(*start),
            "terminated": arrays["terminated"][envs, ends[:, 1] - 1],
        }
        pair = {key: arrays[key][envs[:, None], ends] for key in self.storage.spec.shapes}
        return as_tensordict(steps, size).set("pair", as_tensordict(pair, size))

    def tally(self, column: str) -> np.ndarray:
        """How many stored steps name each partition, as their `pellet` or as the one they were `paid_in`."""
        arrays = self.storage.arrays
        named = arrays[column][arrays["acted"] & (arrays[column] >= 0)]
        return np.bincount(named, minlength=arrays["collected"].shape[-1])

    def sample_around(
        self, column: str, partition: int, before: int, after: int
    ) -> tuple[TensorDict, int] | None:
        """An episode's single observations and actions around one such step, and how many end with it.

        None of them lies in a death window, or may yet turn out to. The result is `None` if all do.
        """
        storage, arrays = self.storage, self.storage.arrays
        unsafe = self._maybe_doomed()
        if not len(choices := np.argwhere(arrays["acted"] & ~unsafe & (arrays[column] == partition))):
            return None
        env, slot = self.sampler.rng.choice(choices)
        newer_slots = (storage.written[env] - 1 - slot) % storage.capacity
        before = min(before, arrays["step"][env, slot] + 1, storage.capacity - newer_slots)
        after = scans.reach(env[None], slot[None] + 1, after, arrays["acted"], unsafe)[0]
        writes = storage.written[env] - 1 - newer_slots + np.arange(1 - before, 1 + after)
        steps = {key: arrays[key][env, writes % storage.capacity] for key in (*storage.spec.shapes, "action")}
        steps["write"] = np.stack([np.full_like(writes, env), writes], 1)
        return as_tensordict(steps, len(writes)), int(before)

    def _maybe_doomed(self) -> np.ndarray:
        """The death windows, and the latest steps of lives that go on, which the next step could doom."""
        storage, unsafe = self.storage, self.storage.arrays["doomed"].copy()
        for env, newest in enumerate(storage.written - 1):
            steps = min(self.writer.death_window, storage.arrays["step"][env, newest % storage.capacity])
            unsafe[env, np.arange(newest - steps, newest) % storage.capacity] = True
        return unsafe

    def favour(self, writes: list[Tensor]) -> None:
        """Replay these steps more often, in place of the last ones. Each is a `write` of `sample_around`."""
        self.sampler.favoured = torch.cat(writes).numpy() if writes else self.sampler.favoured[:0]

    def history(self) -> TensorDict:
        """Every stored state, env after env, oldest first. A state that is `acted` leads to the next."""
        storage = self.storage
        spans = list(map(np.arange, storage.oldest(), storage.written))
        envs = np.repeat(np.arange(len(spans)), list(map(len, spans)))
        slots = np.concatenate(spans) % storage.capacity
        keys = [*storage.spec.shapes, "step", "acted", "terminated"]
        columns = {key: storage.arrays[key][envs, slots] for key in keys}
        return as_tensordict(columns | {"action": storage.actions(envs, slots)}, len(envs))

    def sample_frames(self, size: int) -> Tensor:
        return torch.from_numpy(self.storage.arrays["pixels"][self.sampler.draw(self.storage, size)])

    def rescale(self, change: float) -> None:
        """The factor on the task's rewards has changed by this much. Bonuses stay as they are."""
        arrays = self.storage.arrays
        arrays["reward"] += np.float32(change) * arrays["task_reward"]

    def scale_bonuses(self, factor: float, task_scale: float) -> None:
        """Multiply whatever the stored rewards hold beyond `task_scale` times the task's."""
        arrays = self.storage.arrays
        of_the_task = np.float32(task_scale) * arrays["task_reward"]
        arrays["reward"][:] = of_the_task + np.float32(factor) * (arrays["reward"] - of_the_task)


def _as_it_is(batch: TensorDict) -> TensorDict:
    return batch
