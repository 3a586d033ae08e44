"""Each stage learns a small problem, and a control that lacks the essential part does not."""

import pytest
import torch
from helpers import CORRIDOR, QUIET, final_scores, fit, interrupt_at, tiny

import dsr

pytestmark = pytest.mark.slow


def test_transfer_solves_four_rooms_in_a_row_only_with_counts(tmp_path):
    task = "stage=goal_transfer env.rooms=4 env.room_size=4 env.view_size=3 steps=40000"
    task += " num_envs=32 eval_episodes=30"
    assert final_scores(f"{task} bonus=count", tmp_path / "a")["success_rate"] >= 0.9
    assert final_scores(f"{task} bonus=none", tmp_path / "b")["success_rate"] <= 0.1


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


@pytest.mark.parametrize(("ending", "value"), [("env.max_steps=1", 2), ("env.kwargs.ends_after=1", 1)])
def test_learnt_values_bootstrap_only_from_time_outs(ending, value):
    """One-step episodes that pay 1, with a discount of a half."""
    task = f"{QUIET} env=gym env.id=toys:Constant-v0 {ending} bonus=none num_envs=8 optimizer.lr=0.01"
    state = {"vector": torch.ones(1, 1)}
    critic = fit(f"stage=goal_transfer {task} rollout.gamma=0.5 reward_unit=null steps=2500".split()).network
    q = fit(
        f"stage=pellet_q {task} q.gamma=0.5 q.target_every=160 replay.warmup=32 steps=3000".split()
    ).network
    assert critic.step(state)["state_value"].item() == pytest.approx(value, abs=0.1)
    assert q(state).max().item() == pytest.approx(value, abs=0.1)


def test_only_a_policy_with_memory_recalls_a_cue(tmp_path):
    task = "stage=goal_transfer env=gym env.id=toys:Cue-v0 bonus=none steps=12000"
    task += " optimizer.lr=0.01 eval_episodes=60"
    assert final_scores(f"{task} model.recurrent=true model.layer_norm=true", tmp_path / "a")["return"] >= 0.9
    assert final_scores(task, tmp_path / "b")["return"] <= 0.7
