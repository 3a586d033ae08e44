"""Runs, policies and wrappers can be sent to other processes."""

import pickle

import pytest
from helpers import TINY, fit, tiny

import dsr


def copy_of(thing):
    return pickle.loads(pickle.dumps(thing))


@pytest.mark.parametrize("stage", TINY)
def test_a_copy_of_a_run_a_policy_or_a_wrapper_goes_on_as_the_original_does(stage, trained):
    run = dsr.load(trained(stage))
    assert [each.name for each in copy_of(run).subgoals()] == [each.name for each in run.subgoals()]
    env, policy = dsr.SubgoalBonus(run.make_env(), run), run.policy()
    start = env.step(policy(env.reset(seed=0)[0]))[0]

    def rewards(env, policy):
        observation, seen = start, []
        for _ in range(8):
            observation, reward, *_ = env.step(action := policy(observation))
            seen.append((action, reward))
        return seen

    assert rewards(copy_of(env), copy_of(policy)) == rewards(env, policy)


def test_skills_as_actions_can_be_copied_and_have_a_mask_of_their_own(tmp_path):
    env = "env=gym env.id=case_envs:Masked-v0"
    fit(tiny("subgoal_discovery", "steps=4000 replay.size=9999", env), tmp_path / "found")
    fit(tiny("skill_learning", f"pretrained={tmp_path / 'found'}", env), tmp_path / "skills")
    run = dsr.load(tmp_path / "skills")
    env = dsr.SkillActions(run.make_env(), run)
    env.reset(seed=0)
    assert env.get_wrapper_attr("action_masks")().tolist() == [True] * 3 and env.unwrapped.action_space.n == 4
    twin = copy_of(env)
    assert [twin.step(action)[4] for action in (0, 1)] == [env.step(action)[4] for action in (0, 1)]
