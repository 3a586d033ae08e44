"""Two CPU ranks: as two nodes, and as two devices of one command."""

import os
import shutil
import signal
import socket
import sys
import time
from functools import partial

import pytest
import torch
from conftest import draw_nothing
from helpers import (
    BELL,
    BY_PPO,
    LOOPBACK,
    SOURCE,
    TINY,
    YARD,
    AfterBatch,
    differing,
    fit,
    forked,
    interrupt_at,
    join,
    tiny,
    weights,
)

import dsr
from dsr import ranks
from dsr.cli.train import main
from dsr.runs.folder import read_metrics

pytestmark = pytest.mark.slow

DDP = "trainer.accelerator=cpu trainer.devices=2 trainer.strategy=ddp"
TWO_NODES = {"strategy": "ddp", "devices": 1, "num_nodes": 2}
on_the_cluster = pytest.mark.xdist_group("ranks")


def on_two_nodes(function):
    """With the variables that torchrun sets."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "WORLD_SIZE": 2, "LOCAL_RANK": 0}
    shared |= {"TORCHELASTIC_RUN_ID": "test", "LOCAL_WORLD_SIZE": 1, "GLOO_SOCKET_IFNAME": LOOPBACK}
    join(*(forked(partial(function, rank), RANK=rank, GROUP_RANK=rank, **shared) for rank in (0, 1)))


def every_stage_unbroken_and_resumed(root, rank):
    runs = {
        stage: tiny(stage, f"pretrained={root / SOURCE[stage]}" if stage in SOURCE else "") for stage in TINY
    }
    runs["images"] = tiny("ee_pretrain", "env.kwargs.view=image", "env=gym env.id=toys:Corridor-v0")
    runs["player"] = tiny("ee_pretrain", "loss=player steps=160", "env=gym env.id=toys:Arcade-v0")
    runs["rnd"] = tiny("goal_transfer", "bonus=rnd")
    runs["subgoals"] = tiny(
        "goal_transfer", f"bonus=subgoals pretrained={root / 'subgoal_discovery'} rollout.epochs=1"
    )
    runs["bell"] = tiny("subgoal_discovery", "steps=3200 replay.size=9999", BELL)
    runs["skills"] = tiny("skill_learning", f"pretrained={root / 'bell'}", BELL)
    runs["served"] = tiny(
        "goal_transfer", f"bonus=subgoals pretrained={root / 'skills'} env.kwargs.prize=1", BELL
    )
    runs["practice"] = tiny("skill_learning", f"pretrained={root / 'bell'} {BY_PPO}", BELL)
    runs["forces"] = tiny("subgoal_discovery", "", YARD)
    runs["control"] = tiny(
        "goal_transfer", f"bonus=subgoals pretrained={root / 'forces'} rollout.epochs=1", YARD
    )
    reacher = "stage=goal_transfer env=gym env.id=pushing:Pushing-v0 bonus=none batch_scale=2 steps=1536"
    runs["reacher"] = f"{reacher} model.hidden=[8] hindsight.batch=8 eval_episodes=2 logger=csv".split()
    for name, words in runs.items():
        words += ["num_envs=32", "replay.size=512"] if name in ("ee_pretrain", "pellet_q", "images") else []
        batches = []
        keep = AfterBatch(
            lambda _, batch, batches=batches: batches.append(batch.select("action", "position", strict=False))
        )
        stage = fit(words, root / name, [keep], **TWO_NODES)
        torch.save(
            {"weights": stage.state_dict(), "steps": torch.cat(batches, 1).to_dict()},
            root / f"{name}-{rank}.pt",
        )
        if name in TINY:
            cut = root / f"{name}-cut"
            fit(words, cut, [interrupt_at(352)] if rank else [], **TWO_NODES)
            assert fit(words, cut, [interrupt_at(544)], resume=True, **TWO_NODES).steps == 544
            fit(words, cut, resume=True, **TWO_NODES)
        torch.distributed.barrier()

    failing = "env=gym env.id=toys:Scripted-v0"
    stage = dsr.build_stage(dsr.configure(*tiny("goal_transfer", "bonus=none", failing)))
    stage.config.env.kwargs["fails_at"] = 20 if rank else None
    with pytest.raises((RuntimeError, dsr.DsrError), match="crashed" if rank else "another rank"):
        fit(stage, root / "failed", **TWO_NODES)
    ranks.disband()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    root = tmp_path_factory.mktemp("cluster")
    with pytest.MonkeyPatch.context() as patch:
        draw_nothing(patch)
        on_two_nodes(partial(every_stage_unbroken_and_resumed, root))
    return root


@on_the_cluster
def test_an_env_that_fails_on_one_rank_is_saved_by_both(cluster):
    saved = torch.load(cluster / "failed/checkpoints/last.ckpt")["dsr"]
    assert saved["steps"] == 64 and len(saved["ranks"]) == 2


@on_the_cluster
def test_the_ranks_of_every_run_hold_equal_state(cluster):
    names = [path.name.removesuffix("-0.pt") for path in cluster.glob("*-0.pt")]
    assert {*TINY, "player", "served", "reacher"} < set(names)
    for name in names:
        first, second = (torch.load(cluster / f"{name}-{rank}.pt")["weights"] for rank in (0, 1))
        assert not differing(first, second), name


@on_the_cluster
@pytest.mark.parametrize(
    "name", [*TINY, "images", "rnd", "subgoals", "forces", "control", "skills", "served"]
)
def test_ranks_see_different_data_and_share_the_budget(cluster, name):
    first, second = (torch.load(cluster / f"{name}-{rank}.pt") for rank in (0, 1))
    assert sorted(differing(first["steps"], second["steps"])) == ["action", "position"]
    assert first["steps"]["action"].shape[:2].numel() == 320
    assert [int(row["step"]) for row in read_metrics(cluster / name)] == list(range(64, 641, 64))


@on_the_cluster
def test_with_a_batch_scale_of_two_each_rank_has_all_of_num_envs(cluster):
    actions = torch.load(cluster / "reacher-1.pt")["steps"]["action"]
    assert actions.shape[:2] == (8, 1536 // 16)


@on_the_cluster
@pytest.mark.parametrize("stage", TINY)
def test_two_ranks_resume_bit_for_bit_and_load_on_one(cluster, stage):
    assert not differing(weights(cluster / stage), weights(cluster / f"{stage}-cut"))
    run = dsr.load(cluster / f"{stage}-cut")
    assert run.policy()(run.make_env().reset(seed=0)[0]) in range(7)


@on_the_cluster
def test_a_run_of_two_ranks_goes_on_with_one(cluster, cli, tmp_path):
    run = shutil.copytree(cluster / "pellet_q", tmp_path / "run")
    assert cli(f"resume={run}", "steps=704")[0] == 0
    assert dsr.load(run).summary["steps"] == 704


def test_ctrl_c_saves_and_prints_the_resume_command(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "dsr.training.progress.Progress.on_train_batch_end", lambda *_: os.kill(os.getpid(), signal.SIGINT)
    )
    status, output = cli(*tiny("goal_transfer", "bonus=count"))
    (run,) = (tmp_path / "runs").iterdir()
    assert status == 130 and f"step 32. Go on with:\n  dsr-train resume=runs/{run.name}\n" in output
    assert len(torch.load(run / "checkpoints/last.ckpt")["dsr"]["ranks"]) == 1


def test_a_sweep_under_ddp_gives_its_ranks_their_own_job_and_a_signal_saves_it(tmp_path, monkeypatch, capfd):
    fit(tiny("goal_transfer", "bonus=count seed=0"), tmp_path / "sweep/seed-0")
    summary = tmp_path / "sweep/seed-0/summary.json"
    summary.write_text(summary.read_text().replace('"steps": 640', '"steps": 1000000000'))
    words = tiny("goal_transfer", f"bonus=count seed=0,1 steps=1e9 {DDP} out=sweep")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["dsr-train", "-m", *words])
    process = forked(main, GLOO_SOCKET_IFNAME=LOOPBACK, OMP_NUM_THREADS=1)
    while process.is_alive() and not (tmp_path / "sweep/seed-1/metrics.csv").exists():
        time.sleep(0.05)
    process.terminate()
    join(process, status=128 + signal.SIGTERM)

    output = "".join(capfd.readouterr())
    assert sorted(path.name for path in (tmp_path / "sweep").iterdir()) == ["seed-0", "seed-1"]
    assert len(torch.load(tmp_path / "sweep/seed-1/checkpoints/last.ckpt")["dsr"]["ranks"]) == 2
    assert dsr.load(tmp_path / "sweep/seed-1").config.seed == 1
    assert "trains on 2 x cpu" in output and output.count("  dsr-train resume=sweep/seed-1\n") == 1
    ours = ("2 jobs", "Job 1", "goal_transfer", "Stopped", "  dsr-train", "To go on")
    assert all(line.startswith(ours) for line in output.splitlines() if line), output
