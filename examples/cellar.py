"""The tutorial's env: pick up the key in a corner, go through the door, and reach the treasure."""

from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

WIDTH, HEIGHT, WALL_X = 15, 9, 9
START, KEY, DOOR, TREASURE = (6, 1), (0, 8), (WALL_X, 4), (14, 0)
MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1)]
PICK_UP = len(MOVES)


class Cellar(gymnasium.Env):
    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 8}
    action_space = spaces.Discrete(len(MOVES) + 1)
    action_names = ("left", "right", "up", "down", "pick up")
    observation_space = spaces.Dict(
        position=spaces.Box(0, np.float32([WIDTH - 1, HEIGHT - 1])),
        has_key=spaces.Discrete(2),
    )

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.has_key = START, False
        return self.observe(), {}

    def step(self, action):
        if action == PICK_UP:
            self.has_key |= self.is_beside(KEY)
        else:
            target = tuple(np.add(self.position, MOVES[action]).tolist())
            self.position = target if self.is_free(*target) else self.position
        won = self.position == TREASURE
        return self.observe(), float(won), won, False, {"is_success": won}

    def observe(self):
        return {"position": np.float32(self.position), "has_key": int(self.has_key)}

    def is_beside(self, cell):
        return bool(np.abs(np.subtract(self.position, cell)).max() <= 1)

    def is_free(self, x, y):
        is_inside = 0 <= x < WIDTH and 0 <= y < HEIGHT
        return is_inside and (x != WALL_X or (self.has_key and (x, y) == DOOR))

    def render(self):
        cells = np.full((WIDTH, HEIGHT, 3), 235, np.uint8)
        cells[WALL_X] = 90
        cells[DOOR] = 235 if self.has_key else (150, 90, 40)
        cells[KEY] = 235 if self.has_key else (240, 190, 0)
        cells[TREASURE] = 0, 170, 80
        cells[self.position] = 30, 90, 220
        return cells.swapaxes(0, 1).repeat(24, 0).repeat(24, 1)


gymnasium.register("Cellar-v0", Cellar, max_episode_steps=150)
