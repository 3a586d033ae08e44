"""`dsr.SubgoalBonus`."""

from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from helpers import CORRIDOR, SOURCE, YARD, AfterBatch, fit, tiny
from minigrid.wrappers import ImgObsWrapper

import dsr
from dsr.envs import backend_for
from dsr.training.bonus import Bonus


@pytest.mark.parametrize(
    ("source", "bonus"),
    [("option_discovery", "decision_states"), ("infobot_pretrain", "infobot"), ("ee_pretrain", "pellets")],
)
def test_it_pays_what_training_pays_on_the_same_episodes(source, bonus, trained):
    """Training's running statistics are held still, as the wrapper's are."""
    words = tiny("goal_transfer", f"bonus={bonus} pretrained={trained(source)} env.layout_seed=0 steps=256")
    stage, batches = dsr.build_stage(dsr.configure(*words)), []
    stage.bonus.eval()
    fit(stage, callbacks=[AfterBatch(lambda _, batch: batches.append(batch))])
    env = dsr.SubgoalBonus(backend_for(stage.config.env).stock(), trained(source))
    steps = torch.cat(batches, 1)[0]
    assert steps["is_init"].sum() > 2 and steps["next", "bonus"].count_nonzero() > 2
    for step in steps:
        if step["is_init"]:
            env.reset()
        _, reward, _, _, info = env.step(int(step["action"]))
        assert info["bonus"] == pytest.approx(step["next", "bonus"].item(), rel=1e-4)
        assert info["task_reward"] == pytest.approx(step["next", "reward"].item())
        assert reward == info["task_reward"] + info["bonus"] and info["subgoal"] >= 0


@pytest.mark.parametrize(("later", "earlier"), SOURCE.items())
def test_it_passes_gymnasiums_checker(later, earlier, tmp_path):
    fit(tiny(earlier, "steps=192", CORRIDOR), tmp_path / earlier)
    fit(tiny(later, f"steps=96 pretrained={tmp_path / earlier}", CORRIDOR), tmp_path / later)
    for stage in (earlier, later):
        env = dsr.SubgoalBonus(gymnasium.make("Corridor-v0"), dsr.load(tmp_path / stage))
        check_env(env)
        env.reset()
        assert env.step(1)[4]["bonus"] > 0
    with pytest.raises(dsr.DsrError, match="observations"):
        dsr.SubgoalBonus(gymnasium.make("CartPole-v1"), tmp_path / later)


def test_it_works_on_either_side_of_minigrids_image_wrapper(trained, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    run = dsr.load(trained("option_discovery"))

    def stock():
        return gymnasium.make("MiniGrid-MultiRoom-N4-S5-v1", agent_view_size=3)

    def bonuses(env):
        env.reset(seed=0)
        return np.array([env.step(action)[1] for action in (2, 0, 2, 0, 2, 0, 2)])

    check_env(dsr.SubgoalBonus(stock(), run))
    inner = bonuses(ImgObsWrapper(dsr.SubgoalBonus(stock(), run)))
    assert (
        inner.any() and (bonuses(dsr.SubgoalBonus(ImgObsWrapper(stock()), run, scale=2)) == 2 * inner).all()
    )


@pytest.mark.parametrize(
    "env",
    [
        "env=gym env.id=toys:Vault-v0",
        "env=gym env.id=MiniGrid-DoorKey-5x5-v0",
        "env=four_rooms env.grid_size=11",
        YARD,
        "env=gym env.id=toys:Arcade-v0",
    ],
)
def test_single_steps_are_paid_as_batches_are(env, tmp_path):
    words = "model.hidden=[] num_envs=16 steps=8000 replay.size=9000 features.every=128"
    fit(tiny("subgoal_discovery", words, env), tmp_path)
    run = dsr.load(tmp_path)
    quick, plain = (dsr.SubgoalBonus(run.make_env(), run) for _ in range(2))
    plain._bonus.of_one_step = partial(Bonus.of_one_step, plain._bonus)
    policy, infos = run.policy(), []
    for seed in range(12):
        observation, _ = quick.reset(seed=seed)
        plain.reset(seed=seed)
        policy.reset()
        for _ in range(100):
            action = policy(observation)
            observation, _, *ends, info = quick.step(action)
            expected = plain.step(action)[4]
            assert info["bonus"] == pytest.approx(expected["bonus"])
            assert (info["subgoal"], info["subgoal_id"]) == (expected["subgoal"], expected["subgoal_id"])
            infos.append(info)
            if any(ends):
                break
    assert any(info["bonus"] for info in infos)
    assert any(info["subgoal_id"] >= 0 for info in infos) == bool(run.bonus.listed())
