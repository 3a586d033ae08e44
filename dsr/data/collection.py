"""A TorchRL collector as a Lightning dataloader."""

from collections.abc import Callable, Iterator

from tensordict import TensorDict
from torchrl.collectors import Collector

from dsr.envs.base import FLAGS, BatchedEnv
from dsr.models.actors import Actor


def collect(env: BatchedEnv, actor: Actor, length: int, restart: bool = False) -> Iterator[TensorDict]:
    """Endless batches [envs, length]. With `restart`, every batch begins new episodes.

    No device is named, so the collector uses the actor as it is and never holds a stale copy of its weights.
    """
    collector = Collector(
        env,
        actor,
        frames_per_batch=env.size * length,
        reset_at_each_iter=restart,
        track_traj_ids=False,
        use_buffers=False,
        return_same_td=True,  # Without buffers every batch is new, and a copy would be wasted.
        trust_policy=True,
        auto_register_policy_transforms=False,
    )
    return (batch.exclude(*FLAGS, inplace=True).rename_(None) for batch in collector)


class Batches:
    """The batches that remain of a run's budget.

    It has a length because Lightning would otherwise collect one batch ahead.
    """

    def __init__(self, next_batch: Callable[[], TensorDict], remaining: Callable[[], int]) -> None:
        self.next_batch, self.remaining = next_batch, remaining

    def __len__(self) -> int:
        return self.remaining()

    def __iter__(self) -> Iterator[TensorDict]:
        while self.remaining():
            yield self.next_batch()
