"""Summaries over seeds, and scores of rankings."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import stats

RESAMPLES = 10_000


def interquartile_mean(values: Sequence[float]) -> float:
    return float(stats.trim_mean(values, 0.25))


def bootstrap_interval(values: Sequence[float]) -> tuple[float, float]:
    """The percentile bootstrap's 95% interval of the mean."""
    means = np.random.default_rng(0).choice(np.sort(values), (RESAMPLES, len(values))).mean(1)
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)


def bootstrap_band(curves: np.ndarray) -> np.ndarray:
    """The bootstrap interval at each point of some runs' curves: [runs, points] -> [2, points].

    A run counts wherever it is not NaN. With fewer than two runs there is no interval.
    """
    band, known = np.full((2, curves.shape[1]), np.nan), np.isfinite(curves)
    for runs in np.unique(known, axis=1).T:
        if (count := runs.sum()) > 1:
            points = (runs == known.T).all(1)
            draws = np.random.default_rng(0).multinomial(count, [1 / count] * count, RESAMPLES)
            band[:, points] = np.percentile(draws @ curves[runs][:, points] / count, [2.5, 97.5], axis=0)
    return band


def steps_to_reach(steps: Sequence[float], values: Sequence[float], level: float) -> float:
    """The first of three rows in a row at `level` or above, so that one lucky row does not count."""
    above = np.asarray(values) >= level
    return next((float(step) for row, step in enumerate(steps[:-2]) if above[row : row + 3].all()), math.inf)


def auroc(scores: np.ndarray, positive: np.ndarray) -> float:
    """The chance that a positive outranks a negative; ties count half."""
    hits, misses = positive.sum(), (~positive).sum()
    if not (hits and misses):
        return math.nan
    return float((stats.rankdata(scores)[positive].sum() - hits * (hits + 1) / 2) / (hits * misses))


def rank_correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Spearman's rank correlation, or zero if either side is constant."""
    return float(stats.spearmanr(a, b).statistic) if np.ptp(a) and np.ptp(b) else 0.0


def achievement_score(rates: np.ndarray) -> float:
    """The geometric mean of the achievements' percentages, each offset by one (Hafner 2022, Section 3.3)."""
    return float(np.expm1(np.log1p(100 * rates).mean()))
