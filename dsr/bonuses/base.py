"""What every bonus is."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any

import torch
from pydantic import Field
from tensordict import TensorDict
from torch import Tensor, nn

from dsr import ranks
from dsr.config.types import Weight
from dsr.distances.base import Distance
from dsr.models.pixels import calibrate
from dsr.subgoals.found import Found, Tour
from dsr.subgoals.places import Places

Scale = Annotated[
    Weight,
    Field(description="Kappa in Eq. 8, beta of the pellets, or the size of each purse of `subgoals`."),
]


class Bonus(nn.Module):
    """An exploration bonus: `forward` takes a batch [envs, time] and returns its bonus [envs, time].

    Batches arrive in order, once each. `is_init` marks an episode's first step, and `next` holds the state
    that a step reached. This base class pays nothing, and all but `forward` is optional.
    """

    needs: str | None = None
    """The stage whose run must be given as `pretrained`; it reaches the constructor as `source`."""
    needs_loss: str | None = None
    """The loss that that run must have had."""
    in_keys: Sequence[str] = ()
    """Keys that the env must offer."""
    slots = 0
    """Prizes that an episode collects once each. A Q-network is told which of them it has `collected`.

    If `forward` writes each step's new slot, or -1, under `pellet`, a replay pays their current `values`.
    """
    lr: float | None = None
    """Adam's learning rate for its own parameters, in place of `optimizer.lr`."""
    fade: Sequence[float] | None = None
    """The shares of the budget between which its weight falls to zero. With `None`, it never does."""
    notable = 0.5
    """The salience from which a picture marks a step."""

    def __init__(self, scale: Scale = 0.0) -> None:
        super().__init__()
        self.scale = scale
        self.per_env: dict[str, Any] = {}
        """State of this rank's episodes, as tensors and plain containers. It is saved with the run."""

    def forward(self, batch: TensorDict) -> Tensor:
        return torch.zeros(batch.batch_size, device=batch["is_init"].device)

    def loss(self, batch: TensorDict) -> Tensor | None:
        """What the bonus's own parameters minimise, once for each batch."""
        return None

    def losses(self, batch: TensorDict) -> Iterator[Tensor]:
        """One for each update, for a bonus that wants several."""
        if (loss := self.loss(batch)) is not None:
            yield loss

    def prepare_to_learn(self, build_loss: Callable[..., nn.Module]) -> None:
        """Called by a stage that will train it. A bonus that is only used is never asked to build a loss."""

    def subgoal(self) -> int:
        """The first env's current subgoal, or -1."""
        return -1

    def salience_of(self, episode: TensorDict) -> Tensor:
        """How much of a subgoal each step of one episode [1, time] is: [time]."""
        return torch.zeros(episode.shape[1])

    def found(self, tour: Tour) -> list[Found]:
        """Its subgoals, best first."""
        return []

    def places(self) -> Places | None:
        """Its places with their graph, to draw."""
        return None

    def grow(self) -> None:
        """Add a subgoal, as the schedule under `partitions` asks."""

    def distance(self) -> Distance | None:
        """The distance that the bonus measures with, which a stage may go on training."""
        return None

    def calibrate(self, frames: Tensor) -> None:
        """Fit the input statistics of whatever networks do not bring their own."""
        calibrate(self, frames)

    def gauges(self) -> dict[str, float]:
        """Current values for the log."""
        return {}

    def values(self) -> Tensor:
        """What each slot's prize is worth now, on the CPU."""
        return torch.ones(self.slots)

    def collected(self, envs: int) -> Tensor:
        """The slots that each env's episode has collected."""
        return torch.zeros(envs, self.slots, dtype=torch.bool)

    def collected_values(self, collected: Tensor) -> Tensor:
        """What a Q-network is told of them."""
        return collected * self.values()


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
            share = (1 / self.batches).clamp(min=1 - self.DECAY)
            self.mean.lerp_(ranks.mean(values.mean()), share)
        return values / self.mean.clamp(min=1e-8)
