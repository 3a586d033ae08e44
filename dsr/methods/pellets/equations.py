"""Dann et al., "Deriving Subgoals Autonomously to Accelerate Learning in Sparse Reward Domains"."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from dsr.shapes import expect


def epsilon_greedy_probs(greedy: Tensor, epsilon: Tensor, at_random: Tensor) -> Tensor:
    """The behaviour policy (Dann et al., Algorithm 1, line 23). Shapes: [...] -> [..., actions].

    `at_random` gives each action's probability in random play.
    """
    expect("..., ...", greedy, epsilon)
    epsilon = epsilon.unsqueeze(-1)
    return epsilon * at_random + (1 - epsilon) * one_hot(greedy, at_random.shape[-1])


def auxiliary_reward(action: Tensor, action_probs: Tensor, scale: float) -> Tensor:
    """How much one step over- or undersampled each action (Dann et al., Eq. 2 and 3).

    Shapes: action [...], action_probs [..., actions] -> [..., actions]. Its mean under the policy is zero.
    An action that is already a vector, as a continuous one is, comes with the policy's mean.
    """
    taken = action if action.is_floating_point() else one_hot(action, action_probs.shape[-1])
    expect("... actions, ... actions", taken, action_probs)
    return scale * (taken - action_probs)


def auxiliary_return(rewards: Tensor, length: Tensor, gamma: float) -> Tensor:
    """The discounted sum of each row's first `length` rewards (Dann et al., Eq. 4 and Example 1).

    Shapes: rewards [batch, time, actions], length [batch] -> [batch, actions].
    """
    expect("batch time actions, batch", rewards, length)
    time = torch.arange(rewards.shape[1], device=rewards.device)
    weights = gamma**time * (time < length.unsqueeze(-1))
    return (weights.unsqueeze(-1) * rewards).sum(1)


def mixed_target(temporal_difference: Tensor, monte_carlo: Tensor, share: float) -> Tensor:
    """The mixed Monte Carlo target (Dann et al., Algorithm 1, lines 90 and 106)."""
    expect("..., ...", temporal_difference, monte_carlo)
    return (1 - share) * temporal_difference + share * monte_carlo


def clipped_return(monte_carlo: Tensor, prediction: Tensor, limit: float) -> Tensor:
    """The return, moved to within `limit` of the prediction (Dann et al., "Training Parameters")."""
    expect("..., ...", monte_carlo, prediction)
    return prediction + (monte_carlo - prediction).clamp(-limit, limit)


def paired_distance(a: Tensor, b: Tensor) -> Tensor:
    """The distance between states, row by row (Dann et al., Eq. 5 and 6).

    A state is given by its profile: E(reference, state) and E(state, reference) for every reference.
    Shapes: [batch, 2 * references, actions] -> [batch].
    """
    expect("a references actions, b references actions", a, b)
    return torch.linalg.vector_norm(a - b, dim=-1).amax(-1)


def cross_distance(a: Tensor, b: Tensor) -> Tensor:
    """`paired_distance` from every row of `a` to every row of `b` (Dann et al., Eq. 5 and 6)."""
    expect("a references actions, b references actions", a, b)
    return torch.cdist(a.transpose(0, 1), b.transpose(0, 1)).amax(0)


def pellet_value(visits: Tensor, scale: float, cap: float) -> Tensor:
    """beta / sqrt(n), capped (Dann et al., "Pellet Rewards" and "Partition / Pellet Configuration")."""
    return (scale * visits.clamp(min=1e-12).rsqrt()).clamp(max=cap)
