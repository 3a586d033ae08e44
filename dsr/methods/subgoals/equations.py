"""The equations behind the control features and the evidence for events."""

import numpy as np
import torch
from scipy.special import expit, rel_entr
from scipy.stats import chi2
from torch import Tensor

from dsr.models.distributions import pick
from dsr.shapes import expect


def inverse_error(logits: Tensor, labels: Tensor, sizes: list[int]) -> Tensor:
    """The error in predicting the first action between two states (Lamb et al. 2022, multi-step inverse).

    It is the cross-entropy, summed over the action's parts. Their logits lie end to end.
    """
    expect("... logits, ... parts", logits, labels)
    log_probs = [part.log_softmax(-1) for part in logits.split(sizes, -1)]
    return -torch.stack(list(map(pick, log_probs, labels.unbind(-1)))).sum(0)


def slow_directions(steps: Tensor, spans: Tensor, gaps: Tensor, floor: float) -> Tensor:
    """A linear map that favours what goes far by small steps, as a position does and a speed does not.

    `steps` are changes in one step, and `spans` in `gaps` steps. Each direction is measured in its own steps,
    or in `floor` if that is larger. White noise goes no further than one step, and a clock only as far as
    its trend, so both drop out. This is slow feature analysis, with each feature weighted by its slowness.
    """
    expect("n features, n features, n", steps, spans, gaps)
    steps, spans, gaps = steps.double(), spans.double(), gaps.double()
    trend = gaps @ spans / gaps.square().sum()
    spans = spans - gaps.outer(trend)
    variances, axes = torch.linalg.eigh(steps.T @ steps / len(steps))
    whitening = axes / (variances.clamp(min=0) + floor**2).sqrt()
    whitened = spans @ whitening
    slowness, directions = torch.linalg.eigh(whitened.T @ whitened / len(spans))
    return (whitening @ directions * (slowness - 1).clamp(min=0).sqrt()).float()


def surprise(observed: np.ndarray, expected: np.ndarray, total: np.ndarray) -> np.ndarray:
    """The evidence, in nats, that a change depends on one action.

    Of its `total` occurrences, `observed` came with that action. `expected` is the sum of the probabilities
    that the policy gave to the action on those steps. If the change ignores the action, a gap this large has
    a chance of at most exp(-surprise) (Hoeffding 1963, Theorem 1). That is exact only if the probabilities
    do not depend on the earlier draws, so for a policy that learns it is an approximation.
    """
    expected = np.clip(expected, 1e-6 * total, (1 - 1e-6) * total)
    return rel_entr(observed, expected) + rel_entr(np.maximum(total - observed, 0), total - expected)


def information(observed: np.ndarray, expected: np.ndarray, total: np.ndarray) -> np.ndarray:
    """What a change's occurrences tell about the actions along the last axis, in nats.

    It is half the G statistic, with the correction for small counts of Williams (1976).
    """
    correction = 1 + ((expected > 0).sum(-1) + 1) / (6 * total)
    return rel_entr(observed, expected.clip(min=1e-9)).sum(-1) / correction


def overall_surprise(nats: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """`surprise` for all actions at once: minus the log p-value of a G-test with this `information`."""
    return -chi2.logsf(2 * nats, freedom)


def confidence(evidence: np.ndarray, tests: np.ndarray) -> np.ndarray:
    """1 / (1 + p * tests), where p = exp(-evidence): near 1 if so many tests seldom give such a fluke."""
    return expit(evidence - np.log(tests))
