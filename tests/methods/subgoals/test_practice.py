"""Skills by PPO's practice: learning them with no reward, asking for them, and starting a task from them."""

import json

import gymnasium
import numpy as np
import pytest
import torch
from filelock import FileLock
from helpers import BELL, BY_PPO, CORRIDOR, batches_of, fit, tiny
from PIL import Image

import dsr
from dsr.analysis.statistics import achievement_score
from dsr.methods.subgoals.practice.requests import PATIENCE, had_of
from dsr.models.actors import NOTHING

pytestmark = pytest.mark.slow
QUICK = "agent=explorer_vector logger=csv eval_episodes=20 model.hidden=[32]"
QUICK += " optimizer.lr=4e-3 rollout.minibatches=2"


@pytest.fixture(scope="session")
def learnt(trained):
    """`learnt(words)` is a skills run on `BellAndGem`. All start from one discovery."""
    root = trained("subgoal_discovery").parent

    def run(more=""):
        found, out = root / "bell-found", root / f"bell-skills-{more}"
        with FileLock(f"{found}.lock"):
            if not found.exists():
                fit(f"stage=subgoal_discovery {BELL} steps=8000 logger=csv eval_episodes=2".split(), found)
            if not out.exists():
                fit(f"stage=skill_learning pretrained={found} steps=40000 {QUICK} {more}".split(), out)
        return dsr.load(out)

    return run


def played(run, seeds=range(20), **request):
    """The shares of episodes that take the bell first and the gem first, and the share that fall."""
    env, policy, gains, deaths = run.make_env(), run.policy(**request), [], []
    for seed in seeds:
        observation, _ = env.reset(seed=seed)
        policy.reset()
        is_over = False
        while not (is_over or observation["bell"] or observation["gem"]):
            observation, _, terminated, truncated, info = env.step(policy(observation))
            is_over = terminated or truncated
        gains.append([observation["bell"].item(), observation["gem"].item()])
        deaths.append(info["fell"])
    return np.mean(gains, 0).tolist(), np.mean(deaths)


def test_each_skill_goes_its_own_way_and_one_that_ends_the_episode_is_not_shunned(learnt):
    run = learnt()
    (bell, _), falls = played(run, subgoal="bell")
    assert bell >= 0.9 and falls <= 0.1
    (_, gem), falls = played(run, subgoal=run.skill_id("gem"))
    assert gem >= 0.9 and falls <= 0.1


def test_a_policy_whose_requests_pay_nothing_ignores_them(learnt):
    run = learnt("bonus.practice=1e-9")
    assert played(run, subgoal="bell")[0][0] + played(run, subgoal="gem")[0][1] < 1.4


def test_the_summary_and_the_report_give_each_skill_asked_and_unasked(learnt):
    run = learnt()
    scores = {score["name"]: score for score in run.summary["skills"]}
    assert scores.keys() == {each.name for each in run.subgoals()}
    assert all(score["success"] >= 0.9 and 3 <= score["steps"] <= 12 for score in scores.values())
    assert run.summary["metrics"]["skill_success"] > run.summary["metrics"]["unasked_success"]
    assert "when asked for nothing" in (run.folder / "report.html").read_text()


def test_the_envs_reward_changes_nothing(tmp_path):
    found = tmp_path / "found"
    fit(tiny("subgoal_discovery", "steps=3200 replay.size=9999", BELL), found)
    stages = [
        fit(tiny("skill_learning", f"{BY_PPO} pretrained={found} env.kwargs.prize={prize}", BELL))
        for prize in (0, 50)
    ]
    assert len(stages[0].bonus.model) == 2
    torch.testing.assert_close(stages[0].network.state_dict(), stages[1].network.state_dict(), rtol=0, atol=0)


