"""The bonus fades out, and leaves a policy that is trained for the task's own return."""

import numpy as np
import pytest
import torch
from helpers import AfterBatch, fit, tiny
from tensordict.nn import TensorDictModule

import dsr
from dsr.api.wrapper import ALLOWANCE, PAID_EPISODES
from dsr.envs import backend_for
from dsr.envs.base import UNKNOWN
from dsr.training.fading import BonusFade
from dsr.training.feedback import Feedback, feedback_of
from dsr.training.policy_gradient import advantages_with_neutral_endings
from dsr.training.rewards import RewardUnit

T = torch.tensor
TRAITS = "env=gym env.id=benchmarks.trait_envs:"
SILENT, PRIZE = Feedback(False, False, False), Feedback(True, False, False)
DENSE, PRICE = Feedback(True, True, False), Feedback(False, False, True)


def test_the_schedule_waits_until_the_task_pays_and_spans_what_is_left():
    fade = BonusFade([0.4, 0.7], budget=1200)
    fade.observe(SILENT, 100)
    assert fade.bonus_weight(1100) == 1
    fade.observe(PRIZE, 200)
    assert [fade.bonus_weight(steps) for steps in (600, 750, 900, 1200)] == pytest.approx([1, 0.5, 0, 0])


def test_a_dense_reward_switches_the_bonus_off_while_it_lasts():
    fade, weights = BonusFade([0.4, 0.7], budget=1200), []
    for feedback in (PRICE, PRIZE, DENSE, SILENT):
        fade.observe(feedback, 0)
        weights.append(fade.bonus_weight(0))
    assert weights == [1, 1, 0, 1]


def test_only_a_price_on_actions_is_refunded_and_only_while_the_bonus_lasts():
    fade, reward = BonusFade([0, 1], budget=100), T([-2.0, 5])
    fade.observe(PRIZE, 0)
    assert fade.refunded(reward, 0).tolist() == [-2, 5]
    fade.observe(PRICE, 0)
    assert [fade.refunded(reward, clock).tolist() for clock in (0, 50, 100)] == [[0, 5], [-1, 5], [-2, 5]]


@pytest.mark.parametrize(
    ("rewards", "ends", "expected"),
    [
        ([0] * 20, False, SILENT),
        ([0] * 20, True, SILENT),
        ([-1] * 20, False, SILENT),
        ([0] * 19 + [-5], False, SILENT),
        ([-1] * 20, True, PRIZE),
        ([0] * 19 + [1], False, PRIZE),
        ([1] * 20, True, DENSE),
        ([-step for step in range(20)], False, DENSE),
        ([-1, -3] * 10, False, PRICE),
        ([-1, -3] * 19 + [-1, -50], False, PRICE),
        ([-1, -3] * 19 + [0.3, -3], False, Feedback(True, False, True)),
        ([0, 1] * 5 + [0] * 10, False, PRIZE),
        ([0, 1] * 10 + [0], False, PRIZE),
        ([0] * 19 + [-1], True, SILENT),
        ([-1] * 19 + [-100], True, SILENT),
        ([0.01] * 39 + [-1], False, Feedback(False, True, False)),
        ([-1e-5 * step for step in range(20)], False, SILENT),
        ([1], True, PRIZE),
        ([-1, -1, -3, -3] * 5, False, SILENT),
    ],
)
def test_what_rewards_tell(rewards, ends, expected):
    """Two actions take turns."""
    steps = np.arange(len(rewards))
    terminated = ends & (steps == steps[-1])
    assert feedback_of(np.float32(rewards), np.eye(2)[steps % 2], terminated, np.array([UNKNOWN])) == expected


def test_an_ending_that_the_env_calls_a_failure_is_no_goal():
    for wage in (-1, 0.01):
        feedback = feedback_of(np.float32([wage, 0]), np.eye(2), np.array([False, True]), np.array([0]))
        assert not feedback.has_paid


def test_under_a_wage_the_agent_learns_what_it_would_with_no_bonus(tmp_path):
    env = "env=gym env.id=CartPole-v1"
    fit(tiny("subgoal_discovery", "", env), tmp_path)
    words = "subgoals_agent=true rollout.length=64 steps=1024"
    with_bonus = fit(tiny("goal_transfer", f"bonus=subgoals pretrained={tmp_path} {words}", env))
    without = fit(tiny("goal_transfer", f"bonus=none {words}", env)).network.state_dict()
    torch.testing.assert_close({key: with_bonus.network.state_dict()[key] for key in without}, without)


@pytest.mark.parametrize(
    ("gamma", "rewards", "ends", "size"),
    [
        (0.9, [-2.0] * 4, False, 3 * 2 / (1 - 0.9)),
        (1, [1.0] * 4, True, 3 * 3),
        (0.9, [0.0] * 99 + [50], True, 50),
        (0, [-2.0] * 4, False, 2),
    ],
)
def test_the_unit_is_the_largest_reward_or_three_returns_of_running_rewards(gamma, rewards, ends, size):
    unit = RewardUnit(gamma)
    unit.update(T(rewards), T([False] * (len(rewards) - 1) + [ends]))
    assert unit.size(may_magnify=True) == pytest.approx(size)


