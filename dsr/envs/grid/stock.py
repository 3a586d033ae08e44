"""Stock MiniGrid envs for the gridworld's settings."""

from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
from minigrid.core.constants import COLOR_TO_IDX
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Door, WorldObj
from minigrid.minigrid_env import MiniGridEnv

from dsr.envs.grid.tiles import ENCODING, FLOOR, GOAL_X, GOAL_Y, HEADING, NUMBERS, WALL, Tile, X, Y

LAYOUTS = 8
"""This many layouts show what a MiniGrid env holds, and whether that changes between episodes."""


def _mission() -> str:
    return "get to the goal"


class LayoutEnv(MiniGridEnv):
    """MiniGrid's own dynamics, on layouts from `draw(seed) -> (tiles, agent)`."""

    def __init__(self, draw: Callable[[int], tuple[np.ndarray, np.ndarray]], **kwargs: Any) -> None:
        super().__init__(MissionSpace(_mission), **kwargs)
        self.draw = draw

    def _gen_grid(self, width: int, height: int) -> None:
        tiles, agent = self.draw(int(self.np_random.integers(2**31)))
        self.grid = Grid(width, height)
        for x, y in np.argwhere(tiles != FLOOR).tolist():
            self.grid.set(x, y, WorldObj.decode(*ENCODING[tiles[x, y]]))
        self.agent_pos, self.agent_dir = (int(agent[X]), int(agent[Y])), int(agent[HEADING])
        self.goal_pos = (int(agent[GOAL_X]), int(agent[GOAL_Y]))


def layouts_of(env: Any) -> Iterator[np.ndarray]:
    """The tile codes of some of a MiniGrid env's layouts."""
    for seed in range(LAYOUTS):
        env.reset(seed=seed)
        yield env.unwrapped.grid.encode()


def has_one_layout(env: gymnasium.Env) -> bool:
    """Is every tile the same in every episode? Lava or a key that moves changes the ways, as walls do."""
    layouts = layouts_of(env)
    first = next(layouts)
    return all(np.array_equal(layout, first) for layout in layouts)


def remember_views(world: Any, views: dict[tuple[Any, ...], Any]) -> None:
    """Cache MiniGrid's views of one layout in `views`, since working one out is most of a step's cost.

    A state is where the agent and each thing are, and which doors are open or locked.
    """
    cells, work_out = world.grid.grid, world.gen_obs
    doors = [cell for cell in cells if isinstance(cell, Door)]
    can_move = any(cell is not None and cell.can_pickup() for cell in cells)

    def view() -> Any:
        if world.grid.grid is not cells:  # The env has been reset.
            return work_out()
        things = tuple(cells) if can_move else ()
        locks = [(door.is_open, door.is_locked) for door in doors]
        state = (*world.agent_pos, world.agent_dir, world.carrying, things, *locks)
        if state not in views:
            views[state] = work_out()
        return views[state]

    world.gen_obs = view


def tiles_of(world: Any) -> np.ndarray:
    """The tiles [x, y] of a stock env. Its prize is the `obj` to pick up or, in Unlock, the `door`."""
    prize = getattr(world, "obj", None) or getattr(world, "door", None)
    numbers = [FLOOR if cell is None else _number(cell, prize) for cell in world.grid.grid]
    return np.array(numbers, np.uint8).reshape(world.height, world.width).T


def _number(cell: Any, prize: Any) -> int:
    if cell.type == "wall":
        return WALL
    _, colour, state = cell.encode()
    key_inside = cell.contains and COLOR_TO_IDX[cell.contains.color]
    return NUMBERS[Tile(cell.type, colour, state, key_inside, cell is prize)]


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
