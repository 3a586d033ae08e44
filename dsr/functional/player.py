"""Finding the sprite that actions move. The idea is contingency awareness (Bellemare et al. 2012)."""

import math

import torch
from torch import Tensor

from dsr.functional.policy_gradient import pick
from dsr.functional.shapes import expect

LARGEST_LOGIT = 30
NEAR, FAR = 2.9, 8.7
"""A changed pixel belongs to a sprite's pixels up to the first distance, and to none past the second."""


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


def finding_error(logits: Tensor, sprites: Tensor, changed: Tensor, weights: Tensor) -> Tensor:
    """Two cross-entropies for each changed pixel that is near a sprite, as a weighted mean.

    Among the sprites' pixels and "nowhere", whose logit is 0, the player is near the changed pixel. And
    among the far ones and "nowhere", it is nowhere.
    """
    expect("batch a, batch a axes, batch b axes, batch b", logits, sprites, changed, weights)
    apart = torch.cdist(changed.float(), sprites.float())
    is_near, is_far = (apart <= NEAR).float(), (apart > FAR).float()
    odds = logits.clamp(-LARGEST_LOGIT, LARGEST_LOGIT).exp().unsqueeze(-1)
    near, far = (is_near @ odds).squeeze(-1), (is_far @ odds).squeeze(-1)
    error = odds.sum(1).log1p() - (near + 1e-12).log() + far.log1p()
    weights = weights * is_near.amax(-1)
    return (weights * error).sum() / weights.sum().clamp(min=1e-12)
