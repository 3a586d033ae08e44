"""Small Gymnasium envs with known answers."""

from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TimeAwareObservation, TransformReward
from minigrid import wrappers


class Corridor(gymnasium.Env):
    """Left or right from cell 0; only the far end pays. `view` picks the kind of observation."""

    def __init__(self, length=12, view="vector", prize=1.0, first_action=0, slip=0):
        self.length, self.view, self.prize, self.slip = length, view, prize, slip
        self.action_space = spaces.Discrete(2 + slip, start=first_action)
        views = {
            "vector": spaces.Box(0, length, (1,)),
            "discrete": spaces.Discrete(length + 1),
            "image": spaces.Box(0, 255, (8, length + 1, 3), np.uint8),
        }
        self.observation_space = spaces.Dict(views) if view == "dict" else views[view]

    def observe(self):
        image = np.zeros((8, self.length + 1, 3), np.uint8)
        image[:, self.x] = 255
        views = {"vector": np.array([self.x], np.float32), "discrete": self.x, "image": image}
        return views if self.view == "dict" else views[self.view]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = 0
        return self.observe(), {"x": self.x}

    def step(self, action):
        assert self.action_space.contains(action)
        self.x = max(0, self.x + (1 if action - self.action_space.start == 1 else -1))
        done = self.x == self.length
        return self.observe(), self.prize * done, done, False, {"x": self.x, "is_success": done}


class Constant(gymnasium.Env):
    """Pays 1 at every step and never ends. From step `poisoned_at` of its life it pays NaN."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def __init__(self, poisoned_at=None, ends_after=None):
        self.poisoned_at, self.ends_after, self.age = poisoned_at, ends_after, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return np.ones(1, np.float32), {}

    def step(self, action):
        self.age, self.time = self.age + 1, self.time + 1
        reward = np.nan if self.poisoned_at and self.age >= self.poisoned_at else 1.0
        return np.ones(1, np.float32), reward, self.time == self.ends_after, False, {}


class Lottery(Constant):
    """Even seeds win at once; odd seeds lose slowly."""

    def reset(self, *, seed=None, options=None):
        self.wins = (seed or 0) % 2 == 0
        return super().reset(seed=seed)

    def step(self, action):
        self.time += 1
        return np.ones(1, np.float32), float(self.wins), self.wins, self.time == 30, {"success": self.wins}


class Fork(gymnasium.Env):
    """From cell 2, one step to cell 0 or 1. Nothing pays."""

    observation_space, action_space = spaces.Discrete(3), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 2, {}

    def step(self, action):
        return int(action), 0.0, True, False, {}


class Gamble(gymnasium.Env):
    """One step: a tenth of the prize, or all of it three times in ten. `frame` is what it renders."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 5}
    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(2)

    def __init__(self, prize=10, frame="bytes", render_mode=None):
        self.prize, self.frame, self.render_mode = prize, frame, render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 1, self.prize * ((self.np_random.random() < 0.3) if action else 0.1), True, False, {}

    def render(self):
        grey = np.full((10, 10, 3), 128)
        return {"bytes": grey.astype(np.uint8), "floats": grey / 255, "integers": grey}[self.frame]


class Scripted(Constant):
    """Pays `rewards` in turn and terminates, with `last_info`. It raises at step `fails_at` of its life."""

    def __init__(self, rewards=(1,), last_info=None, fails_at=None, token=None):
        super().__init__()
        self.rewards, self.last_info, self.fails_at, self.token = rewards, last_info or {}, fails_at, token

    def step(self, action):
        self.age, self.time = self.age + 1, self.time + 1
        if self.age == self.fails_at:
            raise RuntimeError("The simulator has crashed.")
        ended = self.time == len(self.rewards)
        return (
            np.ones(1, np.float32),
            self.rewards[self.time - 1],
            ended,
            False,
            self.last_info if ended else {},
        )


class Showing(Constant):
    """Shows random samples of one space."""

    def __init__(self, low, high, shape, dtype):
        super().__init__(ends_after=5)
        self.observation_space = spaces.Box(low, high, tuple(shape), dtype, seed=0)

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), super().reset(seed=seed)[1]

    def step(self, action):
        return self.observation_space.sample(), *super().step(action)[1:]


