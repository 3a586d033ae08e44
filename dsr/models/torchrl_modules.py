"""Our networks as the modules that TorchRL's own losses take."""

from functools import partial
from typing import Any

import torch
from tensordict import TensorDict
from tensordict.nn import (
    ProbabilisticTensorDictModule,
    ProbabilisticTensorDictSequential,
    TensorDictModuleBase,
)
from torch import Tensor, distributions
from torch.nn.functional import pad

from dsr.envs.actions import ActionSpec, Amounts, Choice


class Output(TensorDictModuleBase):
    """Writes one output of a network."""

    def __init__(self, network: Any, key: str) -> None:
        super().__init__()
        self.network = network
        self.in_keys, self.out_keys = list(network.in_keys), [key]

    def forward(self, batch: TensorDict) -> TensorDict:
        key, outputs = self.out_keys[0], self.network(batch)
        return batch.set(key, outputs[key] if isinstance(outputs, dict) else outputs)


def _torch_distribution(action: ActionSpec, logits: Tensor) -> distributions.Distribution:
    if isinstance(action, Choice):
        return distributions.Categorical(logits=logits)
    if isinstance(action, Amounts):
        mean, log_std = logits.chunk(2, -1)
        return distributions.Independent(distributions.Normal(mean, log_std.exp()), 1)
    widest = max(action.sizes)
    parts = [pad(part, (0, widest - part.shape[-1]), value=-1e9) for part in logits.split(action.sizes, -1)]
    return distributions.Independent(distributions.Categorical(logits=torch.stack(parts, -2)), 1)


def actor_critic_modules(network: Any) -> dict[str, Any]:
    """The arguments of `ClipPPOLoss` and `A2CLoss`."""
    distribution = partial(_torch_distribution, network.head.action)
    sampler = ProbabilisticTensorDictModule(
        ["logits"], ["action"], distribution_class=distribution, return_log_prob=True
    )
    actor = ProbabilisticTensorDictSequential(Output(network, "logits"), sampler)
    return {"actor_network": actor, "critic_network": Output(network, "state_value"), "functional": False}
