"""The whole state of a batch of compiled gridworlds, random generators included."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from dsr.config.env import GridSettings
from dsr.envs.grid import dynamics, layouts
from dsr.envs.grid.stock import tiles_of
from dsr.envs.grid.tiles import FLOOR, STEPS, WALL
from dsr.envs.observations import Arrays


class Worlds(ABC):
    """A subclass lays out the levels."""

    def __init__(self, size: int, seed: int, side: int, view_size: int, through_walls: bool = False) -> None:
        self.view_size, self.through_walls = view_size, through_walls
        self.tiles = np.full((size, side, side), WALL, np.uint8)
        self.rooms = np.zeros((size, side, side), np.int16)
        self.agents = np.zeros((size, 6), np.int64)
        self.carried = np.full(size, FLOOR, np.uint8)
        self.rngs = np.random.SeedSequence(seed).generate_state(size, np.uint64).reshape(size, 1)

    @abstractmethod
    def restart(self, which: np.ndarray) -> None:
        """Give the envs of this mask a new level."""

    def move(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return dynamics.move(self.tiles, self.agents, self.carried, actions)

    @property
    def steps(self) -> np.ndarray:
        return self.agents[:, STEPS]

    def observe(self) -> Arrays:
        keys = ("vector", "goal", "position", "cell", "room", "landmark")
        arrays = dict(zip(keys, dynamics.whereabouts(self.tiles, self.rooms, self.agents), strict=True))
        arrays["grid"] = dynamics.views(
            self.tiles, self.agents, self.carried, self.view_size, self.through_walls
        )
        return arrays

    def state(self) -> Arrays:
        return {name: getattr(self, name) for name in ("tiles", "rooms", "agents", "carried", "rngs")}


class Grids(Worlds):
    """Levels from the compiled generators."""

    def __init__(self, settings: GridSettings, size: int, seed: int) -> None:
        super().__init__(size, seed, settings.grid_size, settings.view_size)
        self.rules = (
            layouts.KINDS[settings.name],
            settings.rooms or 0,
            settings.room_size or 0,
            -1 if settings.layout_seed is None else settings.layout_seed,
            int(settings.goal),
            int(settings.doors_open),
            int(settings.random_start),
            int(settings.face_east),
        )
        self.restart(np.ones(size, bool))

    def restart(self, which: np.ndarray) -> None:
        layouts.restart(which, self.tiles, self.rooms, self.agents, self.rngs, self.rules)


class StockLevels(Worlds):
    """Levels from the generator of a stock MiniGrid env."""

    def __init__(self, world: Any, size: int, seed: int) -> None:
        side = max(world.width, world.height)
        super().__init__(size, seed, side, world.agent_view_size, world.see_through_walls)
        self.world = world
        self.restart(np.ones(size, bool))

    def restart(self, which: np.ndarray) -> None:
        for env in np.flatnonzero(which):
            self.lay_out(int(env), layouts.training_seed(self.rngs[env]))

    def lay_out(self, env: int, seed: int) -> None:
        """The level of `world.reset(seed=seed)`, without its first view, which takes as long again."""
        world = self.world
        world.np_random = np.random.default_rng(seed)
        world.agent_pos, world.agent_dir = (-1, -1), -1
        world._gen_grid(world.width, world.height)
        self.tiles[env, : world.width, : world.height] = tiles_of(world)
        self.agents[env, : STEPS + 1] = *world.agent_pos, world.agent_dir, 0
        self.carried[env] = FLOOR
