"""The reacher learns to push a puck, with and without a task, and does what it is asked."""

import pickle

import numpy as np
import pytest
from helpers import differing, fit, weights

import dsr

PUSHING = "env=gym env.id=pushing:Pushing-v0 logger=csv"
SMALL = "model.hidden=[64,64] hindsight.batch=128 pretraining.steps=4096 pretraining.eval_episodes=1"
TINY = "steps=1300 model.hidden=[8] hindsight.batch=8 hindsight.every=32 eval_episodes=2"
pytestmark = pytest.mark.xdist_group("reaching")


def trained_run(words, out):
    fit(f"{words} out={out}-home".split(), out)
    return dsr.load(out)


@pytest.fixture(scope="module")
def skills(tmp_path_factory):
    out = tmp_path_factory.mktemp("reaching") / "skills"
    return trained_run(f"stage=skill_learning {PUSHING} {SMALL} steps=14000 eval_episodes=30", out)


def final_distances(run, goal_of, episodes=20):
    env, distances = run.make_env(), []
    for seed in range(episodes):
        observation, _ = env.reset(seed=seed)
        wanted = observation["achieved_goal"] + np.array([0.3, -0.2]) * (-1) ** seed
        policy = run.policy(goal=goal_of(wanted))
        for _ in range(40):
            observation, *_ = env.step(policy(observation))
        distances.append(np.abs(observation["achieved_goal"] - wanted))
    return np.median(distances, axis=0)


@pytest.mark.slow
def test_dsr_solve_learns_the_task_where_plain_hindsight_replay_does_not(cli):
    words = "steps=12000 model.hidden=[64,64] hindsight.batch=128 eval_episodes=30 logger=csv out=solved"
    status, output = cli("pushing:Pushing-v0", *words.split(), program="solve")
    ours, plain = (dsr.load(f"solved/{name}") for name in ("subgoals", "baseline"))
    assert status == 0
    assert "With subgoals:   success_rate" in output and "Plain hindsight: success_rate" in output
    assert ours.summary["metrics"]["success_rate"] >= 0.7 and plain.summary["metrics"]["success_rate"] <= 0.4
    assert plain.config.hindsight.batch == 128 and plain.steps >= ours.steps + 4000
    assert [each.name for each in ours.subgoals()] == ["achieved_goal moves"]
    assert "Leave novelty=true out" in cli("pushing:Pushing-v0", "novelty=true", program="solve")[0]


@pytest.mark.slow
def test_skills_do_the_task_that_they_never_saw(skills):
    metrics = skills.summary["metrics"]
    assert metrics["goal_success"] >= 0.7 and metrics["success_rate"] <= 0.2
    assert metrics["position_success"] >= 0.6 > 0.2 > metrics["position_success_by_chance"]
    assert metrics["skill_success"] >= 0.9 > metrics["random_success"]


@pytest.mark.slow
def test_a_goal_names_a_part_or_entries_and_may_leave_some_open(skills):
    assert final_distances(skills, lambda to: {"achieved_goal": to}).max() < 0.1
    assert final_distances(skills, lambda to: {"puck_x": to[0], "puck_y": to[1]}).max() < 0.1
    along, across = final_distances(skills, lambda to: {"observation": [None, None, None, to[0], None]})
    assert along < 0.1 < across
    env, ends = skills.make_env(), []
    policy = pickle.loads(pickle.dumps(skills.policy(goal={"disc_x": 0.5, "disc_y": -0.5})))
    for seed in range(7):
        observation, _ = env.reset(seed=seed)
        policy.reset()
        for _ in range(30):
            observation, *_ = env.step(policy(observation))
        ends.append(observation["observation"][:2])
    assert np.median(ends, axis=0) == pytest.approx([0.5, -0.5], abs=0.25)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({"acheived_goal": [0, 0]}, "achieved_goal"),
        ({"achieved_goal": [0, 0, 0]}, "has 2 entries, and the goal gives it 3"),
        ({"achieved_goal": [0, float("inf")]}, "finite numbers"),
        ({"achieved_goal": [0, "left"]}, "finite numbers"),
        ({"draught": 1}, r"cannot move draught\. It can move achieved_goal, disc\."),
        ({}, "empty goal"),
        ([0, 0], "gives values to parts"),
    ],
)
def test_a_bad_goal_is_refused(skills, goal, message):
    with pytest.raises(dsr.DsrError, match=message):
        skills.policy(goal=goal)


