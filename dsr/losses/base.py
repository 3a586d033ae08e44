"""What our losses add to TorchRL's."""

from dataclasses import fields
from typing import Annotated, Any

from pydantic import Field
from torch import nn
from torchrl.objectives import A2CLoss, LossModule, PPOLoss

from dsr.config.types import Weight

Key = str | tuple[str, ...]
EntropyCoeff = Annotated[Weight, Field(description="Weight of the policy's entropy (alpha in Eq. 6).")]
CriticCoeff = Annotated[Weight, Field(description="Weight of the critic's squared error.")]
NormalizeAdvantage = Annotated[bool, Field(description="Standardise the advantages of each minibatch.")]


class KeyedLoss(LossModule):
    """A loss on one network, whose `in_keys` are its `_AcceptedKeys` as `set_keys` has renamed them."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network: Any = network

    @property
    def in_keys(self) -> list[Key]:
        return declared_keys(self)

    def _forward_value_estimator_keys(self, **keys: Key) -> None:
        """There is no value estimator to tell of renamed keys."""


def declared_keys(loss: LossModule) -> list[Key]:
    return [getattr(loss.tensor_keys, field.name) for field in fields(loss.tensor_keys)]


def keys_read(loss: LossModule) -> list[Key]:
    """TorchRL's losses also list the keys of `next` that they would need to estimate advantages."""
    keys = list(getattr(loss, "in_keys", None) or declared_keys(loss))
    if isinstance(loss, PPOLoss | A2CLoss):
        read = [key for key in keys if isinstance(key, str)]
        return [*read, loss.tensor_keys.advantage, loss.tensor_keys.value_target]
    return keys
