"""Places are real bottlenecks: doorways are found where they are, and open rooms have none."""

import tracemalloc
from itertools import combinations

import numpy as np
import pytest
import torch
from helpers import backend_of, fit

import dsr
from dsr.methods.subgoals.places import cells
from dsr.methods.subgoals.places.doorways import doorways_in
from dsr.methods.subgoals.places.graphs import currents
from dsr.methods.subgoals.places.positions import likely_planes
from dsr.methods.subgoals.tracker import NONE, _visit

MOVES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])


def test_currents_against_one_circuit_for_each_pair():
    weights = np.triu(np.random.default_rng(0).random((6, 6)), 1)
    weights += weights.T
    inverse, total = np.linalg.pinv(np.diag(weights.sum(1)) - weights), 0
    for source, sink in combinations(range(6), 2):
        volts = inverse[:, source] - inverse[:, sink]
        total += weights * np.abs(volts[:, None] - volts)
    np.testing.assert_allclose(currents(weights), total / 15)


def walks(has_wall, size=(17, 8)):
    """On a grid. The wall is column 8, with a gap in row 2."""
    rng, points = np.random.default_rng(0), []
    for step, (dx, dy) in enumerate(MOVES[rng.integers(4, size=30_000)].tolist()):
        if step % 200 == 0:
            x, y = int(rng.choice([3, size[0] - 4])), size[1] // 2
        is_inside = 0 <= x + dx < size[0] and 0 <= y + dy < size[1]
        if is_inside and not (has_wall and x + dx == 8 and y + dy != 2):
            x, y = x + dx, y + dy
        points.append((x, y))
    return np.float32(points), np.arange(len(points)) // 200


def necks_of(points, episode):
    graph = cells.cell_graph(torch.from_numpy(points), episode, episode, 0.01)
    return points[graph.examples[graph.peaks]].tolist() if graph else []


def test_the_doorway_is_the_one_neck_though_two_corners_look_alike():
    points, episode = walks(has_wall=True)
    points[(points[:, 0] > 14) & (points[:, 1] > 5), 0] -= 15
    assert necks_of(points, episode) == [[8, 2]]


def test_a_gap_in_a_grids_wall_is_the_one_doorway():
    (doorway,) = doorways_in(*walks(has_wall=True))
    assert doorway.centre == pytest.approx([8, 2], abs=0.5)


@pytest.mark.parametrize("size", [(4, 4), (7, 7), (17, 8), (20, 3)])
def test_an_open_grid_has_no_place_by_either_test(size):
    points, episode = walks(has_wall=False, size=size)
    assert doorways_in(points, episode) == necks_of(points, episode) == []


def held_walks(rng, free):
    """Random play that repeats its actions, from random cells. `free` has walls all round."""
    cells, path = np.argwhere(free), []
    at, action = cells[rng.integers(len(cells), size=100)], np.zeros(100, int)
    for _ in range(200):
        action = np.where(rng.random(100) < 0.5, action, rng.integers(4, size=100))
        to = at + MOVES[action]
        at = np.where(free[tuple(to.T)][:, None], to, at)
        path.append(at)
    return np.stack(path, 1).reshape(-1, 2).astype(float), np.repeat(np.arange(100), 200)


@pytest.mark.parametrize("seed", range(12))
def test_two_rooms_have_their_door_and_no_corner_beside_the_wall(seed):
    rng = np.random.default_rng(seed)
    width, height = rng.integers(10, 18), rng.integers(6, 12)
    free, wall = np.pad(np.ones((width, height), bool), 1), rng.integers(5, width - 3)
    doors = [(wall, rng.integers(1, height + 1))] if seed % 3 else []
    free[wall] = False
    for door in doors:
        free[door] = True
    found = [each.centre for each in doorways_in(*held_walks(rng, free))]
    assert len(found) == len(doors) and np.allclose(found, doors, atol=0.75)


def drifts(gap):
    """In a square of 20 steps, with a thin wall at x = 10 that has this gap around y = 14."""
    rng = np.random.default_rng(0)
    at, move, path = rng.uniform(0, 20, (200, 2)), np.zeros((200, 2)), []
    for _ in range(200):
        move = np.where(rng.random((200, 1)) < 0.5, move, rng.uniform(-1.7, 1.7, (200, 2)))
        to = np.clip(at + move, 0, 20)
        is_blocked = ((to[:, 0] < 10) != (at[:, 0] < 10)) & (np.abs((to + at)[:, 1] / 2 - 14) > gap / 2)
        at = np.where(is_blocked[:, None], at, to)
        path.append(at)
    return np.stack(path, 1).reshape(-1, 2), np.repeat(np.arange(200), 200)


def test_a_narrow_doorway_in_a_continuous_world_is_found_where_it_is():
    (doorway,) = doorways_in(*drifts(gap=1))
    assert doorway.centre == pytest.approx([10, 14], abs=0.5)
    assert doorways_in(*drifts(gap=100)) == []


def test_a_position_is_told_from_speeds_and_joints():
    rng = np.random.default_rng(0)
    speeds = rng.normal(size=(50, 100, 2))
    joints = np.sin(rng.normal(size=(50, 100, 2)).cumsum(1))
    values = np.concatenate([joints, speeds, speeds.cumsum(1)], -1).reshape(-1, 6)
    assert sorted(likely_planes(values, np.repeat(np.arange(50), 100), list(range(6)))[0]) == [4, 5]


def test_a_position_is_found_among_thousands_of_entries_with_no_copy_of_them():
    values = np.random.default_rng(0).standard_normal((4000, 5000), np.float32)
    values[:, [7, 4321]] = values[:, [7, 4321]].cumsum(0)
    tracemalloc.start()
    planes = likely_planes(values, np.repeat(np.arange(40), 100), list(range(5000)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert sorted(planes[0]) == [7, 4321]
    assert peak < values.nbytes / 2


def places_of(env, folder, more=""):
    fit(f"stage=subgoal_discovery {env} logger=csv eval_episodes=2 {more}".split(), folder)
    return [each for each in dsr.load(folder).subgoals() if each.kind == "place"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["case_envs:Levers-v0", "case_envs:Mine-v0", "MiniGrid-Empty-6x6-v0"])
def test_discovery_finds_no_passage_in_an_open_room(name, tmp_path):
    assert places_of(f"env=gym env.id={name}", tmp_path, "steps=20000") == []


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_world_that_is_no_map_has_no_passage(tmp_path):
    assert places_of("env=gym env.id=Blackjack-v1", tmp_path, "steps=6000") == []


def test_a_lasting_event_that_is_found_later_does_not_stop_places_from_paying():
    class Model:
        """Discovery found one lasting event, and a place that lies behind it. Id 2 was found later."""

        class events:
            discovered, is_lasting = 1, np.array([True, True])

        class places:
            phases = torch.tensor([1])

    had = np.array([[True, False, False], [True, False, True], [False, False, True]])
    place, first_visit = np.full((2, 3), NONE)
    _visit(Model, np.ones((3, 1), bool), had, place, first_visit)
    assert first_visit.tolist() == [1, 1, NONE]


@pytest.mark.parametrize(("name", "varies"), [("LavaCrossingS9N1", True), ("Empty-Random-6x6", False)])
def test_lava_that_moves_is_another_layout_and_a_start_that_moves_is_not(name, varies):
    assert backend_of(f"env=gym env.id=MiniGrid-{name}-v0").describe().layout_varies == varies
