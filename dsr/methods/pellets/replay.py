"""The replay of `ee_pretrain` and `pellet_q`."""

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor

from dsr.data import scans
from dsr.data.replay import FrameReplay
from dsr.envs.base import as_tensordict
from dsr.envs.spec import EnvSpec
from dsr.methods.pellets.returns import Returns
from dsr.methods.pellets.samplers import ErrorSampler, FavouringSampler
from dsr.methods.pellets.storage import PelletStorage, PelletWriter, pellet_layout


class PelletReplay(FrameReplay):
    """`capacity` counts the slots of each env."""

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
        layout = pellet_layout(spec, len(returns.pellet_values()), rescalable, guided)
        sampler = ErrorSampler(rng, priority, envs, capacity) if priority else FavouringSampler(rng)
        super().__init__(
            PelletStorage(spec, layout, envs, capacity, returns), PelletWriter(death_window), sampler
        )

    def sample_pairs(self, size: int, horizon: int) -> TensorDict:
        """Single observations fewer than `horizon` steps apart in one episode, and the actions between."""
        start = self.pair_sampler.draw(self.storage, size)
        return self.storage.pairs(start, self.pair_sampler.lengths(self.storage, start, horizon), horizon)

    def tally(self, column: str) -> np.ndarray:
        """For each partition, how many stored steps have it in this column: `pellet` or `paid_in`."""
        arrays = self.storage.arrays
        named = arrays[column][arrays["acted"] & (arrays[column] >= 0)]
        return np.bincount(named, minlength=arrays["collected"].shape[-1])

    def sample_around(
        self, column: str, partition: int, before: int, after: int
    ) -> tuple[TensorDict, int] | None:
        """Pick a step that has this partition in this column, and return the steps around it.

        Also returns how many of them lead up to it. None lies in a death window, or could still turn out to.
        If no such step is stored, the result is `None`.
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
        """The steps in death windows, and the latest steps of running lives, which may still turn out to be
        in one.
        """
        storage, unsafe = self.storage, self.storage.arrays["doomed"].copy()
        for env, newest in enumerate(storage.written - 1):
            steps = min(self.writer.death_window, storage.arrays["step"][env, newest % storage.capacity])
            unsafe[env, np.arange(newest - steps, newest) % storage.capacity] = True
        return unsafe

    def favour(self, writes: list[Tensor]) -> None:
        """Replay these steps more often, in place of the last ones. Each is a `write` of `sample_around`."""
        self.sampler.favoured = torch.cat(writes).numpy() if writes else self.sampler.favoured[:0]

    def rescale(self, change: float) -> None:
        """The factor on the task's rewards has changed by this much. Bonuses stay as they are."""
        arrays = self.storage.arrays
        arrays["reward"] += np.float32(change) * arrays["task_reward"]

    def scale_bonuses(self, factor: float, task_scale: float) -> None:
        """Multiply whatever the stored rewards hold beyond `task_scale` times the task's."""
        arrays = self.storage.arrays
        of_the_task = np.float32(task_scale) * arrays["task_reward"]
        arrays["reward"][:] = of_the_task + np.float32(factor) * (arrays["reward"] - of_the_task)
