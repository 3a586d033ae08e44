"""Envs in worker processes."""

import multiprocessing
import os
import signal
from contextlib import closing

import numpy as np
import pytest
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
