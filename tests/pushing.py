"""A small goal env that needs no MuJoCo: a disc pushes a puck over a table."""

import gymnasium
import numpy as np
from gymnasium import spaces

TOUCH, SPEED, TOLERANCE, EDGE = 0.2, 0.1, 0.1, 1.0


class Pushing(gymnasium.Env):
    """It shows no relative position. Its `draught` rests and moves as an object does, but all by itself."""

    metadata = {"render_modes": ["rgb_array"]}
    entry_names = {"observation": ["disc_x", "disc_y", "draught", "puck_x", "puck_y"]}

    def __init__(self, scale=1.0, render_mode=None):
        self.scale, self.render_mode = scale, render_mode
        self.action_space = spaces.Box(-1, 1, (2,), np.float32)
        sizes = {"observation": 5, "achieved_goal": 2, "desired_goal": 2}
        self.observation_space = spaces.Dict(
            {name: spaces.Box(-np.inf, np.inf, (size,), np.float64) for name, size in sizes.items()}
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.puck = self.np_random.uniform(-0.3, 0.3, 2)
        self.disc = self.puck + self._direction() * self.np_random.uniform(0.3, 0.6)
        self.goal = self.puck + self._direction() * self.np_random.uniform(0.25, 0.45)
        self.draught, self.gust = 0.0, 0
        return self._observation(), {}

    def _direction(self):
        angle = self.np_random.uniform(0, 2 * np.pi)
        return np.array([np.cos(angle), np.sin(angle)])

    def step(self, action):
        self.disc = np.clip(self.disc + SPEED * np.clip(action, -1, 1), -EDGE, EDGE)
        gap = self.puck - self.disc
        if 0 < (distance := np.linalg.norm(gap)) < TOUCH:
            self.puck = self.disc + gap * TOUCH / distance
        self.gust = 4 if self.np_random.random() < 0.02 else max(0, self.gust - 1)
        self.draught += bool(self.gust) * self.np_random.uniform(0, SPEED)
        observation = self._observation()
        reward = float(self.compute_reward(observation["achieved_goal"], observation["desired_goal"], {}))
        return observation, reward, False, False, {"is_success": reward == 0}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return (np.linalg.norm(achieved_goal - desired_goal, axis=-1) < TOLERANCE * self.scale) - 1.0

    def _observation(self):
        parts = {
            "observation": np.r_[self.disc, self.draught, self.puck],
            "achieved_goal": self.puck,
            "desired_goal": self.goal,
        }
        return {name: self.scale * values for name, values in parts.items()}

    def render(self):
        cells = np.moveaxis(np.mgrid[-EDGE:EDGE:48j, -EDGE:EDGE:48j], 0, -1)
        discs = [
            np.linalg.norm(cells - each, axis=-1) < TOUCH / 2 for each in (self.puck, self.goal, self.disc)
        ]
        return 255 * np.stack(discs, -1).astype(np.uint8)


class PlainPushing(gymnasium.ObservationWrapper):
    """The same world as one array, with no goal."""

    entry_names = Pushing.entry_names["observation"]

    def __init__(self, render_mode=None):
        super().__init__(Pushing(render_mode=render_mode))
        self.observation_space = self.env.observation_space["observation"]

    def observation(self, observation):
        return observation["observation"]


class EndingPushing(Pushing):
    """Any touch of the puck is a success, and ends the episode. The table's edge ends it in failure."""

    def step(self, action):
        before = self.puck
        observation, reward, *_ = super().step(action)
        is_success = self.puck is not before
        is_over = is_success or np.abs(self.disc).max() == EDGE
        return observation, reward, is_over, False, {"is_success": is_success}


gymnasium.register("EndingPushing-v0", EndingPushing, max_episode_steps=40)
gymnasium.register("Pushing-v0", Pushing, max_episode_steps=40)
gymnasium.register("PlainPushing-v0", lambda **kwargs: PlainPushing(**kwargs), max_episode_steps=40)
