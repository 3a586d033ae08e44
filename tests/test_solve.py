"""`dsr-solve`, `dsr.train`, and an env that is taken over from the pretrained run."""

import logging
import os
import random
import shutil
import signal
import sys
import warnings

import numpy as np
import pytest
import torch
from helpers import CORRIDOR, YARD, contents, differing, fit, tiny, weights

import dsr
from dsr.api import auto
from dsr.training.progress import Progress

SMALL = "num_envs=4 eval_episodes=2 logger=csv model.hidden=[8] rollout.length=8 log_every=32 steps=64"
SMALL += " discovery.steps=128 replay.warmup=32 replay.size=256 features.batch=8 env.kwargs.length=5"


@pytest.fixture
def solve(cli):
    return lambda *more: cli("toys:Corridor-v0", *SMALL.split(), *more, program="solve")


def test_it_makes_three_runs_and_one_report_and_goes_on_when_repeated(solve, tmp_path):
    status, output = solve("bonus.scale=2")
    out = tmp_path / "runs/toys-Corridor-v0"
    found, learnt, baseline = (dsr.load(out / name) for name in ("discovery", "subgoals", "baseline"))
    assert status == 0 and "step 3 of 3" in output and "Novelty only:  success_rate" in output
    assert "No subgoal was found with seed 0" in output and "With subgoals" not in output
    assert (found.steps, learnt.steps, baseline.steps) == (128, 64, 192)
    assert (learnt.config.bonus.scale, baseline.config.bonus.name) == (2, "none")
    assert found.config.env == learnt.config.env == baseline.config.env and found.config.env.kwargs
    assert baseline.config.model == learnt.config.model and baseline.config.loss == learnt.config.loss
    top = (out / "report.html").read_text().partition("<h2>")[0]
    assert "toys:Corridor-v0 (length=5)" in top and "64 steps, after 128 of pre-training" in top

    before = contents(out)
    assert solve("bonus.scale=2")[1].count("(finished)") == 3 and contents(out) == before
    assert "holds a run with bonus.scale" in solve()[0]
    assert "Give discovery.steps=128" in solve("bonus.scale=2", "discovery.steps=256")[0]
    assert contents(out) == before

    assert solve("bonus.scale=2", "seed=0,1", "steps=96")[0] == 0
    assert dsr.load(out / "baseline").steps == 224 and dsr.load(out / "seed-1/subgoals").config.seed == 1
    assert not (out / "seed-0").exists()


def test_it_adds_a_run_with_novelty_only_on_request_and_then_keeps_it(solve, tmp_path):
    assert "Give true or false" in solve("novelty=perhaps")[0]
    status, output = solve("novelty=true", "out=all")
    bonus = dsr.load(tmp_path / "all/novelty").config.bonus
    assert status == 0 and (bonus.event, bonus.place, bonus.practice) == (0, 0, 0) and bonus.state > 0
    assert "step 4 of 4" in output and "Novelty only:" in output and "None found:" in output
    assert solve("out=all", "steps=96")[0] == 0 and dsr.load(tmp_path / "all/novelty").steps == 96