def test_other_agents_take_no_goal(trained):
    for stage in ("goal_transfer", "skill_learning"):
        with pytest.raises(dsr.DsrError, match="agent=reacher"):
            dsr.load(trained(stage)).policy(goal={"observation": [1]})


@pytest.mark.slow
@pytest.mark.draws
def test_the_figure_shows_the_requests_and_the_skill_is_an_action(skills):
    figure = dsr.analysis.evaluation.evaluate(skills, 4).figures["positions"]()
    assert figure.axes[0].get_title().startswith("achieved_goal\n") and len(figure.axes[0].lines) == 3
    env = dsr.SkillActions(skills.make_env(), skills)
    env.reset(seed=0)
    assert env.step(0)[-1]["subgoal_reached"]


@pytest.mark.slow
def test_a_task_starts_from_the_skills(skills, tmp_path):
    run = trained_run(
        f"stage=goal_transfer pretrained={skills.folder} steps=6000 eval_episodes=30", tmp_path / "a"
    )
    assert (run.config.agent, run.config.model.hidden) == ("reacher", [64, 64])
    assert run.summary["metrics"]["success_rate"] >= 0.7
    with pytest.raises(dsr.DsrError, match="Keep its model and loss"):
        dsr.build_stage(dsr.configure("stage=goal_transfer", f"pretrained={skills.folder}", "loss=sac"))


@pytest.mark.parametrize(
    ("loss", "term"), [("td3", "loss_qvalue"), ("sac", "loss_alpha"), ("tqc", "loss_alpha")]
)
def test_torchrls_losses_are_swapped_in_config_and_resume(loss, term, cli, tmp_path):
    words = f"stage=goal_transfer {PUSHING} {TINY} bonus=none loss={loss} out=run".split()
    assert cli(*words)[0] == 0
    first = weights(tmp_path / "run")
    assert cli("resume=run", "steps=1600")[0] == 0
    changed = differing(
        *({k: v for k, v in each.items() if "extra" not in k} for each in (first, weights(tmp_path / "run")))
    )
    assert "network.policy.last.weight" in changed and any("target_qvalue" in key for key in changed)
    assert term in (tmp_path / "run/metrics.csv").read_text()


@pytest.mark.parametrize(
    ("words", "agent", "bonus", "loss"),
    [
        ("", "reacher", "subgoals", "ddpg"),
        ("pretrained=auto", "reacher", "subgoals", "ddpg"),
        ("loss=tqc", "reacher", "subgoals", "tqc"),
        ("agent=reacher", "reacher", "subgoals", "ddpg"),
        ("bonus=none", "reacher", "none", "ddpg"),
        ("bonus=rnd", "ppo", "rnd", "ppo"),
        ("bonus=subgoals loss=ppo", "explorer_continuous", "subgoals", "ppo"),
        ("bonus=subgoals agent=explorer_continuous", "explorer_continuous", "subgoals", "ppo"),
        ("bonus=subgoals env.keys=[observation,desired_goal]", "explorer_continuous", "subgoals", "ppo"),
        ("bonus=subgoals env.id=pushing:PlainPushing-v0", "explorer_continuous", "subgoals", "ppo"),
    ],
)
def test_a_goal_env_is_learnt_in_hindsight_unless_the_user_chooses_otherwise(words, agent, bonus, loss):
    config = dsr.configure(*f"stage=goal_transfer {PUSHING} {words}".split())
    assert (config.agent, config.bonus.name, config.loss.name) == (agent, bonus, loss)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("bonus=none env.id=pushing:PlainPushing-v0", "needs a goal env"),
        ("bonus=rnd", "only bonus=subgoals or bonus=none"),
    ],
)
def test_what_the_reacher_cannot_do_is_refused(words, message):
    with pytest.raises(dsr.DsrError, match=message):
        dsr.build_stage(dsr.configure(*f"stage=goal_transfer {PUSHING} agent=reacher {words}".split()))
