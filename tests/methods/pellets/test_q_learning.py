"""Q-learning with pellets learns a small problem, and a control without them does not."""

import numpy as np
import pytest
import torch
from helpers import CORRIDOR, final_scores, fit, tiny

import dsr
from dsr.analysis.statistics import rank_correlation
from dsr.runs.folder import read_metrics

pytestmark = pytest.mark.slow

LINE = f"{CORRIDOR} env.kwargs.length=16 env.kwargs.slip=1 env.kwargs.view=discrete"
LINE += " env.max_steps=30 replay.warmup=500"


@pytest.mark.parametrize(
    ("more", "gambles"),
    [
        ("env.kwargs.prize=10", True),
        ("env.kwargs.prize=1e6", True),
        ("env.kwargs.prize=10 q.clip_reward=true", False),
    ],
)
def test_q_learning_prefers_the_larger_expected_reward_at_any_scale(more, gambles):
    """A Huber loss on raw rewards would take the sure tenth, as clipping does."""
    words = tiny(
        "pellet_q",
        f"bonus=none {more} steps=1600 num_envs=16 q.batch=64 replay.size=1600 optimizer.lr=0.01",
        "env=gym env.id=toys:Gamble-v0",
    )
    sure, gamble = fit(words).averaged({"vector": torch.eye(2)[:1]})[0].tolist()
    assert (gamble > sure + 0.1) == gambles and max(sure, gamble) < 1.5


@pytest.fixture(scope="module")
def metric(tmp_path_factory):
    out = tmp_path_factory.mktemp("metric")
    final_scores(
        f"stage=ee_pretrain {LINE} steps=8000 metric.target_every=200 optimizer.lr=3e-3 partitions.gap=200",
        out,
    )
    return out


def test_the_metric_orders_a_corridor_only_once_trained(metric, tmp_path):
    """Cells are one-hot, so nothing but experience says which are near."""
    final_scores(f"stage=ee_pretrain {LINE} steps=2000 optimizer.lr=1e-12 partitions.gap=200", tmp_path)
    a, b = np.triu_indices(6, 1)
    assert rank_correlation(dsr.load(metric).distance(a, b), b - a) > 0.8
    assert rank_correlation(dsr.load(tmp_path).distance(a, b), b - a) < 0.5


def late_success(out):
    """Over the last two logged rows, since one greedy snapshot can dither between two pellets."""
    return np.mean([float(row["success_rate"]) for row in read_metrics(out)[-2:]])


def test_q_learning_crosses_the_corridor_only_with_pellets(metric, tmp_path):
    task = f"stage=pellet_q pretrained={metric} steps=12000 replay.warmup=500 epsilon.steps=2000"
    task += " q.target_every=200 optimizer.lr=2e-3 partitions.gap=400 eval_episodes=20"
    task += " metric.every=32 metric.target_every=200 metric.lr=2e-3"
    final_scores(task, tmp_path / "pellets")
    assert late_success(tmp_path / "pellets") >= 0.7
    assert final_scores(f"{task} bonus=none", tmp_path / "none")["score"] <= 0.1
    assert late_success(tmp_path / "none") <= 0.1