class Vault(gymnasium.Env):
    """A row of 7 cells. Action 2 flips a lever, but only in cell 1. Walking onto cell 6 takes a key for good.

    Action 3 waits. The view has the cell, the lever, the key, and two entries of noise.
    """

    action_space, observation_space = spaces.Discrete(4), spaces.Box(0, 1, (5,))

    def observe(self):
        return np.array(
            [self.x / 6, self.lever, self.key, *self.np_random.uniform(0.45, 0.55, 2)], np.float32
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.lever, self.key = 2, False, False
        return self.observe(), {}

    def step(self, action):
        self.x = min(max(self.x + (-1, 1, 0, 0)[action], 0), 6)
        self.lever ^= bool(action == 2 and self.x == 1)
        self.key |= self.x == 6
        return self.observe(), 0.0, False, False, {}


class Yard(gymnasium.Env):
    """A point in a 10x10 yard, a key in its far half, and a goal in a corner. `actions` picks their space.

    With `moving_wall`, each episode has a wall at another x. With `by_rows`, position is row and column.
    """

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 5}
    observation_space = spaces.Box(0, np.array([10, 10, 1], np.float32))
    ACTIONS: ClassVar = {
        "box": spaces.Box(np.float32([2, -30]), np.float32([4, 10])),
        "choices": spaces.MultiDiscrete([3, 3], start=[-1, -1]),
        "tuple": spaces.Tuple([spaces.Discrete(2)] * 2),
    }

    def __init__(self, actions="box", moving_wall=False, by_rows=False, cost=0.0, render_mode=None):
        self.action_space, self.render_mode = self.ACTIONS[actions], render_mode
        self.moving_wall, self.by_rows, self.cost = moving_wall, by_rows, cost

    def observe(self):
        return np.array([*self.place, self.key], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.wall = self.np_random.uniform(3, 9) if self.moving_wall else 10
        self.place, self.key = self.np_random.uniform(1, 2, 2), False
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        move = (action - [3, -10]) / [1, 20] if isinstance(self.action_space, spaces.Box) else action
        self.place = np.clip(self.place + move, 0, [self.wall, 10])
        self.key |= bool(self.place[1] > 6)
        won = bool(self.place.min() > 9)
        return self.observe(), won - self.cost * np.square(move).sum(), won, False, {"is_success": won}

    def render(self):
        image = np.full((120, 120, 3), 255, np.uint8)
        image[:, int(10 + 10 * self.wall) :] = 0
        image[:8, :8] = 255 * self.key
        x, y = self.place
        column, row = (10 + 10 * y, 10 + 10 * x) if self.by_rows else (10 + 10 * x, 110 - 10 * y)
        image[round(row) - 2 : round(row) + 3, round(column) - 2 : round(column) + 3] = 255, 0, 0
        return image


class Arcade(gymnasium.Env):
    """A dim dot that actions move, and a bright block that jumps about. `deaf` moves the dot at random."""

    MOVES = np.array([[0, 1], [0, -1], [1, 0], [-1, 0]])

    def __init__(self, deaf=False, floor=0):
        self.deaf, self.floor = deaf, floor
        self.action_space = spaces.Discrete(4)
        self.observation_space = spaces.Box(0, 255, (24, 24, 1), np.uint8)

    def observe(self):
        image = np.full((24, 24, 1), self.floor, np.uint8)
        y, x = self.np_random.integers(22, size=2)
        image[y : y + 3, x : x + 3] = 200
        image[tuple(self.dot)] = self.floor + 40
        return image, {"position": self.dot}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.dot = self.np_random.integers(24, size=2)
        return self.observe()

    def step(self, action):
        self.dot = (self.dot + self.MOVES[self.np_random.integers(4) if self.deaf else action]).clip(0, 23)
        image, info = self.observe()
        return image, 0.0, False, False, info


def wrapped(wrapper, inner="MiniGrid-Empty-5x5-v0", **options):
    return getattr(wrappers, wrapper)(gymnasium.make(inner, **options))


def paying_lava(**options):
    """Lava ends the episode with a positive reward here."""
    return TransformReward(gymnasium.make("MiniGrid-LavaGapS5-v0", **options), lambda reward: reward + 0.01)


for kind in (Fork, Gamble, Scripted, Showing):
    gymnasium.register(f"{kind.__name__}-v0", kind)
gymnasium.register("Wrapped-v0", wrapped)
gymnasium.register("Lava-v0", paying_lava)
gymnasium.register("Corridor-v0", Corridor, max_episode_steps=30)
gymnasium.register("TimedCorridor-v0", lambda: TimeAwareObservation(gymnasium.make("Corridor-v0")))
gymnasium.register("Vault-v0", Vault, max_episode_steps=25)
gymnasium.register("Yard-v0", Yard, max_episode_steps=30)
gymnasium.register("Constant-v0", Constant)
gymnasium.register("Lottery-v0", Lottery)
gymnasium.register("Arcade-v0", Arcade, max_episode_steps=30)


class Cue(gymnasium.Env):
    """Only the first observation shows which action the fifth step will pay for."""

    action_space, observation_space = spaces.Discrete(2), spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.time = int(self.np_random.integers(2)), 0
        return np.float32([2 * self.cue - 1, 0]), {}

    def step(self, action):
        self.time += 1
        is_over = self.time == 5
        return np.float32([0, self.time == 4]), float(is_over and action == self.cue), is_over, False, {}


class Tiles(gymnasium.Env):
    """A view that is mostly of the tile `floor`, an inventory slot, and a goal that each episode draws."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict(
        view=spaces.Box(0, 3, (3, 5), np.int64), wood=spaces.Box(0, 9, (1,)), goal=spaces.Box(0, 1, (1,))
    )

    def __init__(self, floor=0, centred=True):
        self.floor, self.centred = floor, centred

    def observe(self):
        view = np.where(
            self.np_random.random((3, 5)) < 0.7, self.floor, self.np_random.integers(3, size=(3, 5))
        )
        view[1, 2 * self.centred] = 3
        return {"view": view, "wood": np.float32([self.np_random.random() < 0.1]), "goal": self.goal}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.goal = self.np_random.random(1, np.float32)
        return self.observe(), {}

    def step(self, action):
        return self.observe(), 0.0, False, False, {}


gymnasium.register("Cue-v0", "toys:Cue", max_episode_steps=5)
gymnasium.register("Tiles-v0", "toys:Tiles", max_episode_steps=20)
