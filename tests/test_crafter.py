"""The stock Crafter behind Gymnasium's API, and the achievements of any env."""

import gymnasium
import numpy as np
import pytest
import torch
from helpers import backend_of, batches_of, tiny

import dsr
from dsr.envs.gym.env import GymEnvInWorkers
from dsr.envs.gym.survey import Survey

SYMBOLS = "env=crafter env.observation=symbols"


def test_a_game_repeats_from_its_seed():
    def views(seed):
        env, actions = backend_of(SYMBOLS).stock(), np.random.default_rng(0).integers(5, size=100)
        return [env.reset(seed=seed)[0]["view"], *(env.step(action)[0]["view"] for action in actions)]

    assert np.array_equal(views(0), views(0)) and not np.array_equal(views(0), views(1))


def test_it_trains_in_workers_and_has_no_map():
    backend = backend_of(SYMBOLS)
    spec = Survey(backend.stock(), backend.settings).spec()
    env = backend.batched(spec, 2, seed=0)
    env.close()
    assert isinstance(env, GymEnvInWorkers) and not spec.has_coordinates


def test_a_task_is_the_only_reward_and_ends_the_episode_as_a_success():
    env = backend_of(f"{SYMBOLS} env.kwargs.task=collect_stone").stock()
    env.reset(seed=0)
    game = env.unwrapped.game
    game._player.inventory["wood_pickaxe"] = 1
    for ground, is_won in (("tree", False), ("stone", True)):
        game._world[game._player.pos + game._player.facing] = ground
        _, reward, terminated, _, info = env.step(env.unwrapped.action_names.index("do"))
        assert [reward, terminated, info["is_success"]] == [is_won] * 3


def test_a_wrong_task_is_answered_with_the_right_ones():
    with pytest.raises(dsr.DsrError, match=r"no task 'win'.*collect_coal.*wake_up"):
        backend_of(f"{SYMBOLS} env.kwargs.task=win").stock()


class Climb(gymnasium.Env):
    """Its episodes last three steps, and its resets report nothing."""

    observation_space, action_space = gymnasium.spaces.Discrete(4), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.height = 0
        return 0, {}

    def step(self, action):
        self.height += 1
        counters = {"ledge": self.height // 2, "top": self.height // 3}
        return self.height, 0.0, self.height == 3, False, {"achievements": counters}


def test_any_env_s_achievements_reach_the_collected_batch():
    gymnasium.register("Climb-v0", Climb, max_episode_steps=5)
    stage, batches = batches_of(tiny("goal_transfer", "steps=64 bonus=count", "env=gym env.id=Climb-v0"))
    reached = batches[-1]["next"]
    assert stage.spec.achievements == ["ledge", "top"] and "achievements" not in batches[-1]
    assert reached["achievements"].dtype == torch.bool and reached["achievements"].any()
    assert torch.equal(reached["achievements"], reached["vector"].argmax(-1, True) >= torch.tensor([2, 3]))
