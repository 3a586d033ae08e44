"""A user's env is read as it is: its observations, its masks, its episodes and its scores."""

import os

import numpy as np
import pytest
import quirks
import torch
from gymnasium import spaces
from helpers import CORRIDOR, backend_of, fields_for, fit, tiny

import dsr
from dsr.envs.gym.limits import stated_limit

QUICK = "bonus=none steps=512 rollout.length=4 rollout.minibatches=1 rollout.epochs=4 optimizer.lr=0.02"
QUICK += " model.hidden=[16] eval_episodes=40"
HINT, STROLL = "env=gym env.id=quirks:Hint-v0", "env=gym env.id=quirks:Stroll-v0"


def metrics(words, env, folder):
    fit(tiny("goal_transfer", words, env), folder)
    return dsr.load(folder).summary["metrics"]


@pytest.mark.parametrize("form", quirks.Hint.SPACES)
def test_a_hint_is_learnt_in_whatever_form_it_comes(form, tmp_path):
    assert metrics(QUICK, f"{HINT} env.kwargs.form={form}", tmp_path)["return"] > 0.85


def test_a_hint_that_env_keys_leaves_out_is_not_learnt(tmp_path):
    assert metrics(QUICK, f"{HINT} env.kwargs.form=words env.keys=[light]", tmp_path)["return"] < 0.7


def test_the_run_says_how_each_part_is_read(cli):
    output = cli(*tiny("goal_transfer", "bonus=none steps=32", f"{HINT} env.kwargs.form=words"))[1]
    assert "light: one-hot (2 classes)" in output and "order: words (4 different ones seen)" in output
    assert "Did you mean 'light'" in cli(*HINT.split(), "env.kwargs.form=words", "env.keys=[lihgt]")[0]


def test_env_categorical_overrules_the_guess():
    counts, board = spaces.Box(0, 9, (3,), np.int64, seed=0), spaces.Box(0, 9, (4, 4), np.int64, seed=0)
    assert [fields_for(space)[0].kind for space in (counts, board)] == ["box", "ids"]
    assert fields_for(counts, categorical=["observation"])[0].kind == "ids"
    assert fields_for(board, categorical=[])[0].kind == "box"


def test_a_mission_is_read_only_where_it_varies():
    assert "words" in backend_of("env=gym env.id=MiniGrid-Fetch-5x5-N2-v0").describe().shapes
    assert "words" not in backend_of("env=gym env.id=MiniGrid-Dynamic-Obstacles-5x5-v0").describe().shapes


def test_an_on_policy_stage_calibrates_its_pixels():
    stage = fit(tiny("goal_transfer", "bonus=rnd steps=64 env.kwargs.view=image", CORRIDOR))
    assert stage.network.encoder.pixels.mean.any()
    assert all(value.any() for key, value in stage.bonus.state_dict().items() if key.endswith("pixels.mean"))


@pytest.mark.parametrize(
    ("trait", "message"),
    [
        ("broken", r"observation\[1\] is nan"),
        ("old_step", "returns 4 values.*old API"),
        ("old_reset", "old API"),
    ],
)
def test_a_broken_env_is_named(trait, message):
    with pytest.raises(dsr.DsrError, match=message):
        backend_of(f"{STROLL} env.kwargs.trait={trait}").describe()


@pytest.mark.parametrize(
    ("stage", "more"),
    [
        ("goal_transfer", "bonus=none"),
        ("goal_transfer", "bonus=none env.kwargs.way=method env.kwargs.parts=2"),
        ("pellet_q", "bonus=none env.kwargs.way=method"),
        ("option_discovery", ""),
        ("ee_pretrain", ""),
        ("subgoal_discovery", ""),
    ],
)
def test_every_stage_and_its_policy_obey_the_mask(stage, more, tmp_path):
    """The env raises on a forbidden action."""
    fit(tiny(stage, f"{more} steps=128", "env=gym env.id=quirks:Turnstile-v0"), tmp_path)
    run = dsr.load(tmp_path)
    env, policy = run.make_env(), run.policy()
    observation, total = env.reset(seed=0)[0], 0
    for _ in range(8):
        observation, reward, *_ = env.step(policy(observation))
        total += reward
    assert total == 8
    with pytest.raises(dsr.DsrError, match="action masks"):
        policy(np.zeros(2, np.float32))


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        (f"{STROLL} env.kwargs.length=1200", 1200),
        (f"{STROLL} env.kwargs.trait=arrays", 10),
        (f"{STROLL} env.kwargs.trait=shared", 10),
        (f"{STROLL} env.kwargs.trait=shared env.subprocesses=true", 10),
        ("env=gym env.id=quirks:Counter-v0", 10),
    ],
)
def test_whole_episodes_are_scored(env, expected, tmp_path):
    assert metrics("bonus=none steps=32", env, tmp_path)["return"] == expected


@pytest.mark.parametrize(("name", "limit"), [("ALE/Pong-v5", 108_000), ("BabyAI-BossLevel-v0", 576)])
def test_an_envs_own_time_limit_is_found(name, limit):
    env = backend_of(f"env=gym env.id={name}").stock()
    env.reset(seed=0)
    assert stated_limit(env) >= limit


def test_workers_draw_different_global_random_numbers(tmp_path):
    fit(
        tiny(
            "goal_transfer", f"bonus=none steps=32 env.subprocesses=each env.kwargs.folder={tmp_path}", STROLL
        )
    )
    draws = [path.read_text().split()[:2] for path in tmp_path.iterdir() if path.name != str(os.getpid())]
    assert len({number for pair in draws for number in pair}) == 8


def test_a_normalised_env_is_scored_and_loaded_with_the_statistics_of_training(tmp_path):
    assert metrics(QUICK, "env=gym env.id=quirks:NormalisedHint-v0", tmp_path)["return"] > 0.85
    run = dsr.load(tmp_path)
    policy, wins = run.policy(), 0
    for seed in range(20):
        env = run.make_env()
        policy.reset()
        wins += env.step(policy(env.reset(seed=seed)[0]))[1]
    assert wins >= 17


@pytest.mark.parametrize(
    ("more", "rate"),
    [
        ("env.kwargs.trait=is_success", 0),
        ("env.kwargs.trait=is_success env.success_at=any", 1),
        ("env.kwargs.trait=success", 1),
        ("env.kwargs.trait=success env.success_at=last", 0),
        ("env.kwargs.trait=late env.kwargs.length=600 env.success=arrived", 1),
    ],
)
def test_which_steps_count_for_success(more, rate, tmp_path):
    assert metrics("bonus=none steps=32", f"{STROLL} {more}", tmp_path)["success_rate"] == rate


def test_a_game_whose_first_action_is_no_noop_can_be_scored():
    env = backend_of("env=atari env.game=backgammon").stock()
    assert torch.tensor(np.array(env.reset(seed=0)[0])).shape == (4, 84, 84)
