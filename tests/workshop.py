"""A small crafting game, seen as named amounts, as a board, or as a picture."""

from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

LEFT, RIGHT, CHOP, BUILD, WAIT = range(5)
TREE, BENCH = 0, 5


class Workshop(gymnasium.Env):
    """A row of six cells, with a tree at one end and a bench at the other. A chair takes `price` wood.

    Hunger grows every 7 steps, a bird comes and goes, and the first step settles an entry. None is a deed.
    """

    action_space = spaces.Discrete(5)
    action_names: ClassVar = ["left", "right", "chop", "build", "wait"]

    def __init__(self, price=1, pixels=False, ends_blank=False):
        self.price, self.pixels, self.ends_blank = price, pixels, ends_blank
        names = ("x", "wood", "chairs", "hunger", "bird", "settled")
        amounts = spaces.Dict({name: spaces.Box(0, 9, (1,)) for name in names})
        self.observation_space = spaces.Box(0, 255, (16, 32, 3), np.uint8) if pixels else amounts

    def observe(self):
        values = {"x": self.x, "wood": self.wood, "chairs": self.chairs, "hunger": self.time // 7}
        values |= {"bird": 3 * self.bird, "settled": 3 * (self.time > 0)}
        if not self.pixels:
            return {name: np.float32([value]) for name, value in values.items()}
        image = np.zeros((16, 32, 3), np.uint8)
        image[:4, 4 * self.x : 4 * self.x + 4] = 255
        for column, name in enumerate(list(values)[1:]):
            digit = np.unpackbits(np.uint8([37 * values[name] % 256]))  # Each value lights other pixels.
            image[10:14, 6 * column : 6 * column + 2] = 255 * digit.reshape(4, 2, 1)
        return image

    def info(self):
        return {"made": {"wood": self.chopped, "chair": self.chairs}, "is_success": self.chairs > 0}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.wood, self.chopped, self.chairs, self.time, self.bird = 2, 0, 0, 0, 0, False
        return self.observe(), self.info()

    def step(self, action):
        self.time += 1
        self.x = min(max(self.x + (action == RIGHT) - (action == LEFT), TREE), BENCH)
        self.bird ^= self.np_random.random() < 0.03
        if action == CHOP and self.x == TREE and self.wood < 6 and self.np_random.random() < 0.7:
            self.wood, self.chopped = self.wood + 1, self.chopped + 1
        if action == BUILD and self.x == BENCH and self.wood >= self.price:
            self.wood, self.chairs = self.wood - self.price, self.chairs + 1
        observation, is_over = self.observe(), self.ends_blank and action == WAIT and self.time > 30
        if is_over:
            observation = {name: 0 * value for name, value in observation.items()}
        return observation, 0.0, bool(is_over), False, self.info()


def craftsman(world, rng, slips):
    """A good policy, which takes a random action on a share `slips` of its steps."""
    if rng.random() < slips:
        return int(rng.integers(5))
    if world.wood < world.price:
        return CHOP if world.x == TREE else LEFT
    return BUILD if world.x == BENCH else RIGHT


gymnasium.register("Workshop-v0", "workshop:Workshop", max_episode_steps=60)