def test_requests_last_until_they_are_met_and_show_what_the_episode_has_had(learnt):
    run = learnt()
    words = f"stage=skill_learning agent=explorer_vector pretrained={run.folder} steps=8192"
    words += " env.max_steps=400 env.kwargs.pit=false"
    batch = torch.cat(batches_of(words.split())[1], 1)
    wanted, event, is_init = batch["wanted"], batch["reached"][..., 0], batch["is_init"].squeeze(-1)
    assert (
        torch.equal(batch["is_met"], (event == wanted) & (wanted != NOTHING)) and batch["is_met"].sum() > 50
    )
    goes_on = ~batch["is_met"][:, :-1] & (batch["waited"][:, :-1] < PATIENCE - 1) & ~is_init[:, 1:]
    assert torch.equal(wanted[:, 1:][goes_on], wanted[:, :-1][goes_on])
    assert torch.equal(batch["waited"][:, 1:] == 0, ~goes_on) and batch["waited"].max() == PATIENCE - 1
    had, expected = had_of(batch["request"]), [set() for _ in batch]
    for env, t in np.ndindex(wanted.shape):
        expected[env] = set() if is_init[env, t] else expected[env]
        assert set(np.flatnonzero(had[env, t])) == expected[env]
        expected[env] |= {int(event[env, t])} - {-1}


@pytest.mark.parametrize("paid", ["bell", "gem"])
def test_a_task_starts_from_the_skills_and_finds_the_one_that_serves_it(learnt, paid, tmp_path):
    skills = learnt()
    words = f"stage=goal_transfer bonus=subgoals pretrained={skills.folder} logger=csv eval_episodes=20"
    words = f"{words} env.kwargs.paid={paid} env.kwargs.prize=1".split()
    first = dsr.build_stage(dsr.configure(*words)).network.state_dict()
    torch.testing.assert_close(first, skills.snapshot.network().state_dict(), rtol=0, atol=0)
    fit([*words, "steps=3000"], tmp_path)
    run = dsr.load(tmp_path)
    assert run.summary["metrics"]["task_skill"] == skills.skill_id(paid)
    assert played(run, range(60))[0][paid == "gem"] >= 0.75
    with pytest.raises(dsr.DsrError, match=r"has model.hidden=\[32\]"):
        dsr.build_stage(dsr.configure(*words, "model.hidden=[9]"))


def test_skills_as_actions(learnt):
    run = learnt()
    env = dsr.SkillActions(gymnasium.make("bell_and_gem:BellAndGem-v0", paid="gem", prize=2), run.folder)
    assert env.action_space.n == 2 and env.action_names == [skill.name for skill in run.skills()]
    outcomes = []
    for seed in (0, 1, 2, 3, 4, 0):
        env.reset(seed=seed)
        observation, reward, terminated, _, info = env.step(run.skill_id("bell"))
        assert observation["bell"] == info["subgoal_reached"] == 1 and reward == 0 and not terminated
        _, reward, terminated, _, last = env.step(np.int64(run.skill_id("gem")))
        outcomes.append((reward, terminated, info["env_steps"] + last["env_steps"]))
    assert sum(outcome[:2] == (2, True) for outcome in outcomes) >= 4 and outcomes[0] == outcomes[-1]
    with pytest.raises(dsr.DsrError, match="from 0 to 1"):
        env.step(2)
    hasty = dsr.SkillActions(run.make_env(), run, max_steps=2)
    hasty.reset(seed=0)
    assert hasty.step(0)[4].items() >= {"env_steps": 2, "subgoal_reached": False}.items()
    with pytest.raises(dsr.DsrError, match="other observations or actions"):
        dsr.SkillActions(gymnasium.make("CartPole-v1"), run)


def test_dsr_eval_scores_and_records_one_skill(learnt, cli, tmp_path):
    folder, gif = learnt().folder, tmp_path / "gem.gif"
    status, output = cli(folder, "--subgoal", "gem", "--gif", gif, program="evaluate")
    assert status == 0 and "unasked_success" in output and Image.open(gif).n_frames > 1
    assert float(output.split("success")[1].split()[0]) >= 0.9
    assert "There is no subgoal '7'" in cli(folder, "--subgoal", "7", program="evaluate")[0]
    assert "does not name one subgoal" in cli(folder, "--subgoal", "take", program="evaluate")[0]


