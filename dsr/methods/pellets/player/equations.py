"""Finding the sprite that actions move. The idea is contingency awareness (Bellemare et al. 2012)."""

import math

import torch
from torch import Tensor

from dsr.models.distributions import pick
from dsr.shapes import expect

LARGEST_LOGIT = 30
NEAR, FAR = 2.9, 8.7
"""A changed pixel belongs to a sprite's pixels up to the first distance, and to none past the second."""


def action_surprise(log_trust: Tensor, log_odds: Tensor, action_probs: Tensor, action: Tensor) -> Tensor:
    """-log p(action | step) by Bayes' rule, with the policy as the prior.

    The evidence is a weighted mixture of the pixels' predictions. Since the policy is given, a pixel gains
    nothing by predicting what the policy usually does there.
    """
    expect(
        "batch pixels, batch pixels actions, batch actions, batch", log_trust, log_odds, action_probs, action
    )
    evidence = (log_trust.unsqueeze(-1) + log_odds).logsumexp(1)
    return -pick((evidence + action_probs.clamp(min=1e-8).log()).log_softmax(-1), action)


def contingency(log_trust: Tensor, log_odds: Tensor) -> Tensor:
    """How much each pixel says about the action: its weight, times the KL of its prediction from uniform."""
    expect("batch pixels, batch pixels actions", log_trust, log_odds)
    information = (log_odds.exp() * log_odds).sum(-1) + math.log(log_odds.shape[-1])
    return log_trust.exp() * information.clamp(min=0)


def finding_error(logits: Tensor, sprites: Tensor, changed: Tensor, weights: Tensor) -> Tensor:
    """The finder's loss: a weighted mean over the changed pixels that are near a sprite.

    The finder chooses among the sprites' pixels and "nowhere", whose logit is 0. The first cross-entropy asks
    it to choose a pixel near the changed one. The second hides the near pixels, and asks it to choose
    "nowhere".
    """
    expect("batch a, batch a axes, batch b axes, batch b", logits, sprites, changed, weights)
    apart = torch.cdist(changed.float(), sprites.float())
    is_near, is_far = (apart <= NEAR).float(), (apart > FAR).float()
    odds = logits.clamp(-LARGEST_LOGIT, LARGEST_LOGIT).exp().unsqueeze(-1)
    near, far = (is_near @ odds).squeeze(-1), (is_far @ odds).squeeze(-1)
    error = odds.sum(1).log1p() - (near + 1e-12).log() + far.log1p()
    weights = weights * is_near.amax(-1)
    return (weights * error).sum() / weights.sum().clamp(min=1e-12)
