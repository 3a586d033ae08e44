"""Two CPU ranks: as two nodes under torchrun, and as two devices of one command."""

import shutil
import signal
import socket
import time

import pytest
import torch
from helpers import ROOT, TINY, differing, finish, fit, start, tiny, train, weights

import dsr
from dsr.runs.folder import read_metrics

pytestmark = pytest.mark.xdist_group("ranks")
DDP = "trainer.accelerator=cpu trainer.devices=2 trainer.strategy=ddp"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    root = tmp_path_factory.mktemp("cluster")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = (
        f"-m torch.distributed.run --nnodes=2 --nproc-per-node=1 --master-addr=127.0.0.1 --master-port={port}"
    )
    for node in [
        start(*torchrun.split(), f"--node-rank={n}", ROOT / "tests/two_ranks.py", root) for n in (0, 1)
    ]:
        finish(node)
    return root


@pytest.mark.parametrize("name", [*TINY, "images", "rnd"])
def test_ranks_see_different_data_and_hold_equal_state(cluster, name):
    first, second = (torch.load(cluster / f"{name}-{rank}.pt") for rank in (0, 1))
    assert not differing(first["weights"], second["weights"])
    assert sorted(differing(first["steps"], second["steps"])) == ["action", "position"]
    assert first["steps"]["action"].numel() == 320
    assert [int(row["step"]) for row in read_metrics(cluster / name)] == list(range(64, 641, 64))


@pytest.mark.parametrize("stage", TINY)
def test_two_ranks_resume_bit_for_bit_and_load_on_one(cluster, stage):
    assert not differing(weights(cluster / stage), weights(cluster / f"{stage}-cut"))
    run = dsr.load(cluster / f"{stage}-cut")
    assert run.policy()(run.make_env().reset(seed=0)[0]) in range(7)


def test_a_run_of_two_ranks_goes_on_with_one(cluster, cli, tmp_path):
    run = shutil.copytree(cluster / "pellet_q", tmp_path / "run")
    assert cli(f"resume={run}", "steps=700")[0] == 0
    assert dsr.load(run).summary["steps"] == 700


@pytest.mark.parametrize(("more", "stop"), [("", signal.SIGINT), (DDP, signal.SIGTERM)])
def test_a_signal_saves_and_prints_the_resume_command(tmp_path, more, stop):
    process = start(ROOT / "train.py", *tiny("goal_transfer", f"bonus=count steps=1e9 {more}"), cwd=tmp_path)
    while process.poll() is None and not list(tmp_path.glob("runs/*/metrics.csv")):
        time.sleep(0.1)
    process.send_signal(stop)
    output = finish(process, 128 + stop)
    (run,) = (tmp_path / "runs").iterdir()
    assert output.endswith(f"train.py resume=runs/{run.name}\n"), output
    assert all(
        line.startswith(("goal_transfer", "Stopped", "  python")) for line in output.splitlines() if line
    ), output
    assert len(torch.load(run / "checkpoints/last.ckpt")["dsr"]["ranks"]) == (2 if more else 1)


def test_a_sweep_under_ddp_gives_its_ranks_only_their_own_job(tmp_path):
    fit(tiny("goal_transfer", "bonus=count seed=0"), tmp_path / "seed-0")
    train("-m", *tiny("goal_transfer", f"bonus=count seed=0,1 {DDP}"), f"out={tmp_path}")
    assert len(torch.load(tmp_path / "seed-1/checkpoints/last.ckpt")["dsr"]["ranks"]) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["seed-0", "seed-1"]
    assert [dsr.load(tmp_path / f"seed-{seed}").summary["seed"] for seed in (0, 1)] == [0, 1]
