"""Scoring a learnt distance against true positions."""

from functools import partial

import numpy as np
import torch

from dsr.analysis.episodes import Episode
from dsr.analysis.results import Evaluation
from dsr.analysis.run import Run
from dsr.analysis.statistics import rank_correlation
from dsr.envs.observations import Arrays, stack
from dsr.methods.pellets.figures import distance_against_position

STATES, CHUNK = 2000, 250
Batch = dict[str, torch.Tensor]


def _sample(episodes: list[Episode], rng: np.random.Generator) -> tuple[Batch, Batch]:
    """Random states of the episodes, and each one's first state."""
    pool = [(state, episode.states[0]) for episode in episodes for state in episode.states]
    chosen: list[tuple[Arrays, Arrays]] = [pool[i] for i in rng.permutation(len(pool))[:STATES]]
    states, starts = (
        {key: torch.from_numpy(value) for key, value in stack(list(side)).items()}
        for side in zip(*chosen, strict=True)
    )
    return states, starts


def _rows(batch: Batch, rows: torch.Tensor) -> Batch:
    return {key: value[rows] for key, value in batch.items()}


def score_metric(run: Run, episodes: list[Episode]) -> Evaluation:
    """Rank correlations of the distance with true distance: between random pairs, and from the start."""
    states, starts = _sample(episodes, np.random.default_rng(0))
    if "true_position" not in states:
        return Evaluation()
    position = run.snapshot.spec.position
    unit = torch.tensor(position.cell_size) if position else 1
    rows = torch.arange(len(states["true_position"]))
    others = _rows(states, rows.roll(1))

    def distances(b: Batch) -> tuple[np.ndarray, np.ndarray]:
        learnt = torch.cat(
            [run.bonus.distance_between(_rows(states, part), _rows(b, part)) for part in rows.split(CHUNK)]
        )
        return ((states["true_position"] - b["true_position"]) / unit).norm(dim=1).numpy(), learnt.numpy()

    pairs, from_start = distances(others), distances(starts)
    metrics = {
        "rank_correlation": rank_correlation(*from_start),
        "rank_correlation_pairs": rank_correlation(*pairs),
    }
    if "pixels" in states:
        pixels = (states["pixels"][:, -1].float() - starts["pixels"][:, -1]).flatten(1).norm(dim=1)
        metrics["rank_correlation_pixels"] = rank_correlation(from_start[0], pixels.numpy())
    return Evaluation(metrics, {"distance": partial(distance_against_position, from_start, pairs)})
