"""The compiled key-and-door worlds against stock MiniGrid."""

from collections import Counter

import numpy as np
import pytest
from helpers import backend_of, differing, fit, interrupt_at, tiny

import dsr
from dsr.envs import backend_for
from dsr.envs.grid.dynamics import AHEAD, DROP, FORWARD, PICK_UP, TOGGLE
from dsr.envs.grid.env import GridEnv


def twin(words):
    backend = backend_for(dsr.configure("stage=goal_transfer", "env=gym", *f"env.id={words}".split()).env)
    spec = backend.describe()
    return backend, spec, backend.batched(spec, 1, seed=0)


def put_before_something(world, agent, rng):
    """Random play alone would seldom get a key to its door."""
    cells = [(x, y) for x in range(world.width) for y in range(world.height)]
    things = [cell for cell in cells if getattr(world.grid.get(*cell), "type", "wall") != "wall"]
    heading = int(rng.integers(4))
    x, y = things[rng.integers(len(things))] - AHEAD[heading]
    if world.grid.get(x, y) is None:
        world.agent_pos, world.agent_dir = (x, y), heading
        agent[:3] = x, y, heading


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("DoorKey-6x6-v0", "unlocked won"),
        ("DoorKey-8x8-v0 env.kwargs.agent_view_size=5 env.max_steps=15", "timed_out"),
        ("KeyCorridorS4R3-v0", "dropped won"),
        ("ObstructedMaze-1Dlhb-v0", "unboxed won"),
        ("ObstructedMaze-Full-v1", "unboxed"),
        ("Unlock-v0", "unlocked won"),
        ("UnlockPickup-v0", "unboxed won"),
        ("BlockedUnlockPickup-v0", "dropped won"),
        ("FourRooms-v0", "won"),
        ("LavaCrossingS9N2-v0", "died"),
        ("LavaGapS5-v0", "died won"),
        ("DistShift1-v0", "died"),
    ],
)
def test_a_twin_gives_exactly_what_minigrid_gives(task, expected):
    backend, spec, env = twin(f"MiniGrid-{task}")
    stock, rng, seen, done = backend.stock(), np.random.default_rng(0), Counter(), True
    world = stock.unwrapped
    for step in range(500):
        if done or step % 100 == 0:
            stock.reset(seed=step)
            env.worlds.lay_out(0, step)
        if rng.random() < 0.5:
            put_before_something(world, env.worlds.agents[0], rng)
        action = rng.choice([*range(7), FORWARD, PICK_UP, TOGGLE, TOGGLE])
        ahead, held = world.grid.get(*world.front_pos), world.carrying
        was_locked = getattr(ahead, "is_locked", False)
        observation, reward, terminated, truncated, info = stock.step(action)
        reached, outcome, _ = env.advance(np.array([action]))

        wanted = backend.read(spec, stock, observation, info)
        assert reached.keys() == wanted.keys()
        for key in ("grid", "vector", "position"):
            np.testing.assert_array_equal(reached[key][0], wanted[key], key)
        success = backend.success(None, reward, terminated, info)
        assert [value[0] for value in outcome.values()] == [
            np.float32(reward),
            terminated,
            truncated,
            success,
        ]
        done = terminated or truncated
        seen.update(won=success, died=terminated and not success, timed_out=truncated)
        seen.update(
            unlocked=was_locked and ahead.is_open, dropped=action == DROP and held is not world.carrying
        )
        seen.update(unboxed=action == TOGGLE and getattr(ahead, "type", None) == "box")
    assert all(seen[name] for name in expected.split()), seen


@pytest.mark.parametrize(
    ("words", "is_compiled"),
    [
        ("MiniGrid-MultiRoom-N6-v0", True),
        ("MiniGrid-Dynamic-Obstacles-5x5-v0", False),
        ("MiniGrid-DoorKey-5x5-v0 env.cell_size=2", False),
        ("toys:Lava-v0", False),
    ],
)
def test_any_other_id_or_wrapper_runs_on_the_stock_env(words, is_compiled):
    assert isinstance(twin(words)[2], GridEnv) == is_compiled


def test_a_twin_resumes_exactly(tmp_path):
    words = tiny("goal_transfer", "bonus=count", "env=gym env.id=MiniGrid-DoorKey-5x5-v0 env.max_steps=50")
    cut = fit(words, tmp_path, [interrupt_at(320)])
    assert len(set(cut.rollout.env.worlds.carried)) > 1
    assert not differing(fit(words, tmp_path, resume=True).state_dict(), fit(words).state_dict())


@pytest.mark.parametrize("name", ["DoorKey-5x5-v0", "ObstructedMaze-1Dlhb-v0", "MultiRoom-N2-S4-v0"])
def test_remembered_views_are_the_stock_ones(name):
    backend, rng = backend_of(f"env=gym env.id=MiniGrid-{name}"), np.random.default_rng(0)
    for seed in range(4):
        (remembering, *_), plain = backend.started(seed), backend.stock()
        plain.reset(seed=seed)
        assert "gen_obs" in vars(remembering.unwrapped)
        for action in rng.integers(6, size=250):
            np.testing.assert_equal(remembering.step(action)[:4], plain.step(action)[:4])
