"""The equations and targets of Dann et al., against worked numbers."""

import pytest
import torch
from helpers import YARD, BeforeBatch, differing, fit, tiny
from tensordict import TensorDict
from torch.testing import assert_close

import dsr
from dsr.methods.pellets.ee_pretrain import FirstPartitions
from dsr.methods.pellets.equations import (
    auxiliary_return,
    auxiliary_reward,
    clipped_return,
    cross_distance,
    epsilon_greedy_probs,
    mixed_target,
    paired_distance,
    pellet_value,
)
from dsr.methods.pellets.losses import EffortLoss, MixedQLoss
from dsr.methods.pellets.schedules import promotion_times
from dsr.runs.folder import read_metrics

T = torch.tensor


def test_example_1_of_the_pellet_paper():
    up, down, right = 0, 1, 3
    rewards = auxiliary_reward(T([[up, right, right, down]]), torch.full((1, 4, 4), 0.25), scale=1)
    assert_close(rewards[0, 0], T([0.75, -0.25, -0.25, -0.25]))
    total = auxiliary_return(rewards, T([4]), gamma=0.99)
    assert_close(total[0], T([0.015, -0.015, -0.985, 0.985]), atol=5e-4, rtol=0)
    assert_close(auxiliary_return(rewards, T([1]), gamma=0.99), rewards[:, 0])


def test_auxiliary_reward_has_zero_mean_under_the_behaviour_policy():
    probs = epsilon_greedy_probs(T(2), T(0.3), at_random=torch.full((3,), 1 / 3))
    assert_close(probs, T([0.1, 0.1, 0.8]))
    assert_close(probs @ auxiliary_reward(torch.arange(3), probs.expand(3, 3), scale=2), torch.zeros(3))


def test_the_monte_carlo_error_is_clipped_for_each_action_before_the_mix():
    clipped = clipped_return(T([5.0, -5.0, 1.2]), prediction=T([1.0, 1.0, 1.0]), limit=0.5)
    assert_close(mixed_target(torch.zeros(3), clipped, share=0.1), T([0.15, 0.05, 0.12]))


def test_a_pellet_is_worth_one_over_root_n_up_to_its_cap():
    assert_close(pellet_value(T([0.0, 25, 100, 400]), scale=1, cap=0.1), T([0.1, 0.1, 0.1, 0.05]))


def test_distance_is_the_largest_displacement_over_references():
    a, b = torch.zeros(1, 2, 2), T([[[3.0, 4.0], [1.0, 0.0]]])
    assert paired_distance(a, b) == paired_distance(b, a) == cross_distance(a, b) == 5
    assert paired_distance(b, b) == 0


def test_the_effort_target_by_hand():
    """E is 0 and the lagged E is 1. Under a uniform policy, action 0 earns (0.5, -0.5)."""
    metric = dsr.configure("stage=ee_pretrain", "metric.gamma=0.5", "metric.monte_carlo_share=0.1").metric
    loss = EffortLoss(lambda pair: torch.zeros(1, 2), lambda pair: torch.ones(1, 2), metric)

    def error(length):
        pairs = {"pair": [0], "next_pair": [0], "length": [length], "actions": [[0, 0, 1]]}
        return loss(TensorDict(pairs | {"action_probs": torch.full((1, 3, 2), 0.5)}, [1]))["loss_effort"]

    assert error(1) == pytest.approx(0.25)
    # One step: (1, 0). Monte Carlo: (0.75, -0.75), clipped to (0.5, -0.5). Mixed: (0.95, -0.05).
    assert error(2) == pytest.approx((0.95**2 + 0.05**2) / 2)
    metric.monte_carlo_share = 1
    assert error(2) == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("double", "target"), [(True, 0.9 * 0.2 + 0.1 * 1.3), (False, 0.9 * 0.4 + 0.1 * 1.3)]
)
def test_the_q_target_by_hand(double, target):
    """The online net prefers action 0, which the lagged one values at 0.2; its own best is worth 0.6."""
    loss = MixedQLoss(
        lambda s: T([[0.0, -1.0]]), lambda s: T([[0.2, 0.6]]), monte_carlo_share=0.1, double=double
    )
    returns = {"reward": [0.1], "discount": [0.5], "monte_carlo_return": [1.0], "cut_discount": [0.5]}
    batch = TensorDict(returns | {"action": [0], "next": [0], "cut": [0]}, [1])
    assert loss(batch)["loss_q"] == pytest.approx(target**2 / 2)
    assert batch["td_error"].item() == pytest.approx(target)


def test_target_networks_follow_on_schedule():
    copied = []
    watch = BeforeBatch(
        lambda s, _: differing(s.network.state_dict(), s.lagged.state_dict()) or copied.append(s.steps)
    )
    fit(tiny("pellet_q", "bonus=none steps=160"), callbacks=[watch])
    assert [steps for steps in copied if steps >= 32 and steps % 16 == 0] == [48, 96, 144]


def test_effort_is_the_action_less_the_policys_mean():
    assert_close(auxiliary_reward(T([[0.5, -1.0]]), T([[0.25, 0.0]]), 2), T([[0.5, -2.0]]))
    stage = fit(tiny("ee_pretrain", "steps=96", YARD))
    pairs = stage.replay.sample_pairs(200, horizon=2)
    before, after = pairs["pair", "vector"][..., :2].unbind(1)
    inside = ((after > 0) & (after < 10)).all(1)
    reward = auxiliary_reward(pairs["actions"], pairs["action_probs"], 1)[:, 0]
    assert_close(reward[inside], (after - before)[inside])


def test_each_gap_between_partitions_is_longer():
    paper = dsr.configure("stage=ee_pretrain", "recipe=paper")
    assert promotion_times(paper.partitions, 3) == pytest.approx([20_000, 44_000, 72_800])
    schedule = FirstPartitions(paper.partitions, paper.steps, grow=None)
    assert schedule.start > 2_000_000 and torch.tensor(schedule.times).diff().tolist() == pytest.approx(
        [24_000, 28_800, 34_560], abs=1
    )
    assert FirstPartitions(paper.partitions, budget=1000, grow=None).start == 500


def test_partitions_grow_from_five_to_their_limit(trained):
    counts = [int(row["partitions"]) for row in read_metrics(trained("pellet_q"))]
    assert counts == sorted(counts) and 5 <= counts[0] < counts[-1] == 8