def test_it_resumes_after_ctrl_c(solve, monkeypatch):
    def interrupt(self, trainer, stage, *_):
        if stage.config.stage == "goal_transfer":
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch:
        patch.setattr(Progress, "on_train_batch_end", interrupt)
        status, output = solve("out=my run")
    assert status == 130 and "repeat the command" in output and dsr.load("my run/subgoals").steps == 32
    assert solve("out=my run")[0] == 0 and dsr.load("my run/subgoals").steps == 64


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("bonus=count", "sets bonus itself"),
        ("discovery.env.kwargs.length=3", "sets discovery.env.kwargs.length itself"),
        ("optimizer.lr=0.1,0.2", "only of seeds"),
        ("seed=-1", "whole numbers"),
        ("rollout.lenght=3", "rollout.length"),
        ("features.evry=3", "features.every"),
        ("env.kwargs.width=3", "Cannot make"),
        ("out=notes", "would be lost"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(word, message, solve, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/report.html").write_text("mine")
    assert message in solve(word)[0]
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["notes", "report.html"]


def process_settings():
    return [
        torch.get_num_threads(),
        torch.get_rng_state().tolist(),
        torch.get_default_dtype(),
        torch.is_grad_enabled(),
        torch.are_deterministic_algorithms_enabled(),
        np.random.get_state()[1].tolist(),
        random.getstate(),
        dict(os.environ),
        list(sys.path),
        list(warnings.filters),
        warnings.showwarning,
        logging.root.manager.disable,
        signal.getsignal(signal.SIGINT),
        signal.getsignal(signal.SIGTERM),
    ]


def test_train_does_the_commands_job_and_leaves_the_process_alone(cli, tmp_path):
    words = tiny("goal_transfer", "bonus=count steps=64 threads=2", CORRIDOR)
    with torch.no_grad():
        before = process_settings()
        run = dsr.train(*words, "trainer.deterministic=true")
        assert process_settings() == before
        with pytest.raises(dsr.DsrError, match="already holds a run"):
            dsr.train(*words, f"out={run.folder}")
        assert process_settings() == before
    assert cli(*words, "out=command")[0] == 0
    assert not differing(weights(run.folder), weights(tmp_path / "command"))
    assert dsr.train(f"resume={run.folder}", "steps=96").steps == 96


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("", {"id": "toys:Yard-v0", "kwargs": {"cost": 1}}),
        ("env.kwargs.by_rows=true", {"id": "toys:Yard-v0", "kwargs": {"cost": 1, "by_rows": True}}),
        (YARD, {"id": "toys:Yard-v0", "kwargs": {}}),
        ("env.id=CartPole-v1 env=gym", {"id": "CartPole-v1", "kwargs": {}}),
        ("env.rooms=3", {"name": "multiroom", "rooms": 3}),
        ("env=maze", {"name": "maze"}),
    ],
)
def test_transfer_takes_over_the_users_env_unless_one_is_named(more, expected, tmp_path):
    fit(tiny("subgoal_discovery", "steps=32 env.kwargs.cost=1", YARD), tmp_path)
    env = dsr.configure("stage=goal_transfer", f"pretrained={tmp_path}", *more.split()).env.model_dump()
    assert {key: env[key] for key in expected} == expected


def test_transfer_keeps_its_own_level_after_a_built_in_one(trained):
    assert dsr.configure("stage=goal_transfer", f"pretrained={trained('option_discovery')}").env.rooms == 6


def test_a_folder_holds_one_experiment_and_lists_its_seeds_in_one_order(solve, tmp_path):
    assert solve("seed=5", "out=run")[0] == 0
    before = contents("run")
    for other in ("env.kwargs.length=6", "optimizer.lr=0.5", "features.every=7", "steps=96"):
        assert "Error" in solve("seed=1", other, "out=run")[0] and contents("run") == before
    assert "Seeds 1, 5" in solve("seed=1", "out=run")[1]
    shutil.rmtree("run/discovery")
    assert "which is gone" in solve("seed=5", "out=run")[0]


def test_a_stop_inside_automatic_pretraining_resumes(cli, monkeypatch):
    monkeypatch.setattr(auto, "pretraining_words", lambda *_: tiny("subgoal_discovery", "steps=512"))
    with monkeypatch.context() as patch:
        patch.setattr(Progress, "on_train_batch_end", lambda *_: signal.raise_signal(signal.SIGINT))
        status, output = cli(*tiny("goal_transfer", "bonus=subgoals pretrained=auto steps=64 out=run"))
    assert status == 130 and "resume=run\n" in output
    assert cli("resume=run")[0] == 0
    assert (dsr.load("run").steps, dsr.load("run/pretrained").steps) == (64, 128)
