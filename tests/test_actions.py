"""Continuous and compound actions."""

import math

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from helpers import YARD, fit, tiny
from torch import distributions
from torch.testing import assert_close

import dsr
from dsr.envs.actions import action_spec, effective_action_space
from dsr.models.distributions import gaussian_barrier
from dsr.models.heads import ActionHead
from dsr.models.torchrl_modules import _torch_distribution

T = torch.tensor
SPACES = [
    spaces.Discrete(3, start=-1),
    spaces.MultiDiscrete([[2, 3], [4, 1]], start=[[0, 5], [-2, 0]]),
    spaces.MultiBinary(3),
    spaces.Box(np.float32([2, -30, 1]), np.float32([4, 10, 1])),
    spaces.Box(np.float32([-np.inf, 5, -np.inf]), np.float32([np.inf, np.inf, -7])),
    spaces.Box(-1e30, 1e30, (2, 2), np.float64),
    spaces.Box(0, 3, (2,), np.int64),
    spaces.Box(-2, 2, ()),
]


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_a_head_acts_within_the_space_and_equals_torchs_distribution(space):
    torch.manual_seed(0)
    spec = action_spec(space)
    head = ActionHead(4, spec, gain=2)
    logits = head(torch.randn(50, 4))
    ours, theirs = head.distribution(logits), _torch_distribution(spec, logits)
    actions = ours.sample(None).detach()
    assert_close(ours.log_prob(actions), theirs.log_prob(actions))
    assert_close(ours.entropy(), theirs.entropy())
    for action in actions.numpy():
        given = spec.to_env(action)
        assert space.contains(given)
        np.testing.assert_allclose(spec.to_env(spec.from_env(given)), given, atol=1e-5)
    assert_close(spec.encoded(spec.uniform(20_000, None)).mean(0), spec.uniform_mean(), atol=0.02, rtol=0)


def test_the_ends_of_a_box_are_minus_one_and_one():
    assert action_spec(SPACES[3]).to_env([-1, 1, 0.3]).tolist() == [2, 10, 1]
    assert action_spec(SPACES[4]).to_env([3, 0, 0]).tolist() == [3, 6, -8]
    assert [action_spec(SPACES[6]).to_env([x, x])[0] for x in (-0.51, -0.49, 0.49, 0.51)] == [0, 1, 2, 3]


def test_the_gaussian_barrier_is_the_kl_from_uniform():
    mean, log_std, points = T([0.4]), T([-0.7]), torch.linspace(-1, 1, 20_001)
    expected = -math.log(2) - distributions.Normal(mean, log_std.exp()).log_prob(points).mean()
    assert_close(gaussian_barrier(mean, log_std), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize(("low", "high"), [(2.4e6, 2.5e6), (-3e12, -2e12), (-5e7, 5e7)])
def test_large_bounds_are_used_in_full(low, high):
    spec = action_spec(spaces.Box(low, high, (1,), np.float64))
    assert [spec.to_env([x])[0] for x in (-1, 0, 1)] == [low, (low + high) / 2, high]


def test_clip_action_does_not_hide_the_range():
    clipped = gymnasium.wrappers.ClipAction(gymnasium.make("toys:Yard-v0"))
    spec = action_spec(effective_action_space(gymnasium.wrappers.RecordEpisodeStatistics(clipped)))
    assert spec.to_env([-1, 1]).tolist() == [2, 10]


@pytest.mark.parametrize("actions", ["box", "choices"])
@pytest.mark.parametrize("stage", ["subgoal_discovery", "option_discovery", "ee_pretrain"])
def test_each_kind_of_discovery_hands_on_its_bonus(stage, actions, cli):
    status, output = cli(*tiny(stage, f"env.kwargs.actions={actions} steps=320 out=found", YARD))
    run = dsr.load("found")
    bonus = run.config.stage_class.handed_bonus(run.config)
    assert status == 0 and f"stage=goal_transfer pretrained=found bonus={bonus}" in output
    learner = fit(tiny("goal_transfer", f"pretrained=found bonus={bonus} steps=160", env=""))
    assert learner.config.env == run.config.env and learner.spec.action == run.snapshot.spec.action

    env, policy = dsr.SubgoalBonus(run.make_env(), run), run.policy()
    observations, taken, paid = [env.reset(seed=0)[0]], [], 0
    for _ in range(8):
        taken.append(policy(observations[-1]))
        observation, *_, info = env.step(taken[-1])
        observations.append(observation)
        paid += info["bonus"]
    assert paid > 0 and run.salience(observations, taken).shape == (8,)
    with pytest.raises(dsr.DsrError, match="is not one"):
        run.salience(observations[:2], [np.zeros(3)])


def test_the_wrapper_listens_under_a_rescaled_action(tmp_path):
    fit(tiny("subgoal_discovery", "steps=320", YARD), tmp_path)
    rescaled = gymnasium.wrappers.RescaleAction(gymnasium.make("toys:Yard-v0"), np.float32(-1), np.float32(1))
    env = dsr.SubgoalBonus(rescaled, tmp_path)
    env.reset(seed=0)
    assert env.step(np.float32([1, 1]))[4]["bonus"] > 0
    with pytest.raises(dsr.DsrError, match="other observations or actions"):
        dsr.SubgoalBonus(gymnasium.make("Yard-v0", actions="choices"), tmp_path)


@pytest.mark.parametrize(
    ("more", "learns"),
    [
        ("", True),
        ("env.kwargs.actions=choices", True),
        ("loss._target_=torchrl.objectives.ClipPPOLoss", True),
        ("optimizer.lr=1e-9", False),
    ],
)
def test_ppo_learns_the_way_across_the_yard(more, learns):
    words = "bonus=count bonus.scale=0.01 steps=8000 num_envs=16 rollout.length=16 rollout.minibatches=1"
    words += f" model.hidden=[32] optimizer.lr=0.01 entropy.boost=1 rollout.gamma=0.9 log_every=1000 {more}"
    success = fit(tiny("goal_transfer", words, YARD)).latest["success_rate"]
    assert success > 0.8 if learns else success < 0.2
