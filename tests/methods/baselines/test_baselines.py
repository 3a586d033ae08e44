"""ETD, RND and ICM."""

import math

import numpy as np
import pytest
import torch
from helpers import batches_of, fit, tiny
from tensordict import TensorDict
from torch.testing import assert_close
from torchrl.objectives import LossModule

import dsr
from dsr.methods.baselines.equations import contrastive_error, forward_error, quasimetric
from dsr.methods.baselines.etd import MOST_STATES, least_distances

T = torch.tensor


def test_the_contrastive_error_by_hand():
    """Rows are right with the odds 3 : 1 and 1 : 1, and so are columns."""
    error = contrastive_error(-T([[3.0, 1], [1, 1]]).log(), torch.zeros(2))
    assert_close(error, T(-(math.log(0.75) + math.log(0.5)) / 2))


def test_the_quasimetric_is_directed_and_its_compiled_twin_agrees():
    a, b = T([[2.0, 0, 0, 0]]), T([[0.0, 1, 3, 4]])
    assert (quasimetric(a, b).item(), quasimetric(b, a).item()) == (2 + 5, 1 + 5)
    path = torch.randn(13, 8, generator=torch.Generator().manual_seed(0))
    is_init, memory = np.arange(12)[None] % 6 == 0, np.zeros((1, MOST_STATES, 8), np.float32)
    least = least_distances(
        memory, np.zeros(1, np.int64), is_init, path[None, :-1].numpy(), path[None, 1:].numpy()
    )
    plain = [quasimetric(path[t - t % 6 : t + 1], path[t + 1 : t + 2]).min() for t in range(12)]
    assert_close(T(least[0]), torch.stack(plain))


def test_rnd_pays_less_for_what_it_has_seen():
    stage, batches = batches_of(tiny("goal_transfer", "bonus=rnd steps=3200 optimizer.lr=0.01"))
    fresh = dsr.build_stage(stage.config).bonus
    assert stage.bonus.loss(batches[-1]) < 0.2 * fresh.novelty.error(batches[-1]["next"]).mean()


def test_the_forward_error_by_hand():
    assert forward_error(T([[1.0, 2], [0, 0]]), T([[4.0, 6], [0, 0]])).tolist() == [12.5, 0]


def test_icm_learns_what_each_action_does_and_is_surprised_by_another():
    stage, batches = batches_of(tiny("goal_transfer", "bonus=icm steps=12800 model.hidden=[32]"))
    steps, dynamics = torch.cat(batches[-10:], 1), stage.bonus.dynamics
    before, after = dynamics.features(steps), dynamics.features(steps["next"])
    taken, others = steps["action"], (steps["action"] + 1) % stage.spec.action.count
    for error in (dynamics.surprise, dynamics.action_error):
        assert error(before, taken, after).mean() < 0.7 * error(before, others, after).mean()
    dynamics.zero_grad()
    dynamics.surprise(before, taken, after).sum().backward()
    assert all(weight.grad is None for weight in dynamics.features.parameters())


class Shrink(LossModule):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, batch):
        return TensorDict(loss_size=1000 + sum(weight.square().sum() for weight in self.network.parameters()))


@pytest.mark.parametrize("bonus", ["rnd", "etd", "icm"])
def test_config_swaps_the_loss_of_a_bonus(bonus):
    words = tiny("goal_transfer", f"bonus={bonus} steps=64")
    assert fit(words).latest["loss_bonus"] < 100
    assert fit([*words, "bonus.loss._target_=test_baselines.Shrink"]).latest["loss_bonus"] > 1000
