"""No figure that a run or a report gives is guessed, or hides what it is of."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from helpers import CORRIDOR, ROOMS, AfterBatch, batches_of, fit, interrupt_at, tiny
from minigrid.envs import DoorKeyEnv

import dsr
from dsr.analysis.records import find_records, group
from dsr.envs import backend_for
from dsr.runs.folder import read_metrics

LAKE = "FrozenLake-v1 env.kwargs.is_slippery=false env.kwargs.reward_schedule=[1,0,-0.01] env.kwargs.desc="
SCRIPTED = "toys:Scripted-v0 env.kwargs.rewards="
SUCCESSES = {
    f"{LAKE}[SH,HG]": 0,
    f"{LAKE}[SG,GG]": 1,
    "toys:Lava-v0 env.max_steps=3": 0,
    f"{SCRIPTED}[-1,5]": None,
    f"{SCRIPTED}[-1,-1]": None,
    f"{SCRIPTED}[1,1] env.success=reward": 1,
    f"{SCRIPTED}[1,0] env.success=reward": 0,
    f"{SCRIPTED}[1,1] env.kwargs.last_info.success=true": 1,
    f"{SCRIPTED}[0,9] env.kwargs.last_info.is_success=false": 0,
    f"{SCRIPTED}[1,1] env.kwargs.last_info.won=1 env.kwargs.last_info.success=0 env.success=won": 1,
    "CartPole-v1 env.max_steps=9": None,
}


@pytest.mark.parametrize("env", SUCCESSES)
def test_success_is_reported_only_where_it_is_known(env, tmp_path):
    stage = fit(
        tiny("goal_transfer", "bonus=none steps=128 eval_episodes=8", f"env=gym env.id={env}"), tmp_path
    )
    metrics = dsr.load(tmp_path).summary["metrics"]
    assert metrics.get("success_rate") == stage.latest.get("success_rate") == SUCCESSES[env]
    assert "return" in stage.latest and ("success_rate" in metrics or next(iter(metrics)) == "return")
    assert ("90% success" in (tmp_path / "report.html").read_text()) == ("success_rate" in metrics)


@pytest.mark.parametrize("env", [ROOMS, f"{CORRIDOR} env.max_steps=20", "env=atari env.max_steps=20"])
def test_envs_start_spread_over_the_episode_and_cut_episodes_are_not_logged(env):
    stage, batches = batches_of(
        tiny("goal_transfer", "bonus=none steps=192 log_every=32 optimizer.lr=1e-9", env)
    )
    batch = torch.cat(batches, 1)
    assert batch["next", "done"].squeeze(-1).int().argmax(1).tolist() == [4, 9, 14, 19]
    assert torch.equal(batch["is_init"][:, 1:], batch["next", "done"][:, :-1])
    assert not batch["next", "terminated"][:, :20].any() and stage.latest["episode_length"] == 20


def test_no_episode_is_logged_until_the_first_ones_are_over(tmp_path):
    fit(tiny("goal_transfer", "bonus=none steps=128 log_every=32", f"{CORRIDOR} env.max_steps=20"), tmp_path)
    assert ["episode_length" in row for row in read_metrics(tmp_path)] == [False, False, False, True]


def test_an_option_is_never_cut():
    assert not torch.cat(batches_of(tiny("option_discovery", "steps=64"))[1], 1)["next", "done"].any()


def test_rewards_are_clipped_on_atari_alone_and_weights_are_averaged():
    clips = {
        env: dsr.configure("stage=pellet_q", *env.split()).q.clip_reward
        for env in ("env=atari", "env=gym env.id=ALE/Pong-v5", "env=maze", "env=mountain_car", CORRIDOR)
    }
    assert list(clips.values()) == [True, True, False, False, False]
    assert dsr.configure("stage=pellet_q", *CORRIDOR.split()).q.average


def test_stored_rewards_follow_a_larger_prize_and_bonuses_do_not():
    env = "env=gym env.id=toys:Scripted-v0 env.kwargs.rewards=[2,2,2,2,2,2,2,-8]"
    stage, batches = batches_of(tiny("pellet_q", "bonus=rnd steps=40 reward_scale=3 q.n_step=1", env))
    reached = torch.cat(batches, 1)["next"]
    expected = 3 * reached["reward"] / 8 + reached["bonus"]
    torch.testing.assert_close(stage.replay[:]["reward"], expected.flatten())


def test_an_unfinished_run_is_not_handed_on(cli):
    fit(tiny("option_discovery"), Path("cut"), [interrupt_at(96)])
    assert "unfinished, at step 96 of 640" in cli(*tiny("goal_transfer", "pretrained=cut"))[0]
    assert "resume=cut" in cli("cut", program="evaluate")[0]
    with pytest.raises(dsr.DsrError, match="unfinished"):
        dsr.SubgoalBonus(dsr.load("cut").make_env(), "cut")
    assert cli("resume=cut", "steps=96")[0] == cli("cut", program="evaluate")[0] == 0


def test_a_run_that_stopped_early_hands_on_the_steps_it_took(tmp_path):
    stop = AfterBatch(lambda stage, _: setattr(stage.trainer, "should_stop", stage.steps == 96))
    fit(tiny("option_discovery"), tmp_path / "early", [stop])
    fit(tiny("goal_transfer", f"steps=32 pretrained={tmp_path / 'early'}"), tmp_path / "later")
    assert dsr.load(tmp_path / "later").summary["pretrained"]["steps"] == 96


def test_a_run_that_ends_in_its_warm_up_says_so_and_is_not_handed_on(cli):
    status, output = cli(*tiny("ee_pretrain", "steps=64 replay.warmup=100 out=ee"))
    assert status == 0 and "inside its warm-up" in output and "pellet_q" not in output
    assert "inside its warm-up" in Path("ee/report.html").read_text()
    assert "inside its warm-up" in cli("ee", program="evaluate")[1]
    assert "weights are untrained" in cli(*tiny("pellet_q", "pretrained=ee"))[0]


def test_pre_training_at_chance_is_said_in_both_runs(cli):
    assert "than by chance" in cli(*tiny("option_discovery", "steps=32 eval_episodes=20 out=a"))[1]
    assert "than by chance" in cli(*tiny("goal_transfer", "steps=32 pretrained=a out=b"))[1]
    assert "than by chance" in Path("b/report.html").read_text()


def test_an_encoder_for_rooms_is_refused_where_it_would_be_blind(trained, cli):
    run = dsr.load(trained("option_discovery"))
    stock = f"pretrained={run.folder} steps=32 env.kwargs.agent_view_size=3 env.max_steps=5"
    for task, blind_to in (("DoorKey-5x5", "keys, locked doors"), ("LavaGapS5", "lava")):
        assert blind_to in cli(*tiny("goal_transfer", stock, f"env=gym env.id=MiniGrid-{task}-v0"))[0]
    assert cli(*tiny("goal_transfer", stock, "env=gym env.id=MiniGrid-Empty-5x5-v0"))[0] == 0
    with pytest.raises(dsr.DsrError, match="blind"):
        dsr.SubgoalBonus(DoorKeyEnv(5, agent_view_size=3), run).reset(seed=0)
    env, policy = DoorKeyEnv(5, agent_view_size=3), run.policy()
    env.reset(seed=0)
    with pytest.raises(dsr.DsrError, match="blind"):
        [policy(env.step(0)[0]) for _ in range(4)]


def test_q_learning_leaves_a_pretrained_encoders_input_statistics_alone(tmp_path):
    env = f"{CORRIDOR} env.kwargs.view=image"
    fit(tiny("option_discovery", "steps=32", env), tmp_path)
    stage = fit(tiny("pellet_q", f"steps=64 bonus=decision_states pretrained={tmp_path}", env))
    pretrained = dsr.load(tmp_path).snapshot.network().encoder.features.pixels.mean
    assert pretrained.any() and torch.equal(stage.bonus.salience.encoder.features.pixels.mean, pretrained)
    assert not torch.equal(stage.network.encoder.pixels.mean, pretrained)


def test_a_sweep_that_is_widened_or_narrowed_runs_each_job_once(cli):
    for swept in ("bonus=none seed=0,1", "bonus=none,count seed=0,1", "bonus=count seed=1"):
        assert cli("-m", *tiny("goal_transfer", f"steps=32 {swept} out=sweep"))[0] == 0
    names = ["bonus-count_seed-0", "bonus-count_seed-1", "seed-0", "seed-1"]
    assert sorted(path.name for path in Path("sweep").iterdir()) == names
    assert (
        "1 are finished already" in cli("-m", *tiny("goal_transfer", "steps=32,64 bonus=none out=sweep"))[1]
    )


def test_a_report_marks_other_budgets_and_counts_a_seed_once(cli):
    for name, more in {"a": "bonus=none steps=32", "b": "bonus=count steps=64"}.items():
        fit(tiny("goal_transfer", more), Path("runs", name))
    shutil.copytree("runs/b", "runs/c")
    assert list(group(find_records([Path("runs")]))) == ["bonus=none steps=32", "bonus=count steps=64"]
    assert cli("runs", program="report")[0] == 0
    page = Path("runs/report.html").read_text()
    assert "settings and seed of b, and is not counted" in page
    assert 'steps=64</th><td class="n">1</td>' in page


def test_stock_multiroom_gets_the_built_in_ones_settings():
    for stage in ("goal_transfer", "pellet_q", "option_discovery"):
        for recipe in ("fast", "paper"):
            ours, stock = (
                dsr.configure(f"stage={stage}", f"recipe={recipe}", *env.split()).plain() | {"env": None}
                for env in (
                    "env=multiroom env.rooms=2 env.room_size=4",
                    "env=gym env.id=MiniGrid-MultiRoom-N2-S4-v0",
                )
            )
            assert json.dumps(ours, sort_keys=True) == json.dumps(stock, sort_keys=True)
    by_id = dsr.configure("stage=pellet_q", "env=gym", "env.id=MountainCar-v0")
    assert backend_for(by_id.env).kind() == "vector"
