"""Small envs, each with one trait that users' envs have."""

import os
import random
from pathlib import Path
from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import NormalizeObservation


class Hint(gymnasium.Env):
    """One step, whose right action the observation tells. `form` picks how. Chance scores 0.5."""

    SPACES: ClassVar = {
        "plain": spaces.Box(-1, 1, (1,)),
        "loose": spaces.Box(-1e4, 1e4, (1,)),
        "overflowing": spaces.Box(0, 1, (1,)),
        "tiles": spaces.Box(0, 255, (5, 5), np.uint8),
        "glyphs": spaces.Box(0, 6000, (4, 4), np.int16),
        "words": spaces.Dict(light=spaces.Discrete(2), order=spaces.Text(20)),
    }
    action_space = spaces.Discrete(2)

    def __init__(self, form="plain"):
        self.form, self.observation_space = form, self.SPACES[form]

    def observe(self):
        if self.form == "words":
            return {"light": 0, "order": f"go {('left', 'right')[self.answer]} now"}
        if self.form in ("tiles", "glyphs"):
            board = np.full(self.observation_space.shape, 2359 * (self.form == "glyphs"))
            board[1, 1] += 1 + self.answer
            return board.astype(self.observation_space.dtype)
        return np.float32([500 + self.answer if self.form == "overflowing" else self.answer])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.answer = int(self.np_random.integers(2))
        return self.observe(), {}

    def step(self, action):
        return self.observe(), float(action == self.answer), True, False, {}


class Stroll(gymnasium.Env):
    """It pays 1 at each step, and ends itself after `length`. `trait` adds one oddity."""

    observation_space, action_space = spaces.Box(0, 1, (2,)), spaces.Discrete(4)
    shared_clock: ClassVar = [0]

    def __init__(self, length=10, trait="", folder=None):
        self.length, self.trait, self.folder = length, trait, folder
        self.clock = self.shared_clock if trait == "shared" else [0]

    def observe(self):
        is_broken = self.trait == "broken" and self.clock[0] == 3
        return np.float32([self.clock[0] / self.length, np.nan if is_broken else 0])

    def info(self):
        time = self.clock[0]
        if self.trait in ("is_success", "success"):
            return {self.trait: time == 3}
        return {"arrived": True} if self.trait == "late" and time == self.length else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.clock[0] = 0
        if self.folder:
            with Path(self.folder, str(os.getpid())).open("a") as file:
                print(np.random.random(), random.random(), file=file)
        return self.observe() if self.trait == "old_reset" else (self.observe(), self.info())

    def step(self, action):
        self.clock[0] += 1
        has_ended = self.clock[0] >= self.length
        if self.trait == "old_step":
            return self.observe(), 1.0, has_ended, {}
        if self.trait == "arrays":
            return self.observe(), np.ones(1), np.array([has_ended]), np.zeros(1, bool), {}
        return self.observe(), 1.0, has_ended, False, self.info()


class Turnstile(Stroll):
    """Only two actions are allowed, and others at each step. `way` says how the mask is given."""

    def __init__(self, way="info", parts=1):
        super().__init__()
        self.way, self.parts = way, parts
        self.action_space = spaces.Discrete(4) if parts == 1 else spaces.MultiDiscrete([4] * parts)
        if way == "method":
            self.action_masks = self.mask

    def mask(self):
        return np.tile(np.roll([1, 1, 0, 0], self.clock[0]), self.parts).astype(np.int8)

    def info(self):
        return {"action_mask": self.mask()} if self.way == "info" else {}

    def step(self, action):
        assert self.mask()[action].all(), "A forbidden action was taken."
        return super().step(action)


class Counter(Stroll):
    """Its observation is one number, which it gives as a scalar."""

    observation_space = spaces.Box(0, 1, (1,))

    def observe(self):
        return self.clock[0] / self.length


for kind in (Hint, Stroll, Turnstile, Counter):
    gymnasium.register(f"{kind.__name__}-v0", kind)
gymnasium.register("NormalisedHint-v0", lambda: NormalizeObservation(Hint("overflowing")))
