"""A run's scores and figures, on fresh episodes of the stock env."""

import math
from functools import partial

import numpy as np

from dsr.analysis.episodes import FIRST_HELD_OUT_SEED, play
from dsr.analysis.results import Evaluation
from dsr.analysis.run import Run
from dsr.analysis.statistics import achievement_score
from dsr.envs.achievements import achieved

NOTHING_LEARNT = (
    "It ended inside its warm-up, before any update, so these are the scores of untrained weights."
)


def evaluate(run: Run, episodes: int, first_seed: int = 0) -> Evaluation:
    """Scores that are undefined, such as an AUROC with no doorway, are left out."""
    first = FIRST_HELD_OUT_SEED + first_seed
    evaluation: Evaluation = run.config.stage_class.evaluate(run, range(first, first + episodes))
    evaluation.metrics = {name: value for name, value in evaluation.metrics.items() if math.isfinite(value)}
    if not run.has_learnt:
        evaluation.caveats = [NOTHING_LEARNT]
    if source := run.snapshot.source:
        evaluation.caveats += [f"Of its pre-training: {caveat}" for caveat in source.caveats]
    return evaluation


def score_task(run: Run, seeds: range) -> Evaluation:
    """Success, where the env tells it, and the return."""
    names, metrics = run.snapshot.spec.achievements, {}
    episodes = play(run, seeds, keep_info=partial(achieved, names) if names else None)
    is_told, key = (
        any(each.success is not None for each in episodes),
        getattr(run.config.env, "success", None),
    )
    caveats = [f"No scored episode had env.success={key} in its info."] if key and not is_told else []
    if is_told or key:
        metrics["success_rate"] = float(np.mean([bool(episode.success) for episode in episodes]))
    metrics[run.config.stage_class.return_name] = float(np.mean([episode.total for episode in episodes]))
    metrics["episode_length"] = float(np.mean([episode.length for episode in episodes]))
    if names:
        metrics["achievement_score"] = achievement_score(np.mean([each.notes[-1] for each in episodes], 0))
    if (counted := run.snapshot.part("achievements")).get("episodes"):
        metrics["achievement_score_of_training"] = achievement_score(
            (counted["counts"] / counted["episodes"]).numpy()
        )
    if run.can_build_bonus:
        metrics |= run.bonus.final_metrics()
    return Evaluation(metrics, caveats=caveats)
