"""No refusal, crash or second process costs a run its results, or the user a file."""

import multiprocessing
import os
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
from helpers import AfterBatch, contents, differing, fit, forked, interrupt_at, join, tiny
from PIL import Image

import dsr


def test_a_refused_resume_changes_nothing(trained, cli):
    shutil.copytree(trained("pellet_q"), "run", ignore=shutil.ignore_patterns("replay-*"))
    before = contents("run")
    assert "replay" in cli("resume=run", "steps=1280")[0]
    assert "Bad trainer settings" in cli("resume=run", "steps=1280", "trainer.accelerator=gpus")[0]
    assert "needs one CUDA device" in cli("resume=run", "steps=1280", "compile=cuda-graph")[0]
    assert contents("run") == before


def test_a_trainer_of_ones_own_cannot_resume_with_other_settings_or_from_nothing(trained, tmp_path):
    run = shutil.copytree(trained("option_discovery"), tmp_path / "run")
    before = contents(run)
    with pytest.raises(dsr.DsrError, match="seed=0, not 1"):
        fit(tiny("option_discovery", "seed=1"), run, resume=True)
    with pytest.raises(dsr.DsrError, match="ckpt_path"):
        fit(tiny("option_discovery"), callbacks=[dsr.RunFolder(run, resume=True)])
    assert contents(run) == before


def test_a_finished_run_keeps_its_results_and_their_weights_until_new_ones_exist(trained, cli):
    before = dsr.load(trained("infobot_pretrain"))
    run = Path(shutil.copytree(before.folder, "run"))
    for stop in (672, 704):
        fit(tiny("infobot_pretrain", "steps=736"), run, [interrupt_at(stop)], resume=True)
        during = dsr.load(run)
        assert during.summary == before.summary and not differing(
            during.snapshot.weights, before.snapshot.weights
        )
    assert (run / "report.html").read_bytes() == (before.folder / "report.html").read_bytes()
    assert cli("resume=run")[0] == 0
    assert dsr.load(run).steps == dsr.load(run).summary["steps"] == 736
    assert [path.name for path in (run / "checkpoints").iterdir()] == ["last.ckpt"]


def test_a_folder_is_locked_until_its_process_is_killed(cli):
    words, training = (
        tiny("goal_transfer", "bonus=none", "env=gym env.id=toys:Fork-v0 env.subprocesses=each"),
        multiprocessing.get_context("fork").Event(),
    )
    wait = AfterBatch(lambda *_: (training.set(), time.sleep(60)))
    first = forked(lambda: fit(words, Path("run"), [wait]))
    assert training.wait(60)
    workers = psutil.Process(first.pid).children()
    assert "Another process is training in run" in cli("resume=run")[0]
    os.kill(first.pid, signal.SIGKILL)
    join(first, status=-signal.SIGKILL)
    assert cli("resume=run", "steps=32")[0] == 0
    assert len(workers) == 4 and not [
        w for w in workers if w.is_running() and w.status() != psutil.STATUS_ZOMBIE
    ]


@pytest.mark.parametrize(
    "name", ["report.html", "config.yaml", "hparams.yaml", "figures/episode.gif", "checkpoints/replay-mine/a"]
)
def test_a_users_own_files_survive(name, cli):
    mine = Path("mine", name)
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    assert "would overwrite" in cli(*tiny("goal_transfer", "bonus=none out=mine"))[0]
    assert contents("mine") == {mine: b"mine"}


def test_other_files_may_lie_beside_a_run_or_a_sweep(cli):
    mine = [Path("mine", name) for name in ("multirun.yaml", "report.html", "seed-0/job.log")]
    mine[-1].parent.mkdir(parents=True)
    for path in mine:
        path.write_text("mine")
    assert cli("-m", *tiny("goal_transfer", "bonus=none steps=32 out=mine"))[0] == 0
    assert "not a report of dsr's" in cli("mine", program="report")[0]
    assert "must end in .html" in cli("mine", "-o", "figure.pdf", program="report")[0]
    assert "must end in .gif" in cli("mine/seed-0", "--gif", "play.mp4", program="evaluate")[0]
    assert [path.read_text() for path in mine] == ["mine"] * 3


@pytest.mark.parametrize(
    ("stage", "subprocesses", "saved"), [("goal_transfer", True, 2368), ("pellet_q", False, 2396)]
)
def test_an_envs_exception_saves_the_run_and_leaves_no_worker(stage, subprocesses, saved, cli):
    """It fails after the steps in which dsr looks it over."""
    env = f"env=gym env.id=toys:Scripted-v0 env.kwargs.fails_at=600 env.subprocesses={subprocesses}"
    before = set(multiprocessing.active_children())
    with pytest.raises(RuntimeError, match="crashed") as error:
        cli(
            *tiny(stage, "bonus=none steps=2400 out=run", env),
            *(["q.every=400"] if stage == "pellet_q" else ["rollout.epochs=1"]),
        )
    assert "resume=run" in error.value.__notes__[-1] and set(multiprocessing.active_children()) == before
    assert torch.load("run/checkpoints/last.ckpt")["dsr"]["steps"] == saved
    assert cli("resume=run")[0] == 0


@pytest.mark.parametrize("frame", ["bytes", "floats", "integers"])
def test_frames_of_any_type_make_the_same_gif(frame, tmp_path):
    fit(
        tiny(
            "goal_transfer", f"bonus=none steps=32 env.kwargs.frame={frame}", "env=gym env.id=toys:Gamble-v0"
        ),
        tmp_path,
    )
    with Image.open(tmp_path / "figures/episode.gif") as gif:
        assert (np.array(gif.convert("RGB")) == 128).all()


@pytest.mark.draws
def test_a_picture_that_fails_costs_nothing_else(cli, monkeypatch):
    monkeypatch.setattr("dsr.methods.decision_states.figures.option_ends", lambda *_: 1 / 0)
    status, output = cli(
        *tiny("option_discovery", "steps=32 out=run env.kwargs.frame=none", "env=gym env.id=toys:Gamble-v0")
    )
    assert status == 0 and "No option_ends.png" in output and "No episode.gif" in output
    assert (
        dsr.load("run").summary
        and Path("run/report.html").exists()
        and Path("run/figures/bounds.png").exists()
    )
