"""The equations of the actor-critic updates."""

import torch
from torch import Tensor
from torchrl.objectives.value.functional import generalized_advantage_estimate

from dsr.shapes import expect


def advantages(
    reward: Tensor,
    value: Tensor,
    next_value: Tensor,
    done: Tensor,
    terminated: Tensor,
    gamma: float,
    gae_lambda: float,
) -> tuple[Tensor, Tensor]:
    """GAE and the critic's target. A time-out bootstraps, a termination does not. Shapes: [envs, time]."""
    expect(", ".join(["envs time"] * 5), reward, value, next_value, done, terminated)
    columns = (x.unsqueeze(-1) for x in (value, next_value, reward, done, terminated))
    advantage, target = generalized_advantage_estimate(gamma, gae_lambda, *columns)
    return advantage.squeeze(-1), target.squeeze(-1)


def advantages_with_neutral_endings(
    reward: Tensor,
    value: Tensor,
    next_value: Tensor,
    done: Tensor,
    terminated: Tensor,
    gamma: float,
    gae_lambda: float,
) -> tuple[Tensor, Tensor]:
    """The same for a bonus, to which a termination is worth as much as a step that stays where it is.

    If an ending were worth nothing, the agent would put off the goal. If it led on to the next episode's
    bonus, or paid a bonus itself, the agent would learn to die.
    """
    reward, next_value = reward.masked_fill(terminated, 0), torch.where(terminated, value, next_value)
    return advantages(reward, value, next_value, done, torch.zeros_like(done), gamma, gae_lambda)


def standardized_across_envs(advantage: Tensor) -> Tensor:
    """Standardise each time step's advantages across the envs.

    With a single env they are left as they are.
    """
    expect("envs time", advantage)
    if len(advantage) == 1:
        return advantage
    return (advantage - advantage.mean(0)) / (advantage.std(0) + 1e-8)


def clipped_surrogate(log_ratio: Tensor, advantage: Tensor, epsilon: float) -> Tensor:
    """PPO's objective (Schulman et al. 2017, Eq. 7)."""
    expect("..., ...", log_ratio, advantage)
    ratio = log_ratio.exp()
    return torch.minimum(ratio * advantage, ratio.clamp(1 - epsilon, 1 + epsilon) * advantage)
