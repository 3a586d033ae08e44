"""A stopped run goes on exactly, and no failure costs the last good checkpoint."""

import errno
import os
import shutil
import signal

import pytest
import torch
from helpers import (
    CORRIDOR,
    PAPERS_STAGES,
    TINY,
    AfterBatch,
    differing,
    fit,
    interrupt_at,
    tiny,
    weights,
    words_for,
)
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import dsr
from dsr.runs.folder import read_metrics


def timeless(folder):
    return [{name: value for name, value in row.items() if name != "seconds"} for row in read_metrics(folder)]


@pytest.mark.parametrize(
    ("stage", "more"),
    [
        *((stage, "") for stage in TINY),
        ("goal_transfer", "model.recurrent=true bonus.novelty=rnd optimizer.name=rmsprop"),
        ("goal_transfer", "bonus=subgoals rollout.epochs=1 rollout.minibatches=1"),
        ("goal_transfer", "bonus=etd rollout.epochs=1 rollout.minibatches=1"),
        ("pellet_q", "bonus=rnd q.priority=0.6 q.average=100 epsilon.patience=3 epsilon.spell=4"),
    ],
)
def test_a_run_stopped_twice_and_moved_equals_an_unbroken_one(stage, more, trained, tmp_path, cli):
    words, first, moved = words_for(stage, trained, more), tmp_path / "first", tmp_path / "moved here"
    fit(words, first, [interrupt_at(96)])
    assert fit(words, first, [interrupt_at(544)], resume=True).steps == 544
    assert not (first / "summary.json").exists()
    assert "already taken 544" in cli(f"resume={first}", "steps=64")[0]
    shutil.move(first, moved)
    assert cli(f"resume={moved}")[0] == 0

    unbroken = trained(stage, more)
    assert not differing(weights(moved), weights(unbroken))
    assert timeless(moved) == timeless(unbroken)
    assert dsr.load(moved).summary["metrics"] == dsr.load(unbroken).summary["metrics"]


@pytest.mark.parametrize("stage", PAPERS_STAGES)  # The other lowers its learning rate over the budget.
def test_an_extended_run_equals_a_longer_one(stage, trained, tmp_path, cli):
    fit(words_for(stage, trained, "steps=320"), tmp_path)
    assert "is finished" in cli(f"resume={tmp_path}")[1]
    assert cli(f"resume={tmp_path}", "steps=640")[0] == 0
    assert not differing(weights(tmp_path), weights(trained(stage)))
    assert dsr.load(tmp_path).summary["steps"] == 640


def test_another_seed_is_another_run(trained):
    assert differing(weights(trained("option_discovery")), weights(trained("option_discovery", "seed=1")))


def test_after_a_crash_the_lost_rows_are_not_doubled(trained, tmp_path, cli):
    def crash(stage, _):
        stage.config.checkpoint_seconds = 0 if stage.steps == 128 else 999
        if stage.steps == 448:
            raise MemoryError

    with pytest.raises(MemoryError):
        fit(tiny("option_discovery", "logger=default"), tmp_path, [AfterBatch(crash)])
    with (tmp_path / "metrics.csv").open("a") as file:
        file.write("51")
    assert cli(f"resume={tmp_path}")[0] == 0
    assert timeless(tmp_path) == timeless(trained("option_discovery"))
    events = EventAccumulator(str(tmp_path)).Reload().Scalars("empowerment")
    assert [event.step for event in events] == list(range(64, 641, 64))


def test_other_envs_start_new_episodes_and_keep_the_rest(tmp_path):
    words = tiny("pellet_q", "bonus=none replay.size=4000 env.kwargs.length=99", CORRIDOR)
    before = fit(words, tmp_path, [interrupt_at(40)])
    after = fit(words, tmp_path, [interrupt_at(60)], resume=True)
    ring = {key: value[3, :17].tolist() for key, value in after.replay.storage.arrays.items()}
    assert ring["step"] == [*range(11), *range(6)]
    assert ring["acted"] == [True] * 10 + [False] + [True] * 5 + [False] and not any(ring["terminated"])
    assert ring["action"][:10] == before.replay.storage.arrays["action"][3, :10].tolist()
    assert after.actor.epsilon < before.actor.epsilon < 1


@pytest.mark.parametrize("failing", ["env-2.bin.gz", "last.ckpt"])
def test_a_full_disk_leaves_the_last_checkpoint_with_its_replay(failing, trained, tmp_path, monkeypatch, cli):
    fit(tiny("ee_pretrain"), tmp_path, [interrupt_at(96)])

    def fsync(descriptor):
        if list(tmp_path.rglob(f"{failing}.partial")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        assert "No space left on device. The last good checkpoint is kept" in cli(f"resume={tmp_path}")[0]
    assert sorted(path.name for path in (tmp_path / "checkpoints").iterdir()) == ["last.ckpt", "replay-96"]
    assert cli(f"resume={tmp_path}")[0] == 0
    assert not differing(weights(tmp_path), weights(trained("ee_pretrain")))


def test_a_nan_stops_the_run_and_keeps_the_last_good_checkpoint(cli, tmp_path):
    env = "env=gym env.id=toys:Constant-v0 env.kwargs.poisoned_at=30"
    message, _ = cli(*tiny("goal_transfer", "bonus=none checkpoint_seconds=0 out=run", env))
    assert "NaN or infinite at step 128" in message
    assert torch.load(tmp_path / "run/checkpoints/last.ckpt")["dsr"]["steps"] == 96
    assert all(value.isfinite().all() for value in weights(tmp_path / "run").values())


def test_a_run_killed_before_its_first_checkpoint_starts_again(trained, tmp_path, cli):
    shutil.copy(trained("option_discovery") / "config.yaml", tmp_path)
    assert cli(f"resume={tmp_path}")[0] == 0
    assert not differing(weights(tmp_path), weights(trained("option_discovery")))


def test_a_run_killed_while_it_was_scored_is_scored_on_resume(trained, tmp_path, cli):
    run = shutil.copytree(trained("pellet_q"), tmp_path / "run")
    (run / "summary.json").unlink()
    assert cli(f"resume={run}")[0] == 0
    assert dsr.load(run).summary == dsr.load(trained("pellet_q")).summary


def test_signal_handlers_are_put_back(tmp_path):
    usual = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    fit(tiny("option_discovery"), tmp_path, [interrupt_at(64)])
    assert usual == [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
