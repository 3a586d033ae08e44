"""The compiled Crafter against the stock game, and the achievements that batches carry."""

import io
from collections import Counter
from functools import cache

import gymnasium
import numpy as np
import pytest
import torch
from crafter import objects
from helpers import batches_of, tiny

import dsr
from dsr.envs import backend_for
from dsr.envs.crafter import world
from dsr.envs.crafter.tables import ACHIEVEMENTS, ACTIONS, AHEAD, DO, GROUNDS, ITEMS, SLEEP, TILE_IDS
from dsr.envs.crafter.twin import CrafterTwin
from dsr.envs.gym import survey
from dsr.envs.gym.env import GymEnv

VIEWS = ["symbols", "pixels"]


@pytest.fixture(autouse=True)
def short_survey(monkeypatch):
    """Each reset of the stock game is slow."""
    monkeypatch.setattr(survey, "STEPS", 20)
    monkeypatch.setattr(survey, "RESETS", 1)


@cache
def settings_of(view):
    return dsr.configure("stage=goal_transfer", "env=crafter", f"env.observation={view}").env


def backend_of(view, **changes):
    return backend_for(settings_of(view).model_copy(update=changes))


@cache
def spec_of(view):
    return backend_of(view, subprocesses="each").describe()  # That skips the probe for shared state.


def assert_same(ours, theirs):
    assert ours.keys() == theirs.keys()
    for key, value in theirs.items():
        np.testing.assert_array_equal(ours[key], value, err_msg=key, strict=True)


class Pair:
    """The twin and the stock env with one seed. Every step is compared, and every change is made to both."""

    def __init__(self, view, size=1, seed=0, **changes):
        backend, spec = backend_of(view, **changes), spec_of(view)
        self.twin, self.stock = backend.batched(spec, size, seed), GymEnv(backend, spec, size, seed)
        assert isinstance(self.twin, CrafterTwin)
        assert_same(self.twin.begin(), self.stock.begin())
        self.record, self.game = self.twin.games[0], self.stock.copies.envs.envs[0].unwrapped.game

    def step(self, *actions):
        results = self.twin.advance(np.array(actions))
        for ours, theirs in zip(results, self.stock.advance(np.array(actions)), strict=True):
            assert_same(ours, theirs)
        _, words, used, *_ = self.game._world.random.get_state()
        assert self.record["stream"]["used"] == used and (self.record["stream"]["words"] == words).all()
        assert (self.record["ground"] == self.game._world._mat_map).all()
        assert self.record["achievements"].tolist() == list(self.game._player.achievements.values())
        return results[0] | results[1]

    def give(self, **items):
        self.game._player.inventory.update(items)
        self.record["inventory"] = list(self.game._player.inventory.values())
        self.game._last_health = self.game._player.health  # A gift of health is no reward.

    def skip_to(self, step):
        self.game._step = self.record["steps"] = step

    def is_empty(self, place):
        ground, thing = self.game._world[place]
        return ground is not None and thing is None

    def pave(self, place, ground):
        if self.is_empty(place):
            self.game._world[place] = ground
            self.record["ground"][tuple(place)] = TILE_IDS[ground]

    def put(self, place, kind, age=0):
        if not self.is_empty(place):
            return
        self.pave(place, "path")
        hunted = [self.game._player] if kind in ("zombie", "skeleton") else []
        thing = getattr(objects, kind.title())(self.game._world, place, *hunted)
        self.game._world.add(thing)
        world.add(self.record, TILE_IDS[kind], *place)
        thing.grown = self.record["things"]["timer"][self.record["used_slots"] - 1] = age

    def near(self, right, down):
        return self.game._player.pos + np.array([right, down])


def stir(pair, rng):
    """Random play alone would seldom own a tool, or meet anything but grass."""
    ahead, chance = pair.near(*pair.game._player.facing), rng.random()
    if chance < 0.3:
        pair.pave(ahead, rng.choice(GROUNDS[1:]))
    elif chance < 0.35:
        pair.put(ahead, rng.choice(["cow", "zombie", "skeleton"]))
    elif chance < 0.38:
        pair.put(ahead, "plant", age=298)
    elif chance < 0.43:
        pair.pave(pair.near(1, 1), "table")
        pair.pave(pair.near(-1, 1), "furnace")
    elif chance < 0.53:
        pair.give(**{item: int(rng.choice([0, 1, 4, 9])) for item in ITEMS[1:]}, health=9)


@pytest.mark.parametrize("view", VIEWS)
def test_the_twin_gives_exactly_what_the_stock_game_gives(view):
    pair, rng, seen = Pair(view, seed=1), np.random.default_rng(0), Counter()
    for _ in range(1000):
        if pair.game._step == 0:
            pair.skip_to(int(rng.integers(300)))
        stir(pair, rng)
        player, land = pair.game._player, pair.game._world
        seen.update(night=land.daylight < 0.5, day=land.daylight > 0.5, sleep=player.sleeping)
        seen.update(thing.texture for thing in land.objects if player.distance(thing) <= 3)
        if player.sleeping and rng.random() < 0.3:
            pair.give(energy=9)
        reached = pair.step(DO if rng.random() < 0.3 else rng.integers(len(ACTIONS)))
        seen.update(np.array(ACHIEVEMENTS)[reached["achievements"][0]].tolist())
        seen.update(death=int(reached["terminated"][0]))
    sights = ["night", "day", "sleep", "death", "plant", "plant-ripe", "skeleton", "zombie", "cow"]
    assert not [name for name in (*ACHIEVEMENTS, *sights) if not seen[name]]


