"""From a policy's features to a distribution over the env's actions."""

import torch
from torch import Tensor, nn

from dsr.envs.actions import ActionSpec
from dsr.functional.policy_gradient import pick
from dsr.models.layers import orthogonal


class Categorical:
    """torch's own checks its arguments, and cannot sample from a given stream."""

    def __init__(self, logits: Tensor) -> None:
        self.log_probs = logits.log_softmax(-1)

    def sample(self, generator: torch.Generator | None) -> Tensor:
        # The Gumbel trick, with noise from the CPU so that one saved stream serves every device.
        uniform = torch.rand(self.log_probs.shape, generator=generator)
        noise = uniform.log_().neg_().log_()
        return (self.log_probs - noise.to(self.log_probs.device)).argmax(-1)

    def log_prob(self, action: Tensor) -> Tensor:
        return pick(self.log_probs, action)

    def entropy(self) -> Tensor:
        return -(self.log_probs.exp() * self.log_probs).sum(-1)


class ActionHead(nn.Linear):
    """A policy's last layer. Its outputs are the `logits` of its `distribution`."""

    distribution = Categorical
    torch_distribution = torch.distributions.Categorical

    def __init__(self, inputs: int, action: ActionSpec, gain: float) -> None:
        super().__init__(inputs, action.count)
        orthogonal(self, gain)
