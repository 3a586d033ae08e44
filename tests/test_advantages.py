"""Returns and advantages against worked numbers."""

import pytest
import torch
from torch.testing import assert_close

from dsr.training.policy_gradient import advantages

T = torch.tensor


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
