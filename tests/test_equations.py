"""The papers' equations against numbers worked by hand."""

import itertools
import math

import pytest
import torch
from torch.distributions import Normal, kl_divergence
from torch.testing import assert_close

from dsr.functional import decision_states, effort
from dsr.functional.policy_gradient import advantages
from dsr.training.rewards import ReturnSize

T = torch.tensor


def test_example_1_of_the_pellet_paper():
    up, down, right = 0, 1, 3
    rewards = effort.auxiliary_reward(T([[up, right, right, down]]), torch.full((1, 4, 4), 0.25), scale=1)
    assert_close(rewards[0, 0], T([0.75, -0.25, -0.25, -0.25]))
    total = effort.auxiliary_return(rewards, T([4]), gamma=0.99)
    assert_close(total[0], T([0.015, -0.015, -0.985, 0.985]), atol=5e-4, rtol=0)
    assert_close(effort.auxiliary_return(rewards, T([1]), gamma=0.99), rewards[:, 0])


def test_auxiliary_reward_has_zero_mean_under_the_behaviour_policy():
    probs = effort.epsilon_greedy_probs(T(2), T(0.3), at_random=torch.full((3,), 1 / 3))
    assert_close(probs, T([0.1, 0.1, 0.8]))
    assert_close(
        probs @ effort.auxiliary_reward(torch.arange(3), probs.expand(3, 3), scale=2), torch.zeros(3)
    )


def test_the_size_of_a_return_counts_the_discount_and_terminations():
    endless, short = ReturnSize(gamma=0.9), ReturnSize(gamma=1.0)
    assert endless.update(torch.full((4,), -2.0), torch.zeros(4)) == pytest.approx(2 / (1 - 0.9))
    assert short.update(torch.ones(4), T([False, False, False, True])) == pytest.approx(4)


def test_the_monte_carlo_error_is_clipped_for_each_action_before_the_mix():
    clipped = effort.clipped_return(T([5.0, -5.0, 1.2]), prediction=T([1.0, 1.0, 1.0]), limit=0.5)
    assert_close(effort.mixed_target(torch.zeros(3), clipped, share=0.1), T([0.15, 0.05, 0.12]))


def test_a_pellet_is_worth_one_over_root_n_up_to_its_cap():
    assert_close(effort.pellet_value(T([0.0, 25, 100, 400]), scale=1, cap=0.1), T([0.1, 0.1, 0.1, 0.05]))


def test_distance_is_the_largest_displacement_over_references():
    a, b = torch.zeros(1, 2, 2), T([[[3.0, 4.0], [1.0, 0.0]]])
    assert effort.paired_distance(a, b) == effort.paired_distance(b, a) == effort.cross_distance(a, b) == 5
    assert effort.paired_distance(b, b) == 0


def test_the_curriculum_sequence():
    counts = itertools.accumulate(range(7), lambda k, _: decision_states.next_option_count(k, 32), initial=2)
    assert list(counts) == [2, 4, 7, 11, 17, 26, 32, 32]


def test_beta_grows_linearly():
    assert [decision_states.annealed_beta(4, t, ramp=100) for t in (-5, 0, 25, 100, 900)] == [0, 0, 1, 4, 4]
    assert decision_states.annealed_beta(4, 0, ramp=0) == 4


def test_prior_information_is_the_gaussian_kl():
    mean, log_std = torch.randn(2, 5, 3, generator=torch.Generator().manual_seed(0))
    expected = kl_divergence(Normal(mean, log_std.exp()), Normal(0.0, 1.0)).sum(-1)
    assert_close(decision_states.prior_information(mean, log_std), expected)


def _information(joint):
    return float(torch.xlogy(joint, joint / (joint.sum(0) * joint.sum(1, keepdim=True))).sum())


@pytest.mark.parametrize("separation", [0.0, 0.5, 1.5, 4.0])
def test_the_sandwich_on_a_walk_with_exact_mutual_information(separation):
    """Two options, three steps; z ~ N(+-separation, 1), and the agent steps right when z > 0."""
    steps, means = 3, T([[-separation], [separation]])
    right = Normal(0.0, 1.0).cdf(means)
    rights = torch.arange(steps + 1)
    joint = 0.5 * T([1, 3, 3, 1]) * right**rights * (1 - right) ** (steps - rights)
    exact = _information(joint)

    def lower(classifier):
        return float((joint * decision_states.empowerment_bound(classifier.clamp(min=1e-30).log(), 2)).sum())

    noise = Normal(0.0, 1.0).icdf((torch.arange(2000) + 0.5) / 2000).view(-1, 1, 1).expand(-1, 2, 1)
    tight = steps * float(decision_states.mixture_information(means, torch.zeros(2, 1), noise).mean())
    upper = steps * float(decision_states.prior_information(means, torch.zeros(2, 1)).mean())
    assert lower(joint / joint.sum(0)) == pytest.approx(exact, abs=1e-5)
    assert lower(T([[0.7, 0.6, 0.4, 0.3], [0.3, 0.4, 0.6, 0.7]])) < exact
    assert steps * decision_states.mean_mixture_information(
        means, torch.zeros(2, 1), noise
    ).item() == pytest.approx(tight, abs=2e-3)
    assert exact <= tight + 1e-5 <= min(upper, steps * math.log(2)) + 1e-4


def test_mixture_information_equals_a_plain_sum_over_options():
    generator = torch.Generator().manual_seed(0)
    mean, log_std = 0.5 * torch.randn(2, 4, 3, generator=generator)
    noise = torch.randn(5, 4, 3, generator=generator)
    for option, value in enumerate(decision_states.mixture_information(mean, log_std, noise)):
        z = mean[option] + log_std[option].exp() * noise[:, option]
        density = Normal(mean, log_std.exp()).log_prob(z.unsqueeze(1)).sum(-1).exp()
        assert_close(value, (density[:, option] / density.mean(1)).log().mean(), atol=1e-4, rtol=0)


def _advantage(reward, terminated=False, truncated=False):
    """Three steps; the episode may end at the second. Every state that is reached is worth 10."""
    ends = T([[False, True, False]])
    done, value = ends & (terminated or truncated), torch.zeros(1, 3)
    return advantages(T([reward]), value, value + 10, done, ends & terminated, gamma=0.5, gae_lambda=1.0)[0][
        0
    ]


def test_a_time_out_bootstraps_and_a_termination_does_not():
    assert _advantage([0.0, 1, 0], truncated=True)[1] == 1 + 0.5 * 10
    assert _advantage([0.0, 1, 0], terminated=True)[1] == 1
    assert _advantage([0.0, 1, 0], terminated=True, truncated=True)[1] == 1


@pytest.mark.parametrize("ending", ["terminated", "truncated"])
def test_the_next_episodes_rewards_change_nothing(ending):
    assert_close(
        _advantage([0.0, 1, 99], **{ending: True})[:2], _advantage([0.0, 1, 0], **{ending: True})[:2]
    )


def test_a_bonus_on_the_last_step_raises_earlier_advantages():
    assert_close(_advantage([0.0, 0, 4]) - _advantage([0.0, 0, 0]), T([1.0, 2, 4]))
