"""A run's scores and figures, on fresh episodes of the stock env."""

import math

import numpy as np
from matplotlib.figure import Figure

from dsr.analysis.episodes import FIRST_HELD_OUT_SEED, play
from dsr.analysis.options import score_options
from dsr.analysis.subgoals import score_metric, show_partitions
from dsr.runs.run import Run

RANDOM_PLAY_STEPS = 2000


def evaluate(run: Run, episodes: int, first_seed: int = 0) -> tuple[dict[str, float], dict[str, Figure]]:
    """Scores that are undefined, such as an AUROC with no doorway, are left out."""
    seeds = range(FIRST_HELD_OUT_SEED + first_seed, FIRST_HELD_OUT_SEED + first_seed + episodes)
    metrics, figures = _evaluate(run, seeds)
    return {name: value for name, value in metrics.items() if math.isfinite(value)}, figures


def _evaluate(run: Run, seeds: range) -> tuple[dict[str, float], dict[str, Figure]]:
    stage, spec, has_pellets = run.config.stage, run.snapshot.spec, run.snapshot.has_pellets
    if stage == "option_discovery":
        return score_options(run, play(run, seeds, keep_states=True))
    if stage == "ee_pretrain":
        played = play(run, seeds, RANDOM_PLAY_STEPS, keep_states=True)
        metrics, figures = score_metric(run, played)
    else:
        played = play(run, seeds, keep_states=has_pellets and "pixels" not in spec.shapes)
        metrics, figures = {}, {}
        if not spec.has_lives:
            metrics["success_rate"] = float(np.mean([episode.success for episode in played]))
        metrics["score" if stage == "pellet_q" else "return"] = float(
            np.mean([episode.total for episode in played])
        )
        metrics["episode_length"] = float(np.mean([episode.length for episode in played]))
    if has_pellets:
        metrics["partitions"] = len(run.partitions)
        figures |= show_partitions(run, played)
    return metrics, figures