def test_a_run_without_skills_says_so(trained):
    run = dsr.load(trained("subgoal_discovery"))
    for ask in (lambda: run.policy(subgoal=0), lambda: dsr.SkillActions(run.make_env(), run)):
        with pytest.raises(dsr.DsrError, match="stage=skill_learning"):
            ask()
    with pytest.raises(dsr.DsrError, match="only bonus=subgoals"):
        dsr.configure("stage=skill_learning", "bonus=rnd")


def test_it_needs_no_earlier_run_and_says_if_it_found_nothing(cli, tmp_path):
    status, output = cli(*tiny("skill_learning", "out=run", CORRIDOR))
    assert status == 0 and "has only explored" in output
    assert json.loads((tmp_path / "run/summary.json").read_text())["pretrained"]["steps"] == 5000
    with pytest.raises(dsr.DsrError, match="found no subgoal"):
        dsr.SkillActions(gymnasium.make("toys:Corridor-v0"), tmp_path / "run")
    assert fit(tiny("skill_learning", "", CORRIDOR)).steps == 640


def test_the_achievement_score_counts_every_training_episode(learnt):
    assert achievement_score(np.array([0, 0.03, 0.15])) == pytest.approx(
        3
    )  # The cube root of 1 x 4 x 16, less 1.
    found = dsr.load(learnt().folder.parent / "bell-found")
    stage, batches = batches_of(tiny("skill_learning", f"pretrained={found.folder}", BELL))
    reached, earlier = torch.cat(batches, 1)["next"], found.snapshot.part("achievements")
    ended = reached["achievements"][reached["done"].squeeze(-1)]
    rates = (earlier["counts"] + ended.sum(0)) / (earlier["episodes"] + len(ended))
    assert (
        stage.latest["achievement_score"] == pytest.approx(achievement_score(rates.numpy())) and rates.all()
    )


def test_a_task_in_another_world_reads_tiles_as_the_skills_did(tmp_path):
    tiles = "env=gym env.id=toys:Tiles-v0"
    fit(tiny("subgoal_discovery", "", tiles), tmp_path / "found")
    skills = fit(
        tiny("skill_learning", f"{BY_PPO} pretrained={tmp_path / 'found'}", tiles), tmp_path / "skills"
    )
    words = tiny(
        "goal_transfer", f"bonus=subgoals pretrained={tmp_path / 'skills'} env.kwargs.floor=2", tiles
    )
    later, step = dsr.build_stage(dsr.configure(*words)), {"vector": torch.randint(4, (5, 17)).float()}
    trace = torch.zeros(5, skills.network.trace_width)
    torch.testing.assert_close(later.network.encoder(step, trace), skills.network.encoder(step, trace))


def test_a_subgoal_that_was_ignored_stays_so(learnt, tmp_path):
    bell = learnt().skill_id("bell")
    words = tiny(
        "skill_learning",
        f"{BY_PPO} pretrained={learnt().folder.parent / 'bell-found'} bonus.ignore=[bell]",
        BELL,
    )
    fit(words, tmp_path)
    assert [skill.id for skill in dsr.load(tmp_path).skills()] == [1 - bell]
    words = tiny(
        "goal_transfer", f"bonus=subgoals pretrained={tmp_path} env.kwargs.paid=bell env.kwargs.prize=1", BELL
    )
    stage, batches = batches_of(words)
    assert set(torch.cat([batch["wanted"] for batch in batches]).unique().tolist()) == {NOTHING, 1 - bell}
    assert stage.bonus.final_metrics().get("task_skill") != bell


def test_a_goal_that_each_episode_draws_is_no_part_of_a_place():
    stage = fit(tiny("subgoal_discovery", "", "env=gym env.id=toys:Tiles-v0 env.keys=[wood,goal]"))
    features = stage.network.ruler.features.embed({"vector": torch.tensor([[0, 0.1], [0, 0.9], [1, 0.1]])})
    assert [field.name for field in stage.spec.fields] == ["wood", "goal"]
    assert torch.equal(features[0], features[1]) and not torch.equal(features[0], features[2])
