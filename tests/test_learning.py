"""Each stage learns a small problem, and a control that lacks the essential part does not."""

import numpy as np
import pytest
import torch
from helpers import CORRIDOR, fit, interrupt_at, tiny

import dsr
from dsr.analysis.statistics import rank_correlation
from dsr.functional.decision_states import prior_information
from dsr.runs.folder import read_metrics

QUIET = "logger=csv model.hidden=[32] model.memory=16"


def scores(words, out):
    fit(f"{QUIET} {words}".split(), out)
    return dsr.load(out).summary["metrics"]


def test_discovery_finds_options_unless_the_bottleneck_is_shut(tmp_path):
    task = "env=four_rooms env.grid_size=7 env.view_size=3 steps=160000 num_envs=128 eval_episodes=200"
    task += " options.horizon=8 options.initial=2 options.max=2 bottleneck.ramp=0"
    free = scores(f"{task} bottleneck.start=100000", tmp_path / "free")
    shut = scores(f"{task} bottleneck.start=0 bottleneck.beta=10", tmp_path / "shut")
    assert free["information"] >= free["information_mixture"] >= free["empowerment"] > 0.3
    assert shut["empowerment"] < 0.05


def test_transfer_solves_four_rooms_in_a_row_only_with_counts(tmp_path):
    task = "stage=goal_transfer env.rooms=4 env.room_size=4 env.view_size=3 steps=40000"
    task += " num_envs=32 eval_episodes=30"
    assert scores(f"{task} bonus=count", tmp_path / "a")["success_rate"] >= 0.9
    assert scores(f"{task} bonus=none", tmp_path / "b")["success_rate"] <= 0.1


@pytest.mark.parametrize("salient", [0, 1])
def test_the_agent_goes_where_the_pretrained_encoder_finds_it_salient(salient, tmp_path):
    """Two encoders that differ only in their salient cell. Counts alone cannot tell those cells apart."""
    fork = "env=gym env.id=toys:Fork-v0"
    fit(tiny("option_discovery", "steps=32 options.horizon=1", fork), tmp_path)
    stage = dsr.build_stage(
        dsr.configure(*tiny("goal_transfer", f"pretrained={tmp_path} steps=960 optimizer.lr=0.02", fork))
    )
    encoder = stage.bonus.salience.encoder

    # Teach it a large KL in one cell, and none in the other.
    cells, wanted = torch.eye(3), 2.0 * (torch.arange(2) == salient)
    optimizer = torch.optim.Adam(encoder.requires_grad_(True).parameters(), 0.03)
    for _ in range(100):
        start = encoder.memory.step(encoder.features({"vector": cells[[2, 2]]}), torch.zeros(2, 8))
        memory = encoder.memory.step(encoder.features({"vector": cells[:2]}), start)
        information = prior_information(*encoder(memory.unsqueeze(1), torch.eye(7)[:2])).mean(-1)
        optimizer.zero_grad()
        (information - wanted).square().sum().backward()
        optimizer.step()
    encoder.requires_grad_(False)

    fit(stage)
    assert stage.network.step({"vector": cells[2:]})["logits"].softmax(-1)[0, salient] > 0.9


@pytest.mark.parametrize(
    ("stage", "loss"),
    [("goal_transfer", "ClipPPOLoss"), ("goal_transfer", "A2CLoss"), ("pellet_q", "DQNLoss")],
)
def test_torchrls_own_losses_learn_a_prize_two_steps_away(stage, loss, tmp_path):
    """Random play wins one time in four. The run is stopped half-way, so the loss's state must load too."""
    more = f"bonus=none loss._target_=torchrl.objectives.{loss} optimizer.lr=0.02 steps=960 eval_episodes=20"
    more += (
        " q.n_step=1 q.gamma=0.5 q.average=null"
        if stage == "pellet_q"
        else " rollout.gamma=0.5 rollout.minibatches=1"
    )
    words = tiny(stage, more, f"{CORRIDOR} env.kwargs.length=2 env.kwargs.view=discrete env.max_steps=2")
    fit(words, tmp_path, [interrupt_at(480)])
    stage = fit(words, tmp_path, resume=True)
    assert type(stage.loss).__name__ == loss and dsr.load(tmp_path).summary["metrics"]["success_rate"] >= 0.9
    if loss == "DQNLoss":  # Only a target network that is being copied brings the prize back to the start.
        assert stage.network({"vector": torch.eye(3)[:1]})[0, 1].item() == pytest.approx(0.5, abs=0.1)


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


LINE = f"{CORRIDOR} env.kwargs.length=16 env.kwargs.slip=1 env.kwargs.view=discrete"
LINE += " env.max_steps=30 replay.warmup=500"


@pytest.fixture(scope="module")
def metric(tmp_path_factory):
    out = tmp_path_factory.mktemp("metric")
    scores(
        f"stage=ee_pretrain {LINE} steps=8000 metric.target_every=200 optimizer.lr=3e-3 partitions.gap=200",
        out,
    )
    return out


def test_the_metric_orders_a_corridor_only_once_trained(metric, tmp_path):
    """Cells are one-hot, so nothing but experience says which are near."""
    scores(f"stage=ee_pretrain {LINE} steps=2000 optimizer.lr=1e-12 partitions.gap=200", tmp_path)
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
    scores(task, tmp_path / "pellets")
    assert late_success(tmp_path / "pellets") >= 0.7
    assert scores(f"{task} bonus=none", tmp_path / "none")["score"] <= 0.1
    assert late_success(tmp_path / "none") <= 0.1


@pytest.mark.parametrize(("ending", "value"), [("env.max_steps=1", 2), ("env.kwargs.ends_after=1", 1)])
def test_learnt_values_bootstrap_only_from_time_outs(ending, value):
    """One-step episodes that pay 1, with a discount of a half."""
    task = f"{QUIET} env=gym env.id=toys:Constant-v0 {ending} bonus=none num_envs=8 optimizer.lr=0.01"
    state = {"vector": torch.ones(1, 1)}
    critic = fit(
        f"stage=goal_transfer {task} rollout.gamma=0.5 rollout.value_scale=1 steps=2500".split()
    ).network
    q = fit(
        f"stage=pellet_q {task} q.gamma=0.5 q.target_every=160 replay.warmup=32 steps=3000".split()
    ).network
    assert critic.step(state)["state_value"].item() == pytest.approx(value, abs=0.1)
    assert q(state).max().item() == pytest.approx(value, abs=0.1)
