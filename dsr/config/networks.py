"""The settings of each kind of network. A config holds them all in one section, `model`."""

from collections.abc import Iterable
from typing import Annotated, ClassVar, Literal

from pydantic import ConfigDict, Field

from dsr.config.types import Positive, Repeats, Section, Weight, Width


class NetworkSettings(Section):
    model_config = ConfigDict(serialize_by_alias=True)
    purpose: ClassVar[str]
    """What these settings are for, as a message names it."""


class DenseSettings(NetworkSettings):
    purpose = "dense layers"

    hidden: Annotated[list[Width], Field(max_length=16)]
    """Widths of the dense layers that follow the observation."""
    bf16: bool
    """Run image networks and the reacher in bfloat16 where the hardware has it."""
    layer_norm: bool
    """Normalise the convolutions' output and each dense layer's, which keeps a network able to learn."""


class EncoderSettings(DenseSettings):
    purpose = "the layers that read an observation"

    target: str | None = Field(None, alias="_target_")
    """An `nn.Module` of your own that reads the observation, ahead of `model.hidden`."""
    channels: Annotated[list[Repeats], Field(min_length=3, max_length=3)]
    """Widths of the three convolutions."""
    grid_cnn: bool
    """Read a MiniGrid view with the convolutions, not as a flat vector."""
    focus: Weight
    """Weigh each cell of a view around the agent by its distance, to the power of minus this."""
    colour_gain: Weight
    """Weight of the colours in a MiniGrid view."""
    full_one_hot: bool
    """Read every cell's type, colour and state as three one-hots, and not only what tells tiles apart."""
    goal_scale: Positive
    """Factor on the vector to the goal, which is measured in cells."""
    saturate: bool
    """Clip frames at two standard deviations, so that a dim sprite counts as much as a bright one."""
    moments: bool
    """Reduce each last feature map to three sums that say where it is active, in place of all its cells."""


class MemorySettings(NetworkSettings):
    purpose = "recurrent networks"

    memory: Width
    """Width of a GRU."""


class PolicySettings(EncoderSettings, MemorySettings):
    purpose = "goal_transfer's policy"

    recurrent: bool
    """Give the `goal_transfer` policy a GRU. A bottleneck encoder always has one."""
    action_trace: bool
    """Show `goal_transfer`'s policy its latest actions: a little memory, at almost no cost."""
    towers: Width | None
    """Give that policy's actor and critic a tanh layer each, of this width."""


class BottleneckEncoderSettings(EncoderSettings, MemorySettings):
    purpose = "bottleneck encoders"

    latent: Width
    """Dimensions of the bottleneck z."""
    option_first: bool
    """Give a bottleneck encoder its option, or goal, before its GRU. Each option then needs its own pass."""


class BottleneckPolicySettings(BottleneckEncoderSettings):
    purpose = "policies with a bottleneck"

    separate_policy: bool
    """Give a bottleneck's policy its own layers for the observation, apart from the encoder's."""


class QNetworkSettings(EncoderSettings):
    purpose = "pellet_q's network"

    dueling: bool
    """Give the Q-network a dueling head."""


class DistanceSettings(EncoderSettings):
    purpose = "ee_pretrain"

    distance: Literal["effort", "player"]
    """What `ee_pretrain` learns: exploration effort, or where the player is. `loss=` sets it."""


class ModelSettings(DistanceSettings, QNetworkSettings, BottleneckPolicySettings, PolicySettings):
    """Every stage accepts all of these keys, so that one sweep can cover several stages and bonuses."""


def unread_model_keys(networks: Iterable[type[NetworkSettings]]) -> dict[str, str]:
    """The keys of `model` that none of these networks reads, each with what it is for."""
    read = {name for settings in networks for name in settings.model_fields}
    return {
        f"model.{name}": settings.purpose
        for settings in ModelSettings.__mro__
        if issubclass(settings, NetworkSettings)
        for name in settings.model_fields.keys() - read
    }
