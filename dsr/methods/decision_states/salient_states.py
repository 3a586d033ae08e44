"""The most salient states of some episodes."""

from collections import defaultdict

import numpy as np
from tensordict import TensorDict
from torch import Tensor

from dsr.analysis.subgoal import Found, state_at

MOST_LISTED = 16
"""A run lists this many decision states."""


def most_salient(episodes: list[TensorDict], saliences: list[Tensor]) -> list[Found]:
    """The best state of each cell, best first.

    In a gridworld, each view from a cell is averaged separately.
    """
    groups: dict[tuple[int, bytes], list[tuple[int, int]]] = defaultdict(list)
    for index, episode in enumerate(episodes):
        reached = episode["next"][0]
        views = reached["grid"].numpy() if "grid" in reached else np.empty((len(reached), 0))
        cells = reached["cell"].tolist() if "cell" in reached else range(len(reached))
        for step, cell in enumerate(cells):
            groups[cell, views[step].tobytes()].append((index, step))
    values = [salience.tolist() for salience in saliences]
    scores = {key: float(np.mean([values[i][t] for i, t in moments])) for key, moments in groups.items()}
    best: dict[int, Found] = {}
    for key in sorted(scores, key=scores.__getitem__, reverse=True):
        cell, moments = key[0], groups[key]
        if cell not in best and len(best) < MOST_LISTED:
            example = state_at(episodes[moments[0][0]], moments[0][1])
            best[cell] = Found("decision_state", example, scores[key], len(moments), moments)
    return list(best.values())
