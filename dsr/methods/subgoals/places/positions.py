"""Which entries of an observation are the agent's position. No privileged key says so."""

from itertools import combinations

import numpy as np

from dsr.memory import blocks_of

MOST_COMPARED = 256
"""Only so many of the slowest entries are compared with each other."""
MOST_TRIED = 3
"""Pairs are made of this many of the slowest entries, since one of them may only drift by itself."""
SPEED_CORRELATION = 0.5
"""An entry is a speed if its size correlates this much with the steps of another."""
LEAST_NEW_SHARE = 0.1
"""An entry repeats the slower ones if they explain all but this share of its variance."""


def likely_planes(values: np.ndarray, episode: np.ndarray, moving: list[int]) -> list[list[int]]:
    """The pairs of `moving` entries of `values` [states, entries] that may be a position, likeliest first.

    A position goes far by small steps, where a joint's angle goes back and forth.
    """
    blocks = blocks_of(len(moving), len(values))
    slowness = np.hstack([_slowness(values[:, moving[block]].astype(float), episode) for block in blocks])
    slowest = np.argsort(-slowness, kind="stable")[:MOST_COMPARED]
    moving = _without_speeds(values, episode, [moving[index] for index in slowest])
    columns = values[:, moving].astype(float)
    centred, chosen = columns - columns.mean(0), list[int]()
    for column in range(len(moving)):
        own, slower = centred[:, column], centred[:, chosen]
        unexplained = own - slower @ np.linalg.lstsq(slower, own)[0]
        if unexplained.var() > LEAST_NEW_SHARE * own.var():
            chosen.append(column)
        if len(chosen) == MOST_TRIED:
            break
    return [[moving[first], moving[second]] for first, second in combinations(chosen, 2)]


def _slowness(columns: np.ndarray, episode: np.ndarray) -> np.ndarray:
    """How far each entry usually lies from where its episode began, in its own steps."""
    spans = columns - columns[np.searchsorted(episode, episode)]
    return np.sqrt(np.square(spans).mean(0)) / step_sizes(columns, episode)


def _without_speeds(values: np.ndarray, episode: np.ndarray, moving: list[int]) -> list[int]:
    """The size of a speed tells how far some other entry moves in a step."""
    goes_on, columns = episode[1:] == episode[:-1], values[:, moving]
    sizes, steps = np.abs(columns[1:][goes_on]), np.abs(np.diff(columns, axis=0)[goes_on])
    correlations = _standardised(sizes).T @ _standardised(steps) / len(steps)
    np.fill_diagonal(correlations, 0)
    return [entry for entry, row in zip(moving, correlations, strict=True) if row.max() < SPEED_CORRELATION]


def _standardised(columns: np.ndarray) -> np.ndarray:
    return (columns - columns.mean(0)) / (columns.std(0) + 1e-9)


def step_sizes(values: np.ndarray, episode: np.ndarray) -> np.ndarray:
    """For each entry, the root mean square of the steps that change it."""
    steps = np.diff(values, axis=0)[episode[1:] == episode[:-1]]
    return np.sqrt((np.square(steps).sum(0) + 1e-12) / np.count_nonzero(steps, axis=0).clip(min=1))
