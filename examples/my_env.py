"""An env of your own: a ring of cells with a prize on the far side."""

import gymnasium
from gymnasium import spaces


class Ring(gymnasium.Env):
    def __init__(self, size=40):
        self.size = size
        self.observation_space = spaces.Discrete(size)
        self.action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return self.place, {"place": self.place}

    def step(self, action):
        self.place = (self.place + int(action) - 1) % self.size
        won = self.place == self.size // 2
        return self.place, float(won), won, False, {"place": self.place}


gymnasium.register("Ring-v0", Ring, max_episode_steps=50)
