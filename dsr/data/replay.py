"""A TorchRL replay buffer for whole episodes of frames."""

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor
from torchrl.data import ReplayBuffer

from dsr.data.samplers import ErrorSampler, PairSampler, StepSampler
from dsr.data.storage import FrameStorage, Returns, slot_layout
from dsr.data.writer import EpisodeWriter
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
    ) -> None:
        returns, rng = returns or Returns(), np.random.default_rng(seed)
        layout = slot_layout(spec, len(returns.pellet_values()), rescalable)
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

    def sample_frames(self, size: int) -> Tensor:
        return torch.from_numpy(self.storage.arrays["pixels"][self.sampler.draw(self.storage, size)])

    def rescale(self, change: float) -> None:
        """The factor on the task's rewards has changed by this much. Bonuses stay as they are."""
        arrays = self.storage.arrays
        arrays["reward"] += np.float32(change) * arrays["task_reward"]


def _as_it_is(batch: TensorDict) -> TensorDict:
    return batch
