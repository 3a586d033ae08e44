"""Small Gymnasium envs with known answers."""

import gymnasium
import numpy as np
from gymnasium import spaces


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
        return self.observe(), self.prize * done, done, False, {"x": self.x}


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
        return np.ones(1, np.float32), float(self.wins), self.wins, self.time == 30, {}


gymnasium.register("Corridor-v0", Corridor, max_episode_steps=30)
gymnasium.register("Constant-v0", Constant)
gymnasium.register("Lottery-v0", Lottery)