def test_small_costs_are_not_magnified_while_the_agent_explores():
    unit = RewardUnit(0)
    assert unit.size(may_magnify=True) == 1
    unit.update(T([0.0, -0.01]), T([False, False]))
    assert (unit.size(may_magnify=False), unit.size(may_magnify=True)) == pytest.approx((1, 0.01))


def test_an_ending_is_worth_as_much_to_the_bonus_as_standing_still():
    """The state is worth 4, and the discount is a half. Neither an ending's bonus nor what follows counts."""
    value, yes, no = T([[4.0]]), T([[True]]), T([[False]])
    staying = advantages_with_neutral_endings(0 * value, value, value, no, no, 0.5, 1)[0]
    for following in (0, 100):
        after = 0 * value + following
        ending = advantages_with_neutral_endings(after, value, after, yes, yes, 0.5, 1)[0]
        assert ending == staying == -2


@pytest.fixture(scope="module")
def two_prizes(tmp_path_factory):
    """The way to the right has many new states and levers, and the smaller prize."""
    folder = tmp_path_factory.mktemp("two_prizes")
    fit(tiny("subgoal_discovery", "steps=2560 replay.size=4000", f"{TRAITS}Playground-v0"), folder)
    return folder


@pytest.mark.parametrize("fades", [True, False])
def test_the_better_prize_is_chosen_only_if_the_bonus_fades(fades, two_prizes, tmp_path):
    words = f"bonus=subgoals pretrained={two_prizes} bonus.scale=30 bonus.state=0.005 steps=12000 num_envs=16"
    words += " planner.patience=0"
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


def test_the_wrapper_pays_what_training_pays_up_to_an_allowance(two_prizes):
    """The batch's bonus is frozen, as the wrapper's is."""
    stage = dsr.build_stage(
        dsr.configure(*tiny("goal_transfer", f"bonus=subgoals pretrained={two_prizes}", ""))
    )
    stage.bonus.eval()
    right = TensorDictModule(lambda is_init: T([1]), ["is_init"], ["action"])
    steps = backend_for(stage.config.env).batched(stage.spec, 1, seed=0).rollout(9, right)
    run = dsr.load(two_prizes)
    env = dsr.SubgoalBonus(run.make_env(), run)

    def walk():
        env.reset(seed=0)
        return [env.step(1)[4]["bonus"] for _ in range(9)]

    assert sum(walk()) > 0 and walk() == pytest.approx(stage.bonus(steps)[0].tolist())
    env._bonus.for_a_state = 9
    assert sum(walk()) == pytest.approx(ALLOWANCE * stage.bonus.scale)


def test_the_wrapper_reads_no_yaml_for_a_saved_run(two_prizes, monkeypatch):
    run = dsr.load(two_prizes)
    monkeypatch.setattr("dsr.config.files.Folder.read", None)
    env = dsr.SubgoalBonus(run.make_env(), run)
    env.reset(seed=0)
    assert sum(env.step(1)[4]["bonus"] for _ in range(9)) > 0


@pytest.mark.parametrize("wage", [0, -1])
def test_a_constant_cost_starts_no_fade(wage, tmp_path):
    env = f"env=gym env.id=case_envs:Hopeless-v0 env.kwargs.wage={wage}"
    fit(tiny("subgoal_discovery", "", env), tmp_path)
    assert not fit(tiny("goal_transfer", f"bonus=subgoals pretrained={tmp_path}", env)).fade.has_begun


def test_one_and_one_point_zero_are_the_same_scale():
    words = "stage=goal_transfer", "bonus=subgoals", "pretrained=auto", "out=run"
    assert dsr.configure(*words, "reward_scale=1.0") == dsr.configure(*words, "reward_scale=1")


def test_a_replay_keeps_no_bonus_once_it_has_faded(two_prizes):
    words = f"bonus=subgoals pretrained={two_prizes} reward_scale=1 replay.size=1024"
    stage = fit(tiny("pellet_q", words, env=""))
    stored = stage.replay.storage.arrays
    np.testing.assert_allclose(stored["reward"], stored["task_reward"], atol=1e-6)
    assert stored["task_reward"].any()


def test_the_barrier_fades_with_the_bonus(two_prizes):
    barriers = []
    watch = AfterBatch(lambda stage, _: barriers.append(stage.loss.barrier_coeff))
    words = f"bonus=subgoals pretrained={two_prizes} loss.barrier_coeff=0.01 planner.patience=0"
    fit(tiny("goal_transfer", words, env=""), callbacks=[watch])
    assert barriers[0] == 0.01 and barriers[-1] == pytest.approx(0.002) and (np.diff(barriers) <= 0).all()
