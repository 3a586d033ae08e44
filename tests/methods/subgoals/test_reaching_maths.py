"""The reacher's rewards, routes and relabelled samples, against worked numbers and plain oracles."""

import math
from itertools import pairwise

import gymnasium
import numpy as np
import pytest
import torch
from helpers import fit

import dsr
from dsr.envs.goals import GoalReward
from dsr.methods.subgoals.reaching.atlas import potential
from dsr.methods.subgoals.reaching.chart import REACH, Chart, Trips
from dsr.methods.subgoals.reaching.hindsight import relabelled, samples_of
from dsr.methods.subgoals.reaching.network import EFFORT, INPUTS, SATURATION, _Deterministic

PUSHING = "stage=goal_transfer env=gym env.id=pushing:Pushing-v0 hindsight.every=100000 logger=csv"


def test_the_potential_on_worked_numbers():
    goals, conditions = (
        np.array([[3.0, 4], [0.3, 0], [3, 4], [0, 0]]),
        np.array([[0, 1.0], [0, 0], [0, 3.3], [9, 9]]),
    )
    far = -math.asinh(5 - 0.3)
    expected = [far, 0, far - 0.5 * math.tanh(5) * math.asinh(2), 0]
    assert potential(goals, conditions) == pytest.approx(expected)


def walk(*corners, step=0.05):
    legs = [np.linspace(a, b, round(math.dist(a, b) / step)) for a, b in pairwise(corners)]
    return np.concatenate(legs, dtype=np.float32)


def chart_of(*paths):
    return Chart.of(
        Trips(paths[0][:1], *(np.concatenate([p[part] for p in paths]) for part in np.s_[:-1, 1:])), 0.1
    )


def test_waypoints_lead_round_a_wall_and_straight_where_there_is_none():
    chart = chart_of(walk((0, 0), (4, 0), (4, 1), (0, 1)))
    here, goal, visited = np.array([[0.0, 0]]), np.array([[0.0, 1]]), []
    assert chart.detours(here, goal) == pytest.approx(9 - 1.15 - 0.3, abs=0.4)
    while not (here == goal).all():
        visited.append(here[0])
        here = chart.waypoints(here, goal)
        assert math.dist(here[0], visited[-1]) < REACH * 0.1 + 0.2 and len(visited) < 12
    assert max(x for x, _ in visited) > 3.8
    near = np.array([[1.03, 0.02]])
    assert (chart.waypoints(np.zeros((1, 2)), near) == near).all()


def test_no_goal_is_drawn_where_the_thing_has_never_come_back_from():
    chart = chart_of(walk((0, 0), (1, 0), (0, 0)), walk((1, 0), (1, -3)))
    goals = chart.draw(2000, np.random.default_rng(0))
    assert goals[:, 1].min() > -0.7 and goals[:, 0].max() > 1 and goals[:, 0].min() < 0


def test_the_actors_gradient_has_the_penalty_on_its_drive():
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(3, 4), torch.randn(5, 3)
    inputs[:, -1] = torch.tensor([0, 1, 0, 0, 1])
    weights = torch.tensor([[0], [EFFORT], [0], [0], [EFFORT]]) + SATURATION
    (ours,) = torch.autograd.grad(_Deterministic(layer)(inputs).mean(), layer.weight)
    drive = layer(inputs)[:, :2]
    (plain,) = torch.autograd.grad(drive.tanh().mean() + (weights * drive.square()).mean(), layer.weight)
    assert torch.allclose(ours, plain)


@pytest.mark.parametrize("bonus", ["subgoals", "none"])
def test_samples_are_stored_steps_with_goals_of_their_own_future_or_the_tasks(bonus, tmp_path):
    """The ring has wrapped. The oracle finds each step again from its action."""
    words = f"{PUSHING} bonus={bonus} steps=3000 replay.size=1600 out={tmp_path} pretraining.eval_episodes=1"
    stage = fit(dsr.build_stage(dsr.configure(*words.split())))
    atlas, arrays, size = stage.network.atlas, stage.replay.storage.arrays, 600
    samples = samples_of(stage.replay, np.zeros(size, int), stage.moves)
    batch, unit = relabelled(stage.replay, samples, stage.network, stage.wishes, stage.reward), atlas.units[0]
    shown = batch[INPUTS][:, len(stage.network.read) :].numpy()
    offsets = 2 * np.sinh(shown[:, 9:11]) * unit
    of_the_future = moved = 0
    for row, (env, slot) in enumerate(zip(*samples.steps, strict=True)):
        assert (
            arrays["acted"][env, slot] and (arrays["action"][env, slot] == batch["action"][row].numpy()).all()
        )
        path = [arrays["vector"][env, slot]]
        while arrays["acted"][env, (slot + len(path) - 1) % 200]:
            path.append(arrays["vector"][env, (slot + len(path)) % 200])
        path, goal = np.array(path), path[0][:2] + offsets[row]
        is_future = np.abs(path[1:, :2] - goal).max(1).min() < 1e-4
        assert is_future or np.abs(arrays["vector"][..., 2:4] - goal).max(-1).min() < 1e-4
        of_the_future, moved = of_the_future + is_future, moved + (path[:12, :2] != path[0, :2]).any()
        if bonus == "none":
            reward = (math.dist(path[1, :2], goal) < 0.1) - 1
        else:
            before, after = potential((goal - path[:2, :2]) / unit, (path[:2, :2] - path[:2, 4:6]) / unit)
            reward = after - before
        assert batch["next", "reward"][row].item() == pytest.approx(reward, abs=1e-3)
    assert of_the_future / size == pytest.approx(0.8 if bonus == "none" else 0.25, abs=0.07)
    assert (moved / size > 0.45) == (bonus == "subgoals")
    assert not batch["next", "terminated"].any()  # A time limit is no ending.


@pytest.mark.parametrize(
    "compute",
    [
        lambda achieved, desired, info: -np.linalg.norm(achieved - desired, axis=-1),
        lambda achieved, desired, info: -np.linalg.norm(achieved - desired),
        lambda achieved, desired, info: -math.dist(achieved, desired) * info.get("weight", 1),
    ],
)
def test_compute_reward_need_not_take_batches(compute):
    env = gymnasium.make("pushing:Pushing-v0")
    env.unwrapped.compute_reward = compute
    rewards = GoalReward(env)(np.array([[3.0, 4], [0, 0]]), np.array([[0.0, 0], [0, 1]]))
    assert rewards.tolist() == [-5, -1]


def test_a_compute_reward_that_needs_the_info_is_refused():
    env = gymnasium.make("pushing:Pushing-v0")
    env.unwrapped.compute_reward = lambda achieved, desired, info: info["contact"]
    with pytest.raises(dsr.DsrError, match=r"reads 'contact' from its info.*loss=ppo"):
        GoalReward(env)
