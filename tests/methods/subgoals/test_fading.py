"""The bonus fades out, and leaves a policy that is trained for the task's own return."""

import numpy as np
import pytest
import torch
from helpers import AfterBatch, fit, tiny
from tensordict import TensorDict
from torch.testing import assert_close

import dsr
from dsr.envs.actions import Choice
from dsr.training.fading import PAID_EPISODES, BonusFade
from dsr.training.policy_gradient import advantages_with_neutral_endings
from dsr.training.rewards import ActionCosts, RewardSize

T = torch.tensor
TRAITS = "env=gym env.id=benchmarks.trait_envs:"


def test_the_schedule_waits_for_the_first_reward_and_spans_what_is_left():
    fade = BonusFade([0.4, 0.7], budget=1200)
    fade.observe(T([0.0]), steps=100)
    assert fade.weight(1100) == 1
    fade.observe(T([1.0]), steps=200)
    assert [fade.weight(steps) for steps in (600, 750, 900, 1200)] == pytest.approx([1, 0.5, 0, 0])


def test_the_size_of_rewards_ignores_empty_steps_and_follows_a_rare_prize():
    size = RewardSize()
    assert size.update(T([0.0, 0])) == 1
    assert size.update(T([0.0, 0, -0.2, 0.2])) == pytest.approx(0.2) == size.update(T([0.0]))
    # (100 * 0.1^2 + 100^2) / (100 * 0.1 + 100).
    assert RewardSize().update(T([*[-0.1] * 100, 100])) == pytest.approx(10_001 / 110)


def test_small_costs_are_not_magnified_while_the_agent_explores():
    size, costs = RewardSize(), T([0.0, -0.01])
    assert [size.update(costs, exploring) for exploring in (1, 0.5, 0)] == pytest.approx([1, 0.1, 0.01])
    size.update(T([0.3]))
    assert [size.update(costs, exploring=1) for _ in range(500)][-1] == pytest.approx(0.3)
    faint = alternating([-0.01, -0.01, 0, 0])
    assert ActionCosts(Choice(count=2)).guidance(faint) == pytest.approx(0.1)


def test_an_ending_is_worth_as_much_to_the_bonus_as_standing_still():
    """The state is worth 4, and the discount is a half. Neither an ending's bonus nor what follows counts."""
    value, yes, no = T([[4.0]]), T([[True]]), T([[False]])
    staying = advantages_with_neutral_endings(0 * value, value, value, no, no, 0.5, 1)[0]
    for following in (0, 100):
        after = 0 * value + following
        ending = advantages_with_neutral_endings(after, value, after, yes, yes, 0.5, 1)[0]
        assert ending == staying == -2


def alternating(rewards):
    """A batch in which the actions 0 and 1 take turns."""
    steps = len(rewards)
    reached = {"reward": T(rewards).view(1, -1, 1), "terminated": torch.zeros(1, steps, 1, dtype=torch.bool)}
    return TensorDict({"action": torch.arange(steps)[None] % 2, "next": reached}, [1, steps])


@pytest.mark.parametrize(
    ("rewards", "expected"),
    [
        ([-1.0] * 4, 0),
        ([-1.0, -3] * 2, 0),
        ([-1.0, -1, -3, -3], 1),
        ([0.0, 0, 1, 1, 2, 2], 2 / 3),
        ([1.0, 1] + [0] * 198, 4 * 0.01 * 0.99),
    ],
)
def test_only_a_shaped_reward_counts_as_guidance(rewards, expected):
    costs, batch = ActionCosts(Choice(count=2)), alternating(rewards)
    costs.refund(batch)
    assert costs.guidance(batch) == pytest.approx(expected, abs=1e-6)


def test_only_a_price_on_actions_is_refunded():
    def refund(rewards):
        return ActionCosts(Choice(count=2)).refund(alternating(rewards)).flatten()

    assert_close(refund([-1.0, -3, -1, -3]), T([0.0, 2, 0, 2]))
    assert_close(refund([-1.0, -1, -3, -3]), torch.zeros(4))


def test_a_rare_prize_ends_neither_the_refund_nor_the_bonus():
    costs, usual = ActionCosts(Choice(count=2)), alternating([-0.01, -0.03] * 50)
    for batch in (usual, alternating([100.0, -0.03] + [-0.01, -0.03] * 49)):
        costs.refund(batch)
    assert costs.refund(usual)[0, 1].item() == pytest.approx(0.02, rel=0.4)
    assert costs.guidance(usual) == pytest.approx(0, abs=1e-6)


@pytest.fixture(scope="module")
def two_prizes(tmp_path_factory):
    """The way to the right has many new states and levers, and the smaller prize."""
    folder = tmp_path_factory.mktemp("two_prizes")
    fit(tiny("subgoal_discovery", "steps=2560 replay.size=4000", f"{TRAITS}Playground-v0"), folder)
    return folder


@pytest.mark.parametrize("fades", [True, False])
def test_the_better_prize_is_chosen_only_if_the_bonus_fades(fades, two_prizes, tmp_path):
    words = f"bonus=subgoals pretrained={two_prizes} bonus.scale=30 bonus.state=0.005 steps=12000 num_envs=16"
    words += (
        " model.hidden=[32] rollout.minibatches=1 optimizer.lr=0.01 loss.barrier_coeff=0.05 eval_episodes=20"
    )
    fit(tiny("goal_transfer", f"{words} bonus.fade={'[0.2,0.4]' if fades else 'null'}", env=""), tmp_path)
    score = dsr.load(tmp_path).summary["metrics"]["return"]
    assert score > 0.9 if fades else score < 0.5


def test_the_wrapper_pays_for_no_ending_and_fades_as_the_task_pays(two_prizes):
    run = dsr.load(two_prizes)
    env, totals = dsr.SubgoalBonus(run.make_env(), run), []
    for _ in range(PAID_EPISODES + 1):
        env.reset()
        bonuses = [env.step(0)[4]["bonus"] for _ in range(4)]
        assert bonuses[-1] == 0
        totals.append(sum(bonuses))
    assert totals[0] > 0 and totals[-1] == 0 and (np.diff(totals) < 0).all()


def test_a_replay_keeps_no_bonus_once_it_has_faded(two_prizes):
    words = f"bonus=subgoals pretrained={two_prizes} reward_scale=1 replay.size=1024"
    stage = fit(tiny("pellet_q", words, env=""))
    stored = stage.replay.storage.arrays
    np.testing.assert_allclose(stored["reward"], stored["task_reward"], atol=1e-6)
    assert stored["task_reward"].any()


def test_the_barrier_fades_with_the_bonus(two_prizes):
    barriers = []
    watch = AfterBatch(lambda stage, _: barriers.append(stage.loss.barrier_coeff))
    words = f"bonus=subgoals pretrained={two_prizes} loss.barrier_coeff=0.01"
    fit(tiny("goal_transfer", words, env=""), callbacks=[watch])
    assert barriers[0] == 0.01 and barriers[-1] == pytest.approx(0.002) and (np.diff(barriers) <= 0).all()
