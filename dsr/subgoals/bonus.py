"""What every bonus is."""

from collections.abc import Sequence
from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr import ranks


class Bonus(nn.Module):
    """An exploration bonus: `forward` takes a batch [envs, time] and returns its bonus [envs, time].

    Batches arrive in order, once each. `is_init` marks an episode's first step, and `next` holds the state
    that a step reached. This base class pays nothing.
    """

    needs: str | None = None
    """The stage whose run must be given as `pretrained`; it reaches the constructor as `source`."""
    in_keys: Sequence[str] = ()
    """Keys that the env must offer."""

    def __init__(self, scale: float = 0.0) -> None:
        super().__init__()
        self.scale = scale
        self.per_env: dict[str, Any] = {}
        """State of this rank's episodes, as tensors and plain containers. It is saved with the run."""

    def forward(self, batch: TensorDict) -> Tensor:
        return torch.zeros(batch.batch_size, device=batch["is_init"].device)

    def loss(self, batch: TensorDict) -> Tensor | None:
        """What the bonus's own parameters minimise, once for each batch."""
        return None

    def subgoal(self) -> int:
        """The first env's current subgoal, or -1."""
        return -1


class RunningMean(nn.Module):
    """Divides values by their moving average over batches and ranks. It is frozen in eval mode."""

    mean: Tensor
    batches: Tensor
    DECAY = 0.99

    def __init__(self, initial: float = 1.0) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(initial))
        self.register_buffer("batches", torch.tensor(0))

    def forward(self, values: Tensor) -> Tensor:
        if self.training:
            self.batches += 1
            self.mean.lerp_(ranks.mean(values.mean()), (1 / self.batches).clamp(min=1 - self.DECAY))
        return values / self.mean.clamp(min=1e-8)
