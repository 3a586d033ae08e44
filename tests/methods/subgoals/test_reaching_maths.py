"""The reacher's rewards, routes and relabelled samples, against worked numbers and plain oracles."""

import math
from itertools import pairwise

import gymnasium
import numpy as np
import pytest
import torch
from helpers import batches_of, fit

import dsr
from dsr.envs.goals import GoalReward
from dsr.methods.subgoals.reaching.atlas import REACH, potential
from dsr.methods.subgoals.reaching.chart import Chart, Trips
from dsr.methods.subgoals.reaching.hindsight import HEADING_STEP, relabelled, samples_of
from dsr.methods.subgoals.reaching.network import EFFORT, INPUTS, SATURATION, _Deterministic
from dsr.methods.subgoals.reaching.pursuit import PATIENCE, Pursuits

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


def test_waypoints_lead_round_a_wall_and_end_at_the_goal():
    chart = chart_of(walk((0, 0), (4, 0), (4, 1), (0, 1)))
    here, goal, visited = np.array([[0.0, 0]]), np.array([[0.0, 1]]), []
    assert chart.detours(here, goal) == pytest.approx(9 - 1.15 - 0.3, abs=0.4)
    while not (here == goal).all():
        visited.append(here[0])
        here = chart.waypoints(here, goal)
        assert math.dist(here[0], visited[-1]) < 0.6 and len(visited) < 40
    assert max(x for x, _ in visited) > 3.8
    near = np.array([[0.33, 0.02]])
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


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    out = tmp_path_factory.mktemp("reaching")
    words = f"{PUSHING} steps=1500 out={out} pretraining.eval_episodes=1"
    return fit(dsr.build_stage(dsr.configure(*words.split())))


def test_a_far_goal_is_a_heading_that_moves_on_with_the_thing(stage):
    atlas, which = stage.network.atlas, np.zeros(400, int)

    def far_to_the_right(which, vectors):
        return atlas.positions(which, vectors) + np.array([50, 0, 0])

    samples = samples_of(stage.replay, which, stage.moves)
    batch = relabelled(stage.replay, samples, stage.network, far_to_the_right)
    is_heading = batch[INPUTS][:, -1] == 1
    assert is_heading.float().mean() == pytest.approx(0.75, abs=0.07)
    assert (batch["steps_to_next_obs"][:, 0] == torch.where(is_heading, HEADING_STEP, 1)).all()
    for side in (batch, batch["next"]):
        offsets = 2 * side[INPUTS][is_heading, len(stage.network.read) :][:, 9:11].sinh()
        assert torch.allclose(offsets, torch.tensor([float(REACH), 0]), atol=1e-2)
    assert batch["next", "reward"][is_heading].abs().max() > 0.03


def test_a_pursuit_stalls_only_when_neither_the_thing_nor_its_hand_gets_nearer(stage):
    atlas = stage.network.atlas
    pursuits = Pursuits(atlas, Pursuits.blank(atlas, 4).numpy())
    pursuits.drop(slice(None))
    vectors, targets = np.zeros((4, 9), np.float32), np.full((4, 9), np.nan, np.float32)
    vectors[:, 4], targets[:, :2] = -4, [[1, 0], [1, 0], [0, 0], [0, 0]]
    for step in range(PATIENCE + 2):
        vectors[1, 4] += 0.1  # This hand is on its way. The third puck is at its goal.
        targets[3, 0] = step > PATIENCE - 5  # The last one's goal jumps away.
        pursuits.follow(vectors)
        pursuits.fulfil(np.ones(4, bool), targets, vectors)
    assert pursuits.has_stalled.tolist() == [True, False, False, False]


def test_an_ending_by_success_is_no_ending_for_another_goal(tmp_path):
    words = f"{PUSHING} env.id=pushing:EndingPushing-v0 bonus=none steps=3000 out={tmp_path}"
    stage, batches = batches_of(words.split())
    outcomes = torch.cat(batches, 1)["next"]
    successes = outcomes["terminated"][..., 0] & (outcomes["success"].view(outcomes.shape) == 1)
    failures = outcomes["terminated"].sum() - successes.sum()
    assert successes.any() and failures > 0
    assert stage.replay.storage.arrays["terminated"][stage.replay.storage.arrays["acted"]].sum() == failures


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
