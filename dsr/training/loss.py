"""The base class of our losses, and helpers for any `LossModule`."""

from dataclasses import fields
from typing import Annotated, Any

import torch
from pydantic import Field
from tensordict import TensorDict
from torch import Tensor, nn
from torchrl.objectives import A2CLoss, LossModule, PPOLoss

from dsr.config.sections import LossSettings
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
    """The keys that a loss reads.

    TorchRL's PPO and A2C also list keys for estimating advantages. The stage does that, so they are left out.
    """
    keys = list(getattr(loss, "in_keys", None) or declared_keys(loss))
    if isinstance(loss, PPOLoss | A2CLoss):
        read = [key for key in keys if isinstance(key, str)]
        return [*read, loss.tensor_keys.advantage, loss.tensor_keys.value_target]
    return keys


def loss_settings(chosen: dict[str, Any] | None, usual: type[LossModule]) -> LossSettings:
    """The settings of a part's loss: those that the user has `chosen`, over the `usual` class."""
    return LossSettings.model_validate({"_target_": f"{usual.__module__}.{usual.__name__}"} | (chosen or {}))


def total_loss(terms: TensorDict) -> Tensor:
    """The sum of the terms that are named `loss*`."""
    return torch.stack([term.mean() for name, term in terms.items() if name.startswith("loss")]).sum()
