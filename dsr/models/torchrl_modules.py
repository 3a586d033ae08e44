"""Our networks as the modules that TorchRL's own losses take."""

from typing import Any

from tensordict import TensorDict
from tensordict.nn import (
    ProbabilisticTensorDictModule,
    ProbabilisticTensorDictSequential,
    TensorDictModuleBase,
)
from torch import nn
from torchrl.modules import QValueActor


class Output(TensorDictModuleBase):
    """Writes one output of a network."""

    def __init__(self, network: Any, key: str) -> None:
        super().__init__()
        self.network = network
        self.in_keys, self.out_keys = list(network.in_keys), [key]

    def forward(self, batch: TensorDict) -> TensorDict:
        key, outputs = self.out_keys[0], self.network(batch)
        return batch.set(key, outputs[key] if isinstance(outputs, dict) else outputs)


def actor_critic_modules(network: Any) -> dict[str, Any]:
    """The arguments of `ClipPPOLoss` and `A2CLoss`."""
    sampler = ProbabilisticTensorDictModule(
        ["logits"], ["action"], distribution_class=network.head.torch_distribution, return_log_prob=True
    )
    actor = ProbabilisticTensorDictSequential(Output(network, "logits"), sampler)
    return {"actor_network": actor, "critic_network": Output(network, "state_value"), "functional": False}


def q_value_modules(network: nn.Module) -> dict[str, Any]:
    """The arguments of `DQNLoss`."""
    values = Output(network, "action_value")
    actor = QValueActor(values, in_keys=values.in_keys, action_space="categorical")
    return {"value_network": actor, "action_space": "categorical"}
