"""Envs with known subgoals, and noisy views. Name one as env.id=benchmarks.probe_envs:NAME."""

from importlib import import_module
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

import dsr
from dsr.envs import backend_for
from dsr.envs.grid.stock import LayoutEnv

MOVES = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
FLICKERING_TILES = np.array([(1, 0, 0), (2, 5, 0), (4, 0, 0), (4, 2, 1), (8, 1, 0)], np.uint8)


class Noisy(gymnasium.ObservationWrapper):
    """`row` redraws the view's far row at random, `colours` all its colours, and `salt` one cell in fifty."""

    def __init__(self, env: gymnasium.Env, noise: str) -> None:
        super().__init__(env)
        self.noise = noise

    def observation(self, observation: dict[str, Any]) -> dict[str, Any]:
        view, rng = observation["image"].copy(), self.np_random
        cells = view.shape[:2]
        if self.noise == "colours":
            view[..., 1] = rng.integers(6, size=cells)
        else:
            hit = np.indices(cells)[1] == 0 if self.noise == "row" else rng.random(cells) < 0.02
            view[hit] = rng.choice(FLICKERING_TILES, hit.sum())
        return observation | {"image": view}


def noisy(inner: str, noise: str = "row", render_mode: str | None = None) -> gymnasium.Env:
    if inner != "N6S25":
        return Noisy(gymnasium.make(inner, render_mode=render_mode), noise)
    # Stock MiniGrid's rules on dsr's layouts, since its own take 0.1 s each.
    return Noisy(LayoutEnv(N6S25.draw, grid_size=25, max_steps=120, render_mode=render_mode), noise)


