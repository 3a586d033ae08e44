"""The running statistics of normalising wrappers. A policy only works with those that it was trained on."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import NormalizeObservation, NormalizeReward

from dsr.envs.spec import Moments
from dsr.envs.wrappers import layers


def _normalisers(env: gymnasium.Env) -> list[Any]:
    return [layer for layer in layers(env) if isinstance(layer, NormalizeObservation | NormalizeReward)]


def _running(normaliser: Any) -> Any:
    return normaliser.obs_rms if isinstance(normaliser, NormalizeObservation) else normaliser.return_rms


def statistics_of(env: gymnasium.Env) -> list[Moments]:
    return [
        Moments(mean=np.ravel(each.mean).tolist(), variance=np.ravel(each.var).tolist(), count=each.count)
        for each in map(_running, _normalisers(env))
    ]


def load_statistics(env: gymnasium.Env, statistics: list[Moments], keep_updating: bool) -> None:
    for normaliser, saved in zip(_normalisers(env), statistics, strict=False):
        running = _running(normaliser)
        running.mean = np.reshape(saved.mean, np.shape(running.mean))
        running.var = np.reshape(saved.variance, np.shape(running.var))
        running.count = saved.count
        normaliser.update_running_mean = keep_updating


def pooled(copies: list[list[Moments]]) -> list[Moments]:
    """The statistics of all copies' data together, at the weight of one copy's."""
    result = []
    for moments in zip(*copies, strict=True):
        means = np.array([each.mean for each in moments])
        variance = np.mean([each.variance for each in moments], axis=0) + means.var(0)
        count = float(np.mean([each.count for each in moments]))
        result.append(Moments(mean=means.mean(0).tolist(), variance=variance.tolist(), count=count))
    return result
