"""What our losses add to TorchRL's."""

from dataclasses import fields
from typing import Any

from torch import nn
from torchrl.objectives import LossModule

Key = str | tuple[str, ...]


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
