"""Envs in worker processes."""

import multiprocessing
import os
import signal
import time
from contextlib import closing

import gymnasium
import numpy as np
import psutil
import pytest
import torch
from case_envs import Chest
from helpers import backend_of, fit, tiny
from torch.testing import assert_close

import dsr
from dsr.envs.gym.env import GymEnvInWorkers

POLE = "env=gym env.id=CartPole-v1"


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)


def envs_of(words, size):
    backend = backend_of(words)
    return closing(backend.batched(backend.describe(), size, seed=5))


def test_workers_give_the_steps_of_one_process():
    actions = np.random.default_rng(0).integers(2, size=(60, 7))
    with envs_of(POLE, 7) as plain, envs_of(f"{POLE} env.subprocesses=true", 7) as parallel:
        np.testing.assert_equal(parallel.begin(), plain.begin())
        for step, action in enumerate(actions):
            if step % 2:
                parallel.send(action)
                assert len(parallel.statistics()) == 7  # A checkpoint can fall inside a step.
            np.testing.assert_equal(parallel.advance(action), plain.advance(action))
            which = np.arange(7) == step
            np.testing.assert_equal(parallel.restart(which), plain.restart(which))


@pytest.mark.parametrize(
    ("words", "processes"),
    [
        (POLE, 0),
        (f"{POLE} env.subprocesses=true", 3),
        (f"{POLE} env.subprocesses=each", 5),
        ("env=gym env.id=quirks:Stroll-v0 env.kwargs.trait=shared env.subprocesses=true", 5),
    ],
)
def test_the_number_of_processes(words, processes):
    before = set(multiprocessing.active_children())
    with envs_of(words, 5):
        assert len(set(multiprocessing.active_children()) - before) == processes
    assert set(multiprocessing.active_children()) == before


def test_a_dead_worker_is_reported():
    with envs_of(f"{POLE} env.subprocesses=true", 4) as envs:
        envs.begin()
        os.kill(envs.workers.processes[1].pid, signal.SIGKILL)
        envs.send(np.zeros(4, int))
        assert envs.statistics() == []
        with pytest.raises(dsr.DsrError, match="has died"):
            envs.advance(np.zeros(4, int))


def test_q_learning_steps_its_workers_while_it_learns(monkeypatch):
    under_way, advance = [], GymEnvInWorkers.advance

    def noted(self, action):
        under_way.append(self.step_under_way is not None)
        return advance(self, action)

    monkeypatch.setattr(GymEnvInWorkers, "advance", noted)
    words = tiny("pellet_q", "bonus=none env.subprocesses=true", POLE)
    first, second = fit(words), fit(words)
    assert np.mean(under_way) > 0.9
    assert_close(first.state_dict(), second.state_dict())


class Simulated(Chest):
    """It starts a simulator and never stops it, and multiplies large matrices with torch."""

    def __init__(self):
        super().__init__()
        self.simulator = None

    def step(self, action):
        if multiprocessing.parent_process() and not self.simulator:
            self.simulator = multiprocessing.get_context("fork").Process(target=time.sleep, args=(600,))
            self.simulator.start()
        torch.ones(300, 300).square().sum()
        return super().step(action)


class Alone(Chest):
    """A process can hold only one open copy."""

    is_open = False

    def __init__(self):
        if Alone.is_open:
            raise RuntimeError("The simulator is already running.")
        Alone.is_open = True
        super().__init__()

    def close(self):
        Alone.is_open = False


class Hanging(Chest):
    """In a worker, its 50th step sends the trainer the signal to stop, and never returns."""

    steps = 0

    def step(self, action):
        self.steps += 1
        if self.steps == 50 and multiprocessing.parent_process():
            os.kill(os.getppid(), signal.SIGTERM)
            time.sleep(600)
        return super().step(action)


for each in (Simulated, Alone, Hanging):
    gymnasium.register(f"{each.__name__}-v0", each, max_episode_steps=20)


def test_an_env_may_use_torch_and_start_a_simulator_which_ends_with_the_run():
    torch.set_num_threads(2)
    try:
        torch.ones(300, 300).square().sum()
        with envs_of("env=gym env.id=Simulated-v0 env.subprocesses=true", 2) as envs:
            envs.begin()
            envs.advance(np.zeros(2, int))
            simulators = [psutil.Process(each.pid).children()[0] for each in envs.workers.processes]
    finally:
        torch.set_num_threads(1)
    _, left = psutil.wait_procs(simulators, timeout=2)
    assert len(simulators) == 2 and all(each.status() == psutil.STATUS_ZOMBIE for each in left)


def test_an_env_that_refuses_a_second_copy_gets_a_process_for_each():
    with envs_of("env=gym env.id=Alone-v0 env.subprocesses=true", 5) as envs:
        assert len(envs.begin()["vector"]) == len(envs.workers.processes) == 5


def test_a_hung_worker_does_not_keep_a_signal_from_saving_the_run(cli, monkeypatch):
    monkeypatch.setattr("dsr.training.stop_signals.PATIENCE_SECONDS", 0.3)
    env = "env=gym env.id=Hanging-v0 env.subprocesses=true"
    status, output = cli(*tiny("goal_transfer", "bonus=none out=run", env))
    assert status == 128 + signal.SIGTERM and "resume=run" in output
    assert torch.load("run/checkpoints/last.ckpt")["dsr"]["steps"] == 192
    assert not multiprocessing.active_children()


def test_a_signal_during_scoring_prints_the_resume_command(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("dsr.training.run_folder.finish", lambda *_: signal.raise_signal(signal.SIGINT))
        status, output = cli(*tiny("goal_transfer", "bonus=none steps=32 out=run"))
    assert status == 128 + signal.SIGINT and "resume=run" in output
    assert cli("resume=run")[0] == 0 and dsr.load("run").summary["steps"] == 32


@pytest.mark.slow
def test_a_notebooks_env_reaches_spawned_workers(monkeypatch):
    monkeypatch.setattr("dsr.envs.gym.workers.START_METHOD", "spawn")
    notebook = {"__name__": "__main__", "Chest": Chest}
    exec("class Mine(Chest): ...", notebook)
    gymnasium.register("OfTheNotebook-v0", notebook["Mine"], max_episode_steps=20)
    with envs_of("env=gym env.id=OfTheNotebook-v0 env.subprocesses=true", 1) as envs:
        assert envs.begin()["vector"].shape == (1, 3)
