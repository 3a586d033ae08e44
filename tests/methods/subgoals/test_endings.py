"""An event that ends the episode is marked, is not paid, and is sought only on request."""

import pytest
from helpers import batches_of

import dsr

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("endings")]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    words = "stage=skill_learning env=gym env.id=case_envs:Cellar-v0 steps=6000 eval_episodes=10"
    words += " pretraining.steps=10000 logger=csv"
    return dsr.train(*words.split(), f"out={tmp_path_factory.mktemp('cellar') / 'run'}")


def deaths(run, **request):
    env, policy, total = run.make_env(), run.policy(**request), 0
    for seed in range(30):
        (observation, _), is_dead, is_cut = env.reset(seed=seed), False, False
        policy.reset()
        while not (is_dead or is_cut):
            observation, _, is_dead, is_cut, _ = env.step(policy(observation))
        total += is_dead
    return total


def test_only_the_death_is_marked(run):
    assert {"dead" in each.name: each.ends_episode for each in run.subgoals()} == {True: True, False: False}


def test_the_agent_dies_only_when_it_is_asked_to(run):
    assert deaths(run) <= 3 and deaths(run, subgoal="lamp") <= 3
    assert deaths(run, subgoal="dead") >= 27


def test_the_wrapper_pays_nothing_for_it(run):
    env = dsr.SubgoalBonus(run.make_env(), run)
    env.reset(seed=0)
    env.step(3)
    *_, is_dead, _, info = env.step(4)
    assert is_dead and info["bonus"] == 0 and info["subgoal_id"] == run.skill_id("dead")


def test_a_task_that_never_rewards_it_stops_asking_for_it(run):
    words = f"stage=goal_transfer bonus=subgoals planner.patience=1 pretrained={run.folder} steps=6000"
    _, batches = batches_of(words.split())
    deaths = [int(batch["next", "terminated"].sum()) for batch in batches]
    assert sum(deaths[:2]) > 2 >= sum(deaths[-6:])


def test_random_play_stands_beside_each_skill(run):
    (lamp,) = (score for score in run.summary["skills"] if "lamp" in score["name"])
    assert lamp["success"] >= lamp["first"] >= 0.8 and lamp["random_success"] <= 0.5
    assert "random play" in (run.folder / "report.html").read_text()
