"""A small world with two things to do, one of which ends the episode, and a way to die."""

from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

LEFT, RIGHT, TAKE, JUMP, WAIT = range(5)
BELL, PIT, START, GEM = 0, 2, 3, 6


class BellAndGem(gymnasium.Env):
    """A row of seven cells, with a bell at one end and a gem at the other. Taking the gem ends the episode.

    So does a jump at the pit. The thing that is `paid` gives the `prize`.
    """

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 5}
    action_space = spaces.Discrete(5)
    action_names: ClassVar = ["left", "right", "take", "jump", "wait"]
    observation_space = spaces.Dict({name: spaces.Box(0, 9, (1,)) for name in ("x", "bell", "gem")})

    def __init__(self, paid="gem", prize=0, pit=True, render_mode=None):
        self.paid, self.prize, self.pit, self.render_mode = paid, prize, pit, render_mode

    def observe(self, fell=False):
        observation = {name: np.float32([value]) for name, value in ({"x": self.x} | self.has).items()}
        return observation, {"fell": fell, "achievements": dict(self.has)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.has = START, {"bell": 0, "gem": 0}
        return self.observe()

    def step(self, action):
        before = self.has[self.paid]
        self.x = min(max(self.x + (action == RIGHT) - (action == LEFT), BELL), GEM)
        if action == TAKE and self.x in (BELL, GEM):
            self.has["bell" if self.x == BELL else "gem"] = 1
        fell = bool(self.pit and action == JUMP and self.x == PIT)
        observation, info = self.observe(fell)
        return (
            observation,
            self.prize * (self.has[self.paid] - before),
            fell or bool(self.has["gem"]),
            False,
            info,
        )

    def render(self):
        image = np.zeros((16, 7 * 16, 3), np.uint8)
        image[:, 16 * self.x : 16 * self.x + 16] = 255
        return image


gymnasium.register("BellAndGem-v0", "bell_and_gem:BellAndGem", max_episode_steps=40)
