"""Equations of DS-VIC, "Unsupervised Discovery of Decision States for Transfer in RL"."""

import math

import torch
from torch import Tensor

from dsr.shapes import expect


def empowerment_bound(option_log_prob: Tensor, options: int) -> Tensor:
    """log q(option | first state, last state) - log p(option), for a uniform prior (DS-VIC, Eq. 1)."""
    return option_log_prob + math.log(options)


def prior_information(mean: Tensor, log_std: Tensor) -> Tensor:
    """KL(N(mean, std) || N(0, I)), the upper bound on I(option; z | state) (DS-VIC, Eq. 5).

    Shapes: [..., latent] -> [...].
    """
    expect("... latent, ... latent", mean, log_std)
    return (0.5 * (mean.square() + (2 * log_std).exp() - 1) - log_std).sum(-1)


def _log_posterior(mean: Tensor, log_std: Tensor, noise: Tensor) -> Tensor:
    """log p(option | z) for each option's samples of z: [..., samples, options drawn from, options]."""
    expect("... options latent, ... options latent, .. samples options latent", mean, log_std, noise)
    mean = mean - mean.mean(-2, keepdim=True)  # Keeps the expanded square below well conditioned.
    z = (mean.unsqueeze(-3) + log_std.exp().unsqueeze(-3) * noise).flatten(-3, -2)
    precision = (-2 * log_std).exp()
    constant = (0.5 * mean.square() * precision + log_std).sum(-1).unsqueeze(-2)
    log_density = z @ (mean * precision).mT - 0.5 * z.square() @ precision.mT - constant
    return log_density.log_softmax(-1).unflatten(-2, (-1, mean.shape[-2]))


def mixture_information(mean: Tensor, log_std: Tensor, noise: Tensor) -> Tensor:
    """Each option's KL to the uniform mixture over options (DS-VIC, Eq. 15), from samples of z.

    Shapes: mean and log_std [..., options, latent], noise [..., samples, options, latent]
    -> [..., options].
    """
    own = _log_posterior(mean, log_std, noise).diagonal(dim1=-2, dim2=-1)
    return own.mean(-2) + math.log(mean.shape[-2])


def mean_mixture_information(mean: Tensor, log_std: Tensor, noise: Tensor) -> Tensor:
    """The mean of `mixture_information` over options, as log(options) - H(option | z) (DS-VIC, Eq. 15).

    In this form even a few samples give a value between 0 and log(options).
    """
    log_posterior = _log_posterior(mean, log_std, noise)
    log_ratio = log_posterior + math.log(mean.shape[-2])
    return (log_posterior.exp() * log_ratio).sum(-1).mean((-2, -1))


def next_option_count(options: int, limit: int) -> int:
    """One step of the option curriculum (DS-VIC, Appendix A.8)."""
    return min(int(1.5 * options + 1), limit)


def annealed_beta(beta: float, steps_since_start: int, ramp: int) -> float:
    """Beta, growing linearly from zero (DS-VIC, Appendix A.8)."""
    if steps_since_start >= ramp:
        return beta
    return beta * max(steps_since_start, 0) / max(ramp, 1)


def first_episode_mask(done: Tensor) -> Tensor:
    """True up to and including each row's first ending. Shapes: [envs, time] -> the same."""
    expect("envs time", done)
    return torch.cumsum(done, 1) == done.long()
