"""The base class of exploration bonuses."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any

import torch
from lightning.pytorch import Callback
from pydantic import Field
from tensordict import TensorDict
from torch import Tensor, nn

from dsr import ranks
from dsr.analysis.findings import SubgoalSet
from dsr.config.networks import NetworkSettings
from dsr.config.types import Weight
from dsr.envs.base import as_tensordict
from dsr.envs.observations import Arrays, stack
from dsr.models.pixels import calibrate
from dsr.training.practice import Practice

Scale = Annotated[
    Weight,
    Field(description="Kappa in DS-VIC, beta for pellets, or the factor on all that `subgoals` pays."),
]


BonusLoss = Annotated[
    dict[str, Any] | None,
    Field(description="The loss that trains the bonus's own network. `null` is the usual one."),
]
BuildLoss = Callable[..., nn.Module]
"""`Stage.build_loss`."""


class Bonus(SubgoalSet, nn.Module):
    """An exploration bonus: `forward` takes a batch [envs, time] and returns its bonus [envs, time].

    Batches arrive in order, once each. `is_init` marks an episode's first step, and `next` holds the state
    that a step reached. This base class pays nothing, and all but `forward` is optional.
    """

    needs: str | None = None
    """The stage whose run must be given as `pretrained`; it reaches the constructor as `source`."""
    also_takes: Sequence[str] = ()
    """Other stages whose runs will do."""
    needs_loss: str | None = None
    """The loss with which that run must have been trained."""
    in_keys: Sequence[str] = ()
    """Keys that the env must offer."""
    networks: Sequence[type[NetworkSettings]] = ()
    """The kinds of network that it builds from `model`, beyond plain encoders."""
    lr: float | None = None
    """Adam's learning rate for its own parameters, in place of `optimizer.lr`."""
    fade: Sequence[float] | None = None
    """The shares of the budget between which its weight falls to zero. With `None`, it never does."""

    def __init__(self, scale: Scale = 0.0) -> None:
        super().__init__()
        self.scale = scale
        self.loss_module: nn.Module | None = None
        """The loss that trains it, once `prepare_to_learn` has built one."""
        self.practice: Practice | None = None
        """Set by a bonus that asks the policy for goals."""
        self.per_env: dict[str, Any] = {}
        """State of this rank's episodes, as tensors and plain containers. It is saved with the run."""

    def forward(self, batch: TensorDict) -> Tensor:
        return torch.zeros(batch.batch_size, device=batch["is_init"].device)

    def of_one_step(self, before: Arrays, after: Arrays) -> float:
        """A frozen bonus's `forward` on one step of one env. `after` is what a batch has under `next`."""
        batch = as_tensordict(stack([before]), 1).set("next", as_tensordict(stack([after]), 1))
        return float(self(batch.unsqueeze(1)))

    @classmethod
    def pays_nothing(cls) -> bool:
        return cls.forward is Bonus.forward

    def observe(self, batch: TensorDict) -> None:
        """A stage that trains calls this on every batch, also once the bonus has faded."""

    def schedules(self) -> list[Callback]:
        """Callbacks that a stage runs while it trains with this bonus."""
        return []

    def loss(self, batch: TensorDict) -> Tensor | None:
        """What the bonus's own parameters minimise, once for each batch."""
        return None

    def losses(self, batch: TensorDict) -> Iterator[Tensor]:
        """Yields one loss for each update, for a bonus that wants several updates on a batch."""
        if (loss := self.loss(batch)) is not None:
            yield loss

    def prepare_to_learn(self, build_loss: BuildLoss) -> None:
        """Build the loss. Only a stage that trains the bonus calls this."""

    def subgoal(self) -> int:
        """The first env's current subgoal, or -1."""
        return -1

    def subgoal_id(self) -> int:
        """The id of the subgoal that the first env's latest step reached, or -1."""
        return -1

    def calibrate(self, frames: Tensor) -> None:
        """Fit the input statistics of its networks to these frames. A pretrained network keeps its own."""
        calibrate(self, frames)

    def gauges(self) -> dict[str, float]:
        """Current values for the log."""
        return {}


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
