"""Stock MiniGrid envs for the gridworld's settings."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.minigrid_env import MiniGridEnv

from dsr.envs.grid.tiles import ENCODING, GOAL_X, GOAL_Y, HEADING, X, Y


def _mission() -> str:
    return "get to the goal"


class LayoutEnv(MiniGridEnv):
    """MiniGrid's own dynamics, on layouts from `draw(seed) -> (tiles, agent)`."""

    def __init__(self, draw: Callable[[int], tuple[np.ndarray, np.ndarray]], **kwargs: Any) -> None:
        super().__init__(MissionSpace(_mission), **kwargs)
        self.draw = draw

    def _gen_grid(self, width: int, height: int) -> None:
        tiles, agent = self.draw(int(self.np_random.integers(2**31)))
        self.grid, _ = Grid.decode(ENCODING[tiles])
        self.agent_pos, self.agent_dir = (int(agent[X]), int(agent[Y])), int(agent[HEADING])
        self.goal_pos = (int(agent[GOAL_X]), int(agent[GOAL_Y]))


def goal_vector(env: Any) -> np.ndarray:
    return np.subtract(env.unwrapped.goal_pos, env.unwrapped.agent_pos).astype(np.float32)


def on_landmark(env: Any) -> np.ndarray:
    x, y = env.unwrapped.agent_pos
    around = [env.unwrapped.grid.get(*cell) for cell in ((x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1))]
    return np.array(
        sum(cell is not None and cell.type in ("wall", "door") for cell in around) >= 2, np.float32
    )


class GoalVector(gymnasium.ObservationWrapper):
    """Adds `goal`, the vector from the agent to the goal in cells, to a MiniGrid observation."""

    def __init__(self, env: MiniGridEnv) -> None:
        super().__init__(env)
        parts: Any = env.observation_space
        goal = gymnasium.spaces.Box(-env.width, env.width, (2,))
        self.observation_space = gymnasium.spaces.Dict({**parts, "goal": goal})

    def observation(self, observation: dict[str, Any]) -> dict[str, Any]:
        return {**observation, "goal": goal_vector(self.env)}
