"""Finding the sprite that actions move. The idea is contingency awareness (Bellemare et al. 2012)."""

import math

import torch
from torch import Tensor

from dsr.functional.policy_gradient import pick
from dsr.functional.shapes import expect

REACH = 2
"""A changed pixel belongs to the sprites within this many pixels."""


def action_surprise(log_trust: Tensor, log_odds: Tensor, action_probs: Tensor, action: Tensor) -> Tensor:
    """-log p(action | step) by Bayes' rule: the policy is the prior, and a mixture of pixels the evidence.

    With the policy in it, a pixel gains nothing by telling what the policy would do there.
    """
    expect(
        "batch pixels, batch pixels actions, batch actions, batch", log_trust, log_odds, action_probs, action
    )
    evidence = (log_trust.unsqueeze(-1) + log_odds).logsumexp(1)
    return -pick((evidence + action_probs.clamp(min=1e-8).log()).log_softmax(-1), action)


def contingency(log_trust: Tensor, log_odds: Tensor) -> Tensor:
    """How much each pixel tells of the action: its trust, times its odds' KL from even odds."""
    expect("batch pixels, batch pixels actions", log_trust, log_odds)
    information = (log_odds.exp() * log_odds).sum(-1) + math.log(log_odds.shape[-1])
    return log_trust.exp() * information.clamp(min=0)


def finding_error(log_chance: Tensor, sprites: Tensor, changed: Tensor, weights: Tensor) -> Tensor:
    """The weighted mean, over changed pixels with a sprite in reach, of -log p(the player is in reach)."""
    expect("batch a, batch a axes, batch b axes, batch b", log_chance, sprites, changed, weights)
    in_reach = torch.cdist(changed.float(), sprites.float(), p=math.inf) <= REACH
    chance = (in_reach * log_chance.exp().unsqueeze(1)).sum(-1)
    weights = weights * in_reach.any(-1)
    return -(weights * (chance + 1e-6).log()).sum() / weights.sum().clamp(min=1e-12)
