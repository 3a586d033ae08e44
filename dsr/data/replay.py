"""A TorchRL replay buffer that keeps episodes in order, and each frame only once."""

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor
from torchrl.data import ReplayBuffer

from dsr.data.samplers import PairSampler, StepSampler
from dsr.data.storage import FrameStorage
from dsr.data.writer import EpisodeWriter
from dsr.envs.base import as_tensordict


class FrameReplay(ReplayBuffer):
    """`extend` takes a collector's batch, and `sample` gives transitions."""

    def __init__(self, storage: FrameStorage, writer: EpisodeWriter, sampler: StepSampler) -> None:
        super().__init__(storage=storage, writer=writer, sampler=sampler, collate_fn=_as_it_is)
        self.pair_sampler = PairSampler(sampler.rng)

    def sample_near_pairs(self, size: int) -> TensorDict:
        """Pairs of states from one episode, with the first action between them.

        Their gap is geometric, and half of them are one step apart.
        """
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

    def history(self, newest: int | None = None) -> TensorDict:
        """Every stored state, or the `newest` so many of each env: env by env, oldest first.

        A state that is `acted` is followed by its next state.
        """
        storage = self.storage
        firsts = np.maximum(storage.oldest(), storage.written - (newest or storage.capacity))
        spans = list(map(np.arange, firsts, storage.written))
        envs = np.repeat(np.arange(len(spans)), list(map(len, spans)))
        slots = np.concatenate(spans) % storage.capacity
        keys = [*storage.spec.shapes, "step", "acted", "terminated"]
        columns = {key: storage.arrays[key][envs, slots] for key in keys}
        return as_tensordict(columns | {"action": storage.actions(envs, slots)}, len(envs))

    def sample_frames(self, size: int) -> Tensor:
        return torch.from_numpy(self.storage.arrays["pixels"][self.sampler.draw(self.storage, size)])


def _as_it_is(batch: TensorDict) -> TensorDict:
    return batch
