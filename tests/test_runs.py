"""Run folders, `dsr.load` and evaluation."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import PAPERS_STAGES, ROOT, SOURCE, TINY, differing, fit, tiny, weights
from minigrid.envs import MultiRoomEnv
from PIL import Image

import dsr
from dsr.analysis.episodes import play
from dsr.analysis.evaluation import evaluate
from dsr.runs.folder import read_metrics

RESULTS = {
    "subgoal_discovery": ({"event_kinds", "places"}, {"episode"}),
    "skill_learning": ({"subgoals", "return"}, {"episode"}),
    "option_discovery": (
        {"empowerment", "information"},
        {"decision_states", "option_paths", "option_ends", "bounds"},
    ),
    "goal_transfer": ({"success_rate", "return"}, {"episode"}),
    "infobot_pretrain": ({"success_rate", "return"}, {"episode"}),
    "ee_pretrain": ({"rank_correlation"}, {"subgoals", "distance"}),
    "pellet_q": ({"score"}, {"subgoals", "episode"}),
}


@pytest.mark.draws
@pytest.mark.parametrize("stage", TINY)
@pytest.mark.slow
def test_what_a_run_folder_holds(stage, trained, tmp_path):
    run, (metrics, figures) = tmp_path, RESULTS[stage]
    fit(tiny(stage, f"pretrained={trained(SOURCE[stage])}" if stage in SOURCE else ""), run)
    summary = json.loads((run / "summary.json").read_text())
    assert (summary["format"], summary["stage"], summary["seed"], summary["steps"]) == (4, stage, 0, 640)
    assert summary["steps_per_second"] == 640 / summary["seconds"] and "torch" in summary["versions"]
    assert summary["device"] == "cpu" and summary["has_learnt"]
    assert metrics <= summary["metrics"].keys()
    assert figures <= {path.stem for path in (run / "figures").iterdir()}
    assert "${" not in (run / "config.yaml").read_text() and stage in (run / "report.html").read_text()


@pytest.mark.parametrize("stage", PAPERS_STAGES)
@pytest.mark.slow
def test_a_run_folder_of_format_1_opens_whole(stage, cli, tmp_path):
    """These folders were written by the first release. Never write them again."""
    folder = shutil.copytree(ROOT / "tests/format_1" / stage, tmp_path / stage)
    run = dsr.load(folder)
    # Another CPU rounds differently, which can split the ties in a rank correlation.
    slack = {name: 0.02 for name in run.summary["metrics"] if name.startswith("rank_correlation")}
    slack["information_mixture"] = 1  # Estimated from a few random samples.
    assert evaluate(run, run.config.eval_episodes).metrics == {
        name: pytest.approx(value, abs=slack.get(name, 1e-3))
        for name, value in run.summary["metrics"].items()
    }
    dsr.SubgoalBonus(run.make_env(), run).reset(seed=0)
    assert run.subgoals() and run.maps()["visits"].any()
    assert cli(folder, program="report")[0] == 0
    assert cli(f"resume={folder}", "steps=704")[0] == 0
    assert [int(row["step"]) for row in read_metrics(folder)] == list(range(64, 705, 64))


@pytest.mark.parametrize("name", sorted(path.name for path in (ROOT / "tests/format_2").iterdir()))
@pytest.mark.slow
def test_a_run_folder_of_format_2_opens_whole(name, cli, tmp_path):
    """These folders were written by the second release. Never write them again."""
    folder = shutil.copytree(ROOT / "tests/format_2" / name, tmp_path / name)
    run = dsr.load(folder)
    slack = {name: 0.02 for name in run.summary["metrics"] if name.startswith("rank_correlation")}
    assert evaluate(run, run.config.eval_episodes).metrics == {
        name: pytest.approx(value, abs=slack.get(name, 1e-3))
        for name, value in run.summary["metrics"].items()
    }
    # Events are found anew in the stored play, and these runs have too little of that to be sure of any.
    stored = [each["kind"] for each in json.loads((folder / "subgoals.json").read_text())]
    assert [each.kind for each in run.subgoals()] == [kind for kind in stored if kind != "event"]
    assert cli(folder, program="report")[0] == 0
    assert cli(f"resume={folder}", "steps=704", "--trust")[0] == 0
    assert dsr.load(folder).summary["steps"] == 704


@pytest.mark.parametrize("name", sorted(path.name for path in (ROOT / "tests/format_3").iterdir()))
@pytest.mark.slow
def test_a_run_folder_of_format_3_opens_acts_and_resumes(name, cli, tmp_path):
    """These folders were written by the third release. Never write them again."""
    folder = shutil.copytree(ROOT / "tests/format_3" / name, tmp_path / name)
    run = dsr.load(folder, trust=True)
    metrics = evaluate(run, run.config.eval_episodes).metrics
    for key, value in run.summary["metrics"].items():
        assert metrics[key] == pytest.approx(value, abs=0.02 if key.startswith("rank_") else 1e-3), key
    stored = [(each["kind"], each["name"]) for each in json.loads((folder / "subgoals.json").read_text())]
    assert [(each.kind, each.name) for each in run.subgoals()] == stored
    env = run.make_env() if name == "crafter" else dsr.SubgoalBonus(run.make_env(), run)
    assert np.isfinite(env.step(run.policy()(*env.reset(seed=0)))[1])
    steps = run.summary["steps"] + 64
    assert cli(folder, "--trust", program="report")[0] == 0
    assert cli(f"resume={folder}", f"steps={steps}", "--trust")[0] == 0
    assert dsr.load(folder).summary["steps"] == steps


@pytest.mark.parametrize(("later", "earlier"), [pair for pair in SOURCE.items() if pair[0] in PAPERS_STAGES])
def test_a_moved_run_needs_no_other_folder(later, earlier, trained, tmp_path, cli):
    source = shutil.copytree(trained(earlier), tmp_path / "earlier")
    fit(tiny(later, f"pretrained={source} steps=320"), tmp_path / "later")
    shutil.rmtree(source)
    moved = shutil.move(tmp_path / "later", tmp_path / "moved")
    assert cli(f"resume={moved}", "steps=640")[0] == 0
    assert not differing(weights(Path(moved)), weights(trained(later)))


def actions(policy, steps=15):
    env = MultiRoomEnv(2, 2, 4, agent_view_size=3)
    observation, taken = env.reset(seed=0)[0], []
    policy.reset()
    for _ in range(steps):
        taken.append(policy(observation))
        observation = env.step(taken[-1])[0]
    return taken


@pytest.mark.parametrize("stage", ["option_discovery", "goal_transfer", "ee_pretrain", "pellet_q"])
def test_a_policy_acts_on_unwrapped_minigrid_with_a_stream_of_its_own(stage, trained):
    folder = trained(stage)
    state = torch.get_rng_state()
    run = dsr.load(folder)
    taken = actions(run.policy())
    assert taken == actions(run.policy()) and {type(action) for action in taken} == {int}
    assert evaluate(run, 2).metrics == run.summary["metrics"]
    assert torch.equal(state, torch.get_rng_state())
    assert not differing(run.snapshot.weights, dsr.load(trained(stage)).snapshot.weights)


def test_evaluation_plays_every_seed_to_its_end(tmp_path):
    fit(
        tiny("goal_transfer", "bonus=none steps=32 eval_episodes=60", "env=gym env.id=toys:Lottery-v0"),
        tmp_path,
    )
    assert dsr.load(tmp_path).summary["metrics"] == {
        "success_rate": 0.5,
        "return": 0.5,
        "episode_length": 15.5,
    }


@pytest.mark.draws
@pytest.mark.slow
def test_atari_runs_hand_over_their_env_and_input_statistics(tmp_path, cli):
    fit(tiny("ee_pretrain", "steps=160 env.sticky=0.1 env.max_steps=30", "env=atari"), tmp_path / "ee")
    later = tiny("pellet_q", "steps=96 pretrained=ee", env="")
    for change in ("env.sticky=0.25", "env.frame_skip=3", "env.full_action_space=true", "env.game=pong"):
        assert f"its {change.split('=')[0]} is" in cli(*later, change)[0]
    assert cli(*later, "out=q")[0] == cli("resume=q", "steps=128")[0] == 0

    earlier, run = dsr.load("ee"), dsr.load("q")
    means = [r.bonus.partitions.metric.encoder.pixels.mean for r in (earlier, run)]
    assert run.config.env == earlier.config.env and torch.equal(*means) and means[0].max() > 100
    env = run.make_env()
    env.reset(seed=0)
    stacks = np.stack([env.step(1)[0] for _ in range(6)])
    assert stacks.shape == (6, 4, 84, 84) and run.policy()(stacks[0]) in range(3)
    frames = stacks[:, -1]
    assert not run.distance(frames, frames).any() and (run.distance(frames, frames[::-1]) > 0).all()
    with pytest.raises(dsr.DsrError, match=r"uint8 frames \[n, 84, 84\]"):
        run.distance(stacks, stacks)


@pytest.mark.parametrize("stage", TINY)
@pytest.mark.parametrize("more", ["trainer.precision=bf16-mixed", "recipe=paper"])
def test_every_stage_trains_in_bf16_and_with_the_papers_recipe(stage, more, trained, cli):
    source = f"pretrained={trained(SOURCE[stage])}" if stage in SOURCE else ""
    assert cli(*tiny(stage, f"{source} steps=96 {more} out=run"))[0] == 0
    assert all(value.isfinite().all() for value in weights(Path("run")).values())


def test_training_says_when_it_turns_to_scoring(cli):
    status, output = cli(*tiny("goal_transfer", "bonus=none steps=32 out=run"))
    assert status == 0 and "Scoring on 2 fresh episodes" in output


def test_dsr_eval_scores_and_records(trained, cli):
    status, output = cli(
        trained("goal_transfer"), "--episodes", 3, "--gif", "out/play.gif", program="evaluate"
    )
    assert status == 0 and "On 3 fresh episodes" in output and "success_rate" in output
    with Image.open("out/play.gif") as gif:
        assert gif.n_frames > 1
    assert "does not exist" in cli("gone", program="evaluate")[0]


def test_the_shipped_run_opens_a_door_and_refuses_to_train_on(cli):
    shutil.copytree(ROOT / "examples/montezuma_revenge", "run")
    assert sum(path.stat().st_size for path in Path("run").rglob("*.*")) < 5e6
    assert play(dsr.load("run"), [0], limit=700)[0].total >= 400
    assert cli("run", "--only-gif", program="evaluate") == (0, "GIF: run/figures/evaluation.gif\n")
    assert "cannot train on" in cli("resume=run", "steps=2e6")[0]