class Point(gymnasium.Env):
    """A point in a 10x10 square with thin walls, and a goal in the far corner."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 10}
    action_space = spaces.Discrete(4)
    observation_space = spaces.Box(0, 10, (2,))
    DOORWAYS: ClassVar = [(5, 2), (5, 7.5), (2.5, 5), (8, 5)]

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.place = self.np_random.uniform(0.5, 1.5, 2)
        return self.place.astype(np.float32), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        target = np.clip(self.place + 0.4 * MOVES[action] + self.np_random.normal(0, 0.05, 2), 0, 10)
        same_room = ((target < 5) == (self.place < 5)).all()
        if same_room or np.abs(target - self.DOORWAYS).max(1).min() < 0.6:
            self.place = target
        won = bool(np.linalg.norm(self.place - 9) < 0.7)
        return self.place.astype(np.float32), float(won), won, False, {"is_success": won}

    def render(self) -> np.ndarray:
        x, y = np.meshgrid(np.linspace(0, 10, 100), np.linspace(10, 0, 100))
        points = np.stack([x, y], -1)
        is_open = np.abs(points[..., None, :] - self.DOORWAYS).max(-1).min(-1) < 0.6
        image = np.full((100, 100, 3), 255, np.uint8)
        image[(np.abs(points - 5).min(-1) < 0.1) & ~is_open] = 0
        image[np.linalg.norm(points - 9, axis=-1) < 0.7] = 0, 200, 0
        image[np.linalg.norm(points - self.place, axis=-1) < 0.3] = 255, 0, 0
        return image


class KeyDoor(gymnasium.Env):
    """A point must walk onto the key at (1, 9), pass the door in the wall at x = 5, and reach (9, 9)."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(
        self, pixels: bool = False, continuous: bool = False, render_mode: str | None = None
    ) -> None:
        self.pixels, self.continuous, self.render_mode = pixels, continuous, render_mode
        self.action_space = spaces.Box(-1, 1, (2,)) if continuous else spaces.Discrete(4)
        numbers = spaces.Box(0, np.array([10, 10, 1], np.float32))
        self.observation_space = spaces.Box(0, 255, (50, 50, 3), np.uint8) if pixels else numbers

    def _observe(self) -> np.ndarray:
        return self.render()[::2, ::2] if self.pixels else np.array([*self.place, self.has_key], np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.place, self.has_key = 1 + self.np_random.uniform(-0.2, 0.2, 2), False
        return self._observe(), {"place": self.place}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        move = np.clip(action, -1, 1) if self.continuous else MOVES[action]
        target = np.clip(self.place + 0.6 * move + self.np_random.normal(0, 0.03, 2), 0, 10)
        crosses = (target[0] < 5) != (self.place[0] < 5)
        if not crosses or (self.has_key and 4 <= target[1] < 6):
            self.place = target
        self.has_key = self.has_key or bool(np.linalg.norm(self.place - [1, 9]) < 1)
        won = bool(np.linalg.norm(self.place - 9) < 1)
        return self._observe(), float(won), won, False, {"is_success": won, "place": self.place}

    def render(self) -> np.ndarray:
        image = np.full((100, 100, 3), 255, np.uint8)
        image[:, 49:51] = 0
        image[40:60, 49:51] = 200, 150, 0
        image[5:15, 85:95] = 0, 200, 0
        if not self.has_key:
            image[5:15, 5:15] = 255, 200, 0
        left, top = int(9.5 * self.place[0]), int(9.5 * (10 - self.place[1]))
        image[top : top + 5, left : left + 5] = 255, 0, 0
        return image


def far_goal(render_mode: str | None = None) -> gymnasium.Env:
    """PointMaze_Medium-v3, from one corner to the opposite one. The goal ends an episode."""
    name = "gymnasium_robotics:PointMaze_Medium-v3"
    cells = [list(row) for row in import_module("gymnasium_robotics.envs.maze.maps").MEDIUM_MAZE]
    cells[1][1], cells[6][6] = "r", "g"
    return gymnasium.make(name, maze_map=cells, continuing_task=False, render_mode=render_mode)


N6S25: Any = backend_for(dsr.configure("stage=goal_transfer").env)
gymnasium.register("Noisy-v0", noisy)
gymnasium.register("PointRooms-v0", Point, max_episode_steps=500)
gymnasium.register("FarGoal-v0", far_goal)
gymnasium.register("KeyDoor-v0", KeyDoor, max_episode_steps=150)


class DeepSea(gymnasium.Env):
    """A diver sinks one row in each step, and goes left or right (Osband et al. 2020, "Behaviour Suite").

    Going right costs a little, and only doing so at every step is paid. Which action means right differs from
    cell to cell, so random play succeeds once in 2 ** size episodes.
    """

    action_space = spaces.Discrete(2)

    def __init__(self, size: int = 20) -> None:
        self.size, self.observation_space = size, spaces.Box(0, 1, (size, size))
        self.rightward = np.random.default_rng(42).integers(2, size=(size, size))

    def _observe(self) -> np.ndarray:
        cells = np.zeros((self.size + 1, self.size), np.float32)
        cells[self.row, self.column] = 1
        return cells[:-1]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.row = self.column = 0
        return self._observe(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        goes_right = bool(action == self.rightward[self.row, self.column])
        has_won = goes_right and self.column == self.size - 1
        self.row, self.column = self.row + 1, int(np.clip(self.column + 2 * goes_right - 1, 0, self.size - 1))
        reward = has_won - 0.01 / self.size * goes_right
        return self._observe(), reward, self.row == self.size, False, {"is_success": has_won}


gymnasium.register("DeepSea-v0", DeepSea)


class Switchboard(gymnasium.Env):
    """Each action lights its own lamp, so it has as many subgoals as lamps."""

    def __init__(self, lamps: int = 200) -> None:
        self.observation_space, self.action_space = spaces.MultiBinary(lamps), spaces.Discrete(lamps)
        self.lit = np.zeros(lamps, np.int8)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.lit[:] = 0
        return self.lit.copy(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        self.lit[action] = 1
        return self.lit.copy(), 0.0, False, False, {}


gymnasium.register("Switchboard-v0", Switchboard, max_episode_steps=100)
