"""The compiled gridworld against stock MiniGrid."""

import numpy as np
import pytest
from minigrid.envs import FourRoomsEnv, MultiRoomEnv
from scipy import ndimage, stats
from torchrl.envs.utils import check_env_specs

import dsr
from dsr.envs import backend_for
from dsr.envs.grid import layouts
from dsr.envs.grid.stock import tiles_of
from dsr.envs.grid.tiles import DOOR, GOAL, GOAL_X, GOAL_Y, HEADING, WALL, X, Y
from dsr.envs.grid.worlds import Grids


def settings(words):
    return dsr.configure("stage=goal_transfer", *words.split()).env


@pytest.mark.parametrize("view", [3, 5, 7])
@pytest.mark.parametrize(
    "world",
    [
        "env.rooms=2 env.room_size=4",
        "env.rooms=4 env.room_size=7 env.grid_size=17",
        "env=four_rooms env.grid_size=7",
        "env=maze env.grid_size=7",
    ],
)
def test_the_same_layout_and_actions_give_exactly_what_minigrid_gives(world, view):
    backend = backend_for(settings(f"{world} env.view_size={view} env.max_steps=90"))
    spec, rng = backend.describe(), np.random.default_rng(view)
    env, stock, endings = backend.batched(spec, 1, seed=0), backend.stock(), set()
    for seed in range(14):
        stock.reset(seed=seed)
        env.worlds.tiles[0] = tiles_of(stock)
        env.worlds.agents[0] = [*stock.agent_pos, stock.agent_dir, 0, *stock.goal_pos]
        done = False
        while not done:
            action = rng.choice(7, p=[0.13, 0.13, 0.48, 0.02, 0.02, 0.2, 0.02])
            reached, outcome, _ = env.advance(np.array([action]))
            observation, reward, terminated, truncated, info = stock.step(action)
            expected = backend.read(spec, stock, observation, info)
            for key in ("grid", "vector", "position", "goal", "landmark"):
                np.testing.assert_array_equal(reached[key][0], expected[key], key)
            assert outcome["reward"][0] == np.float32(reward)
            assert (outcome["terminated"][0], outcome["truncated"][0]) == (terminated, truncated)
            done = terminated or truncated
        endings.add(terminated)
    assert "room_size=4" not in world or endings == {True, False}


def _traits(tiles, agent):
    walls, doors = np.argwhere(tiles == WALL), np.argwhere(tiles >= DOOR)
    return [
        len(walls),
        *walls.min(0),
        *walls.max(0),
        *(doors.sum(0) if len(doors) else walls.sum(0)),
        tiles[tiles >= DOOR].sum(),
        *agent,
        abs(agent[0] - agent[3]) + abs(agent[1] - agent[4]),
    ]


def _least_p_value(words, stock, count=1200):
    grids, theirs = Grids(settings(words), 4 * count, seed=0), []
    ours = [
        _traits(t, a[[X, Y, HEADING, GOAL_X, GOAL_Y]]) for t, a in zip(grids.tiles, grids.agents, strict=True)
    ]
    for seed in range(count):
        stock.reset(seed=seed)
        tiles = tiles_of(stock)
        theirs.append(_traits(tiles, [*stock.agent_pos, stock.agent_dir, *np.argwhere(tiles == GOAL)[0]]))
    return stats.ks_2samp(np.array(ours), np.array(theirs), method="asymp").pvalue.min()


def test_multiroom_layouts_match_minigrids_in_distribution():
    words = "env.rooms=3 env.grid_size=15 env.room_size="
    assert _least_p_value(words + "8", MultiRoomEnv(3, 3, 8, width=15, height=15)) > 1e-3
    assert _least_p_value(words + "7", MultiRoomEnv(3, 3, 8, width=15, height=15), count=400) < 1e-3


def test_four_rooms_layouts_match_minigrids_in_distribution():
    assert _least_p_value("env=four_rooms env.grid_size=19", FourRoomsEnv(), count=600) > 1e-3


def test_a_maze_is_a_tree():
    for tiles in Grids(settings("env=maze"), 20, seed=0).tiles:
        free = tiles != WALL
        edges = (free[1:] & free[:-1]).sum() + (free[:, 1:] & free[:, :-1]).sum()
        assert ndimage.label(free)[1] == 1 and edges == free.sum() - 1


def test_a_loop_maze_is_connected_and_has_loops():
    def shape(tiles):
        free = tiles != WALL
        ways = ndimage.convolve(free.astype(int), [[0, 1, 0], [1, 0, 1], [0, 1, 0]], mode="constant")
        assert ndimage.label(free)[1] == 1
        return free.sum(), (ways[free] > 2).sum(), ndimage.label(~free)[1] - 1

    assert shape(Grids(settings("env=loop_maze env.layout_seed=0"), 1, seed=0).tiles[0]) == (101, 13, 4)
    assert np.mean([shape(tiles)[2] for tiles in Grids(settings("env=loop_maze"), 20, seed=0).tiles]) > 3


@pytest.mark.parametrize("layout", [3, "null"])
def test_scoring_sees_what_a_stock_env_shows(layout):
    backend = backend_for(settings(f"env.rooms=2 env.room_size=4 env.layout_seed={layout}"))
    rng, doors = np.random.default_rng(0), set()
    for seed in range(8):
        (env, _, _), stock = backend.started(seed), backend.stock()
        stock.reset(seed=seed)
        for action in rng.choice([0, 2, 5], 40):
            view = env.step(action)[0]["image"]
            np.testing.assert_array_equal(view, stock.step(action)[0]["image"])
            doors.update(view[view[..., 0] == 4, 2])
    assert doors == {0, 1}


def test_the_layout_seed_alone_fixes_the_level():
    fixed = settings("env.layout_seed=3 env.random_start=true")
    one, other = Grids(fixed, 8, seed=0), Grids(fixed, 8, seed=1)
    assert (one.tiles == other.tiles[0]).all() and (one.agents != other.agents).any()
    assert (one.tiles != Grids(settings("env.layout_seed=4"), 8, seed=0).tiles).any()


def test_rooms_that_cannot_fit_give_up():
    assert not layouts.chain_rooms(np.zeros(1, np.uint64), np.zeros((9, 6), np.int64), 8, 4, 1000)


def test_it_is_a_torchrl_env():
    backend = backend_for(settings("env.rooms=2 env.room_size=4 env.max_steps=5"))
    env = backend.batched(backend.describe(), 3, seed=0)
    check_env_specs(env)
    rollout = env.rollout(12, break_when_any_done=False)
    assert rollout["next", "truncated"][0, :, 0].nonzero().flatten().tolist() == [4, 9]
