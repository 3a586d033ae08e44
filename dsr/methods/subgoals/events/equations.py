"""The equations behind the evidence for events."""

import numpy as np
from scipy.special import expit, rel_entr, xlogy
from scipy.stats import chi2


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


def confidence(evidence: np.ndarray | float, tests: np.ndarray | float) -> np.ndarray:
    """1 / (1 + p * tests), where p = exp(-evidence): near 1 if so many tests seldom give such a fluke."""
    return expit(evidence - np.log(tests))


def split_information(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """The evidence, in nats, that two groups of tries differ in their chance of success.

    Each holds numbers of successes and failures along its last axis. This is half the G statistic.
    """

    def log_likelihood(counts: np.ndarray) -> np.ndarray:
        return xlogy(counts, counts / counts.sum(-1, keepdims=True).clip(min=1)).sum(-1)

    return log_likelihood(inside) + log_likelihood(outside) - log_likelihood(inside + outside)