@pytest.mark.parametrize("view", VIEWS)
def test_arrows_fly_over_water_and_lava_and_break_tables_and_plants(view):
    pair, seen = Pair(view), Counter()
    for direction in AHEAD:
        pair.pave(pair.near(*2 * direction), "water")
        pair.pave(pair.near(*3 * direction), "lava")
        for side in AHEAD:
            pair.pave(pair.near(*4 * direction + side), "water")
        pair.put(pair.near(*4 * direction), "skeleton")
    pair.pave(pair.near(-1, 0), "table")
    pair.pave(pair.near(1, 0), "furnace")
    pair.put(pair.near(0, 1), "plant")
    for _ in range(40):
        pair.give(health=9)
        seen.update(hit=int(pair.step(0)["reward"][0] < 0))
        seen.update(thing.texture for thing in pair.game._world.objects)
    assert all(seen[name] for name in ("hit", "arrow-left", "arrow-right", "arrow-up", "arrow-down"))
    assert [pair.game._world[pair.near(right, 0)][0] for right in (-1, 1)] == ["path", "path"]
    assert not isinstance(pair.game._world[pair.near(0, 1)][1], objects.Plant)


def test_lava_kills_and_a_zombie_wakes_a_sleeper():
    pair = Pair("symbols")
    pair.give(energy=1)
    pair.step(SLEEP)
    pair.put(pair.near(1, 0), "zombie")
    assert min(pair.step(0)["reward"][0] for _ in range(3)) == pytest.approx(-0.7)
    assert not pair.game._player.sleeping
    pair.pave(pair.near(-1, 0), "lava")
    assert pair.step(ACTIONS.index("move_left"))["terminated"]


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(("direction", "can_make"), [("left", False), ("down", True)])
def test_the_edge_of_the_map_is_the_stock_game_s(view, direction, can_make):
    pair, walk = Pair(view), ACTIONS.index(f"move_{direction}")
    for _ in range(45):
        pair.give(health=9, wood=9, stone=9, iron_sword=1)
        pair.pave(pair.near(*AHEAD[walk - 1]), "path")
        pair.step(walk if pair.is_empty(pair.near(*AHEAD[walk - 1])) else DO)
    assert {0, 63} & set(pair.game._player.pos)
    pair.step(DO)
    pair.step(ACTIONS.index("place_stone"))
    pair.pave(pair.near(1, -1), "table")
    pair.step(ACTIONS.index("make_wood_sword"))
    assert pair.game._player.inventory["wood_sword"] == can_make


@pytest.mark.parametrize("changes", [{"max_steps": 7}, {"kwargs": {"length": 7, "reward": False}}])
def test_a_batch_keeps_time_limits_and_restarts_only_the_chosen_games(changes):
    pair, which = Pair("pixels", size=2, **changes), np.array([False, True])
    pair.step(DO, DO)
    assert_same(pair.twin.restart(which), pair.stock.restart(which))
    cuts = [pair.step(DO, DO)["truncated"] for _ in range(8)]
    assert np.argwhere(cuts).tolist() == [[5, 0], [6, 1]]


@pytest.mark.parametrize("view", VIEWS)
def test_a_restored_twin_goes_on_mid_episode(view):
    first, second = (backend_of(view).batched(spec_of(view), 3, seed) for seed in (0, 9))
    actions = np.random.default_rng(0).integers(len(ACTIONS), size=(400, 3))
    first.begin()
    for action in actions[:155]:
        *_, current = first.advance(action)
    assert first.games["steps"].max() == 155  # It is night, so the frame cannot be drawn again.
    torch.save(first.save(), file := io.BytesIO())
    assert file.tell() < 50_000
    second.restore(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    assert_same(second.reset().select(*current).numpy(), current)
    for action in actions[155:]:
        for ours, theirs in zip(second.advance(action), first.advance(action), strict=True):
            assert_same(ours, theirs)
    assert first.games["steps"].max() < len(actions)


@pytest.mark.parametrize(
    "changes",
    [
        {"kwargs": {"area": (32, 32)}},
        {"layout_seed": 1},
        {"keys": ["view"]},
        {"categorical": ["view"]},
        {"position_key": "health"},
        {"success": "reward"},
        {"subprocesses": True},
    ],
)
def test_other_settings_train_on_the_stock_game(changes, monkeypatch):
    for name in ("GymEnv", "GymEnvInWorkers"):
        monkeypatch.setattr(f"dsr.envs.gym.backend.{name}", lambda *_, **__: "stock")
    assert backend_of("symbols", **changes).batched(spec_of("symbols"), 1, seed=0) == "stock"


def test_a_task_is_the_only_reward_and_ends_the_episode_as_a_success():
    pair, keys = Pair("symbols", kwargs={"task": "collect_stone"}), ("reward", "terminated", "success")
    pair.give(wood_pickaxe=1)
    for ground, is_won in (("tree", False), ("stone", True)):
        pair.pave(pair.near(0, 1), ground)
        reached = pair.step(DO)
        assert [reached[key][0] for key in keys] == [is_won] * 3
    assert np.array(ACHIEVEMENTS)[reached["achievements"][0]].tolist() == ["collect_stone", "collect_wood"]
    assert not pair.step(0)["achievements"].any()


def test_a_wrong_task_is_answered_with_the_right_ones():
    with pytest.raises(dsr.DsrError, match=r"no task 'win'.*collect_coal.*wake_up"):
        backend_of("symbols", kwargs={"task": "win"}).stock()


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
