"""Atari and Gymnasium envs: their episode ends, and what they can observe."""

import numpy as np
import pytest
import torch
from helpers import CORRIDOR, SOURCE, backend_of, batches_of, fit, tiny

import dsr
from dsr.analysis.episodes import FIRST_HELD_OUT_SEED, play
from dsr.data.collection import collect
from dsr.envs import atari
from dsr.envs.observations import stack
from dsr.methods.pellets.actor import EpsilonGreedyActor
from dsr.training.episodes import EpisodeTracker
from dsr.training.log import Meter


def test_atari_frames_equal_a_stock_envs_up_to_the_true_last_one(monkeypatch):
    monkeypatch.setattr(atari, "MOST_NOOPS", 0)
    backend = backend_of("env.sticky=0 env.max_steps=25")
    env, stock = backend.batched(backend.describe(), 1, seed=0), backend.stock()
    first = env.begin()["pixels"][0]
    np.testing.assert_array_equal(first, stock.reset(seed=0)[0])
    for action in np.random.default_rng(0).integers(3, size=25):
        reached, outcome, current = env.advance(np.array([action]))
        observation, _, _, truncated, _ = stock.step(action)
        np.testing.assert_array_equal(reached["pixels"][0], observation)
        assert outcome["truncated"][0] == truncated and not outcome["terminated"][0]
    assert truncated and not current["pixels"][0, :3].any()


def test_scored_games_equal_stock_ones(monkeypatch):
    monkeypatch.setattr(atari, "MOST_NOOPS", 0)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    backend = backend_of("env.game=breakout env.sticky=0 env.max_steps=40")
    seeds, endings = range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + 4), []
    games = [game for game, _, _ in backend.started_for_score(seeds)]
    actions = np.random.default_rng(0).integers(4, size=(40, 4))
    steps = [backend.step_each(games, row.tolist()) for row in actions]
    for game in (0, 3):
        stock, _, _ = backend.started(0)
        for action, step in zip(actions[:, game], steps, strict=True):
            frames, *outcome, info = stock.step(action)
            seen, *ours, own_info = step[game]
            assert ours == outcome
            assert outcome[2] or (np.array_equal(seen, frames) and own_info["lives"] == info["lives"])
        endings.append((outcome[2], info["lives"] < 5))
    assert endings == [(True, True)] * 2


def test_skipping_finished_episodes_changes_no_other_action(trained):
    run = dsr.load(trained("pellet_q"))
    episodes = play(run, range(4), keep_states=True)
    whole, skipping, is_running = run.policy(0), run.policy(0), np.array([False, True, False, True])
    for states in zip(*(episode.states for episode in episodes), strict=False):
        expected = whole.act(stack(states), [{}] * 4)[is_running]
        found = skipping.act(stack(states), [{}] * 4, is_running)[is_running]
        assert found["greedy"].equal(expected["greedy"]) and found["action"].equal(expected["action"])


def test_acting_ahead_collects_the_same_steps(monkeypatch):
    """With no update and no schedule in between, an early decision is the one that would have come."""
    words = "bonus=none steps=160 replay.warmup=200 epsilon.steps=1 epsilon.final=0.5 epsilon.patience=9"
    words = tiny("pellet_q", f"{words} env.max_steps=16", "env=atari")
    early = torch.cat(batches_of(words)[1], 1)
    monkeypatch.setattr(atari.AtariEnv, "works_ahead", False)
    plain = torch.cat(batches_of(words)[1], 1)
    assert early["is_init"].sum() > 8 and (early == plain).all()


def test_each_lost_life_is_flagged_once_and_scores_are_unclipped():
    torch.manual_seed(0)
    backend = backend_of("env.game=space_invaders")
    spec, meter = backend.describe(), Meter()
    env = backend.batched(spec, 1, seed=0)
    batch = next(collect(env, EpsilonGreedyActor(spec.action), length=1200))
    reached = batch["next"][0]
    end = int(reached["game_over"].nonzero()[0, 0]) + 1
    assert reached["life_lost"][:end].sum() == reached["terminated"][:end].sum() == 3
    assert batch["is_init"][0, :end].sum() == 3
    assert not batch["pixels"][batch["is_init"][..., 0]][:, :3].any()

    EpisodeTracker(1, meter, "score", staggered=False).update(batch[:, :end])
    metrics = meter.flush()
    assert reached["reward"].max() > 1
    assert metrics["score"] == reached["reward"][:end].sum() == pytest.approx(3 * metrics["life_score"])


@pytest.mark.parametrize("subprocesses", [False, True, "each"])
def test_a_gym_env_yields_its_true_last_observation(subprocesses):
    backend = backend_of(f"{CORRIDOR} env.kwargs.length=3 env.max_steps=4 env.subprocesses={subprocesses}")
    env = backend.batched(backend.describe(), 3, seed=0)
    env.begin()
    steps = [env.advance(np.array(actions)) for actions in ([1, 0, 0], [1, 0, 1], [1, 1, 1], [0, 1, 1])]
    env.close()
    reached, outcome, current = steps[2]
    assert (reached["vector"][0], current["vector"][0], outcome["success"][0]) == (3, 0, True)
    reached, outcome, current = steps[3]
    assert reached["position"][:, 0].tolist() == [0, 2, 3] and not current["vector"].any()
    assert outcome["truncated"].tolist() == [False, True, True]
    assert outcome["terminated"].tolist() == [False, False, True]


@pytest.mark.draws
@pytest.mark.parametrize(
    "env",
    [
        f"{CORRIDOR} env.kwargs.view=discrete env.kwargs.first_action=-1",
        f"{CORRIDOR} env.kwargs.view=image",
        f"{CORRIDOR} env.kwargs.view=dict env.position_key=x",
        "env=gym env.id=MiniGrid-DoorKey-5x5-v0 env.max_steps=20",
        "env=gym env.id=Blackjack-v1",
        "env=mountain_car env.max_steps=20",
    ],
)
@pytest.mark.slow
def test_all_four_stages_run_on_any_kind_of_observation(env, tmp_path, monkeypatch):
    monkeypatch.setattr("dsr.analysis.report._curves", lambda *_: None)  # They are the same on every env.
    for later, earlier in SOURCE.items():
        fit(tiny(earlier, "steps=192", env), tmp_path / earlier)
        stage = fit(tiny(later, f"steps=96 pretrained={tmp_path / earlier}", env), tmp_path / later)
        assert stage.steps == 96
        run = dsr.load(tmp_path / later)
        stock = run.make_env()
        assert stock.action_space.contains(run.policy()(stock.reset(seed=0)[0]))
        assert dsr.SubgoalBonus(stock, run).reset(seed=0)[1]["bonus"] == 0
        # In each of these an episode pays exactly if it succeeds, but Mountain Car's cannot in 20 steps.
        played = play(run, range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + 2))
        assert run.summary["metrics"]["success_rate"] == np.mean([episode.total > 0 for episode in played])


def test_position_comes_from_the_named_key():
    for key in ("x", "discrete"):
        _, batches = batches_of(
            tiny("goal_transfer", f"bonus=count env.kwargs.view=dict env.position_key={key}", CORRIDOR)
        )
        reached = torch.cat(batches, 1)["next"]
        assert reached["position"].max() > 1
        assert torch.equal(reached["position"][..., 0], reached["vector"][..., -1])


def test_an_env_with_no_time_limit_is_given_one(tmp_path):
    fit(tiny("goal_transfer", "bonus=none steps=32", "env=gym env.id=toys:Constant-v0"), tmp_path)
    assert dsr.load(tmp_path).summary["metrics"]["return"] == 1000
