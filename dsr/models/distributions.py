"""A policy's distributions. torch's own check their arguments, and cannot sample from a given stream.

Noise comes from the CPU, so that one saved stream serves every device.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor

from dsr.envs.actions import ACTION_MASK
from dsr.shapes import expect

LOG_ROOT_TAU = math.log(math.tau) / 2
FORBIDDEN = -1e9
"""The logit or Q-value of an action that a mask forbids. With -inf, its entropy would be NaN."""


def masked(scores: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
    """Logits or Q-values that rule out whatever the inputs' action mask forbids, if they have one."""
    mask = inputs.get(ACTION_MASK, None)
    return scores if mask is None else scores.masked_fill(~mask, FORBIDDEN)


class Categorical:
    def __init__(self, logits: Tensor) -> None:
        self.logits, self.log_probs = logits, logits.log_softmax(-1)

    def sample(self, generator: torch.Generator | None) -> Tensor:
        uniform = torch.rand(self.log_probs.shape, generator=generator)
        gumbel = uniform.log_().neg_().log_()
        return (self.log_probs - gumbel.to(self.log_probs.device)).argmax(-1)

    def log_prob(self, action: Tensor) -> Tensor:
        return pick(self.log_probs, action)

    def entropy(self) -> Tensor:
        return -(self.log_probs.exp() * self.log_probs).sum(-1)

    def barrier(self) -> Tensor:
        return log_barrier(self.logits, self.logits > FORBIDDEN)


class Categoricals:
    """Independent choices, whose logits lie end to end."""

    def __init__(self, logits: Tensor, sizes: list[int]) -> None:
        self.parts = [Categorical(part) for part in logits.split(sizes, -1)]

    def sample(self, generator: torch.Generator | None) -> Tensor:
        return torch.stack([part.sample(generator) for part in self.parts], -1)

    def log_prob(self, action: Tensor) -> Tensor:
        return _total(list(map(Categorical.log_prob, self.parts, action.unbind(-1))))

    def entropy(self) -> Tensor:
        return _total([part.entropy() for part in self.parts])

    def barrier(self) -> Tensor:
        return _total([part.barrier() for part in self.parts])


def _total(terms: list[Tensor]) -> Tensor:
    return sum(terms[1:], terms[0])


class Gaussian:
    """Its `logits` are the means, and then the log deviations."""

    def __init__(self, logits: Tensor) -> None:
        self.mean, self.log_std = logits.chunk(2, -1)

    def sample(self, generator: torch.Generator | None) -> Tensor:
        noise = torch.randn(self.mean.shape, generator=generator)
        return self.mean + self.log_std.exp() * noise.to(self.mean.device)

    def log_prob(self, action: Tensor) -> Tensor:
        noise = (action - self.mean) / self.log_std.exp()
        return -(noise.square() / 2 + self.log_std + LOG_ROOT_TAU).sum(-1)

    def entropy(self) -> Tensor:
        return (self.log_std + LOG_ROOT_TAU + 0.5).sum(-1)

    def barrier(self) -> Tensor:
        return gaussian_barrier(self.mean, self.log_std)


Distribution = Categorical | Categoricals | Gaussian


def pick(values: Tensor, index: Tensor) -> Tensor:
    """One entry of the last dimension for each row."""
    expect("... n, ...", values, index)
    return values.gather(-1, index.unsqueeze(-1)).squeeze(-1)


def log_barrier(logits: Tensor, allowed: Tensor | None = None) -> Tensor:
    """KL(uniform, policy) over the allowed actions.

    Unlike the entropy's, its gradient does not vanish as an action's probability nears zero.
    """
    weights = torch.ones_like(logits) if allowed is None else allowed.to(logits.dtype)
    count = weights.sum(-1)
    return -(weights * logits.log_softmax(-1)).sum(-1) / count - count.log()


def gaussian_barrier(mean: Tensor, log_std: Tensor) -> Tensor:
    """The same for a Gaussian, from the uniform distribution on [-1, 1]. It keeps the mean in range too."""
    expect("... n, ... n", mean, log_std)
    cross_entropy = log_std + math.log(math.tau) / 2 + (1 / 3 + mean.square()) / (2 * (2 * log_std).exp())
    return (cross_entropy - math.log(2)).sum(-1)


def inverse_error(logits: Tensor, labels: Tensor, sizes: list[int]) -> Tensor:
    """An inverse model's error in predicting an action (Pathak et al. 2017, Eq. 3; Lamb et al. 2022).

    It is the cross-entropy, summed over the action's parts. Their logits lie end to end.
    """
    expect("... logits, ... parts", logits, labels)
    log_probs = [part.log_softmax(-1) for part in logits.split(sizes, -1)]
    return -torch.stack(list(map(pick, log_probs, labels.unbind(-1)))).sum(0)
