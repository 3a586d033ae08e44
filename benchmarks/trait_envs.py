"""Small tasks on which a bonus can do harm. Name one as env.id=benchmarks.trait_envs:NAME-v0."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TransformReward

Step = tuple[np.ndarray, float, bool, bool, dict[str, Any]]


class TwoPrizes(gymnasium.Env):
    """The first action chooses between two roads, each with a length and a prize at its end."""

    observation_space = spaces.Box(0, 1, (3,))
    action_space = spaces.Discrete(2)

    def __init__(self, lengths: tuple[int, int], prizes: tuple[float, float]) -> None:
        self.lengths, self.prizes = lengths, prizes

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.road, self.distance = 0, 0
        return np.zeros(3, np.float32), {}

    def step(self, action: int) -> Step:
        if not self.distance:
            self.road = int(action)
        self.distance += 1
        has_arrived = self.distance == self.lengths[self.road]
        view = np.float32([self.road == 0, self.road == 1, self.distance / max(self.lengths)])
        return view, self.prizes[self.road] * has_arrived, has_arrived, False, {}


class Playground(gymnasium.Env):
    """A row of cells. Four steps to the left lies a prize of 1, and far to the right one of 0.3.

    On the way to the right, action 2 pulls a lever in every third cell. The levers do nothing for the task.
    """

    LEFT, RIGHT, LEVERS = -4, 10, (3, 6, 9)
    observation_space = spaces.Box(-1, 1, (4,))
    action_space = spaces.Discrete(3)

    def _view(self) -> np.ndarray:
        return np.float32([self.cell / self.RIGHT, *(lever in self.pulled for lever in self.LEVERS)])

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.cell, self.pulled = 0, set()
        return self._view(), {}

    def step(self, action: int) -> Step:
        self.cell += (-1, 1, 0)[action]
        if action == 2:
            self.pulled.add(self.cell)
        prize = {self.LEFT: 1.0, self.RIGHT: 0.3}.get(self.cell, 0.0)
        return self._view(), prize, prize > 0, False, {}


class Hover(gymnasium.Env):
    """Push a puck onto a spot and keep it there. A step costs the distance, and success ends nothing."""

    SPOT = 0.4
    observation_space = spaces.Box(-1, 1, (2,))

    def __init__(self, continuous: bool = False) -> None:
        self.continuous = continuous
        self.action_space = spaces.Box(-1, 1, (1,)) if continuous else spaces.Discrete(3)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.place, self.speed = self.np_random.uniform(-0.7, -0.3), 0.0
        return np.float32([self.place, self.speed]), {}

    def step(self, action: Any) -> Step:
        force = float(action[0]) if self.continuous else action - 1
        self.speed = 0.85 * self.speed + 0.15 * force
        self.place = float(np.clip(self.place + 0.12 * self.speed, -1, 1))
        distance = abs(self.place - self.SPOT)
        return np.float32([self.place, self.speed]), -distance, False, False, {"is_success": distance < 0.1}


def faint_pole(render_mode: str | None = None) -> gymnasium.Env:
    """CartPole at a hundredth of its reward, so that an episode's bonus can exceed its return."""
    env = gymnasium.make("CartPole-v1", max_episode_steps=200, render_mode=render_mode)
    return TransformReward(env, lambda reward: reward / 100)


gymnasium.register("FarPrize-v0", TwoPrizes, kwargs={"lengths": (3, 16), "prizes": (0.3, 1)})
gymnasium.register("NearPrize-v0", TwoPrizes, kwargs={"lengths": (3, 40), "prizes": (0.1, 0.03)})
gymnasium.register("Playground-v0", Playground, max_episode_steps=40)
gymnasium.register("Hover-v0", Hover, max_episode_steps=50)
gymnasium.register("HoverContinuous-v0", Hover, max_episode_steps=50, kwargs={"continuous": True})
gymnasium.register("FaintPole-v0", faint_pole)
