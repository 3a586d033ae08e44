"""The sections that stages share. Values live in `conf/`; types, ranges and meanings live here."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from dsr.config.types import (
    Count,
    Discount,
    Positive,
    Repeats,
    Section,
    Seed,
    Share,
    Size,
    Weight,
    Whole,
    Width,
)


class Component(Section):
    """A class and its arguments, which the class's constructor declares."""

    model_config = ConfigDict(extra="allow", serialize_by_alias=True)
    name: str
    target: str = Field(alias="_target_")
    """The class."""

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class LossSettings(Component):
    name: str = ""
    keys: dict[str, str | list[str]] | None = None
    """Renames the keys that the loss reads, as in `loss.keys.advantage=value_target`."""


class OptimizerSettings(Section):
    name: Literal["adam", "rmsprop"]
    """The optimiser."""
    lr: Positive
    """Learning rate."""
    eps: Positive
    """The optimiser's epsilon."""
    max_grad_norm: Positive
    """Gradients are clipped to this norm."""


class EntropySettings(Section):
    boost: Annotated[float, Field(ge=1)]
    """`loss.entropy_coeff` starts at this multiple of its value."""
    steps: Count
    """Steps over which it then falls, linearly, to its value."""


class RolloutSettings(Section):
    length: Size
    """Steps of each env in a batch."""
    epochs: Repeats
    """Passes over each batch."""
    minibatches: Size
    """Updates in a pass."""
    gamma: Share
    """Discount."""
    gae_lambda: Share
    """GAE's lambda."""
    stagger: bool
    """Cut the envs' first episodes at evenly spread times, so that they are out of step."""
    time_out_ends: bool
    """A time-out is terminal: the return does not bootstrap there."""
    standardize_each_step: bool
    """Standardise the advantages of each time step across the envs."""
    entropy_reward: Weight
    """Add this times -log pi(action) to the reward."""


class ReplaySettings(Section):
    size: Count
    """Steps kept."""
    warmup: Count
    """Random steps before the first update. They also give the input statistics."""


class PartitionSettings(Section):
    initial: Width
    """Partitions that `ee_pretrain` finds, at the end of its budget."""
    max: Width
    """The most partitions there can be."""
    gap: Count
    """Steps before this stage's first new partition."""
    growth: Annotated[float, Field(ge=1)]
    """Factor by which each gap exceeds the last."""
    spacing: Positive | None
    """The least distance between representatives. `null` is 0.15 of a frame for the player's, else 0.01."""
    rate_decay: Discount | None
    """Decay of the visit rates' moving average, for each episode. `null` counts real visits instead."""
    death_window: Whole | None
    """Steps before a lost life that give no pairs or pellets. `null` is 30, or 80 on Venture."""


class FigureSettings(Section):
    axes: Annotated[list[Whole], Field(min_length=2, max_length=2)] | None
    """The two entries of position that maps show, counted from 0. `null` is the first two that move."""
    names: Annotated[list[str], Field(min_length=2, max_length=2)] | None
    """What to call those axes."""
    layout_seed: Seed | None
    """The layout that maps show, where each episode has another. `null` is the first held-out one."""


class TrainerSettings(Section):
    model_config = ConfigDict(extra="allow")
    accelerator: str
    """`cpu`, `cuda`, or `auto`: a GPU for images. Any other `Trainer` argument may be added too."""
    devices: Repeats | list[Whole] | Literal["auto", -1]
    """Devices on each machine."""
    num_nodes: Repeats
    """Machines."""
    strategy: Literal["auto", "ddp", "ddp_find_unused_parameters_true", "ddp_find_unused_parameters_false"]
    """`ddp` for several devices."""
    precision: Literal["32-true", "32", 32, "bf16-mixed"]
    """Precision of the updates."""
