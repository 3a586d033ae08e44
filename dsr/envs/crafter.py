"""Crafter (Hafner 2022) behind Gymnasium's API, as frames or as symbols. The rules are the package's own."""

from collections import defaultdict
from typing import Any, ClassVar

import crafter
import gymnasium
import numpy as np
from crafter import constants, engine
from gymnasium import spaces

from dsr.errors import DsrError

VIEW = 7, 9
"""The rows and columns of tiles that a frame shows above the inventory."""
DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
TILES = [
    "void",
    *constants.materials,
    *("player", "player-sleep", "cow", "zombie", "skeleton", "plant", "plant-ripe"),
    *(f"arrow-{direction}" for direction in DIRECTIONS),
]
TILE_IDS = {name: number for number, name in enumerate(TILES)}
TILE_IDS |= {f"player-{direction}": TILE_IDS["player"] for direction in DIRECTIONS}
RENDERED_SIDE = 504


class _OrderedSet(dict[Any, None]):
    def add(self, member: Any) -> None:
        self[member] = None

    def remove(self, member: Any) -> None:
        del self[member]


class _World(engine.World):
    """Crafter picks a creature to despawn from a set, whose order would depend on memory addresses."""

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._chunks: dict[Any, _OrderedSet] = defaultdict(_OrderedSet)


class _Game(crafter.Env):
    """Crafter offers no public way to reseed a game, to skip its frame, or to read its tiles at a reset."""

    _world: engine.World

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._world = _World(self._area, constants.materials, self._world._chunk_size)
        self._local_view._world = self._sem_view._world = self._world

    def begin(self, seed: int) -> None:
        self._seed, self._episode = seed, 0
        self.reset()

    def _obs(self) -> None:
        """A frame takes four fifths of a step's time, so it is drawn only when it is asked for."""

    def picture(self) -> np.ndarray:
        """A large frame. Night's noise comes from the game's own random stream, which must not move."""
        state = self._world.random.get_state()
        frame = self.render((RENDERED_SIDE, RENDERED_SIDE))
        self._world.random.set_state(state)
        return frame

    def symbols(self) -> dict[str, Any]:
        left, top = self._player.pos - (VIEW[1] // 2, VIEW[0] // 2)
        tiles = np.zeros(VIEW, np.uint8)
        for row, column in np.ndindex(VIEW):
            material, creature = self._world[left + column, top + row]
            tiles[row, column] = TILE_IDS[creature.texture if creature else material or "void"]
        facing = list(DIRECTIONS.values()).index(tuple(self._player.facing))
        items = {item: np.array([count], np.float32) for item, count in self._player.inventory.items()}
        return {"view": tiles, "facing": facing, **items}

    def counters(self) -> dict[str, Any]:
        return {"achievements": dict(self._player.achievements), "inventory": dict(self._player.inventory)}


class Crafter(gymnasium.Env):
    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 5}  # type: ignore[misc]
    action_names, tile_names = constants.actions, TILES

    def __init__(
        self,
        observation: str = "pixels",
        render_mode: str | None = None,
        task: str | None = None,
        **settings: Any,
    ) -> None:
        """`settings` are those of `crafter.Env`, such as `reward` and `length`.

        `task` names an achievement. It is then the only reward, and it ends the episode as a success.
        """
        if task is not None and task not in constants.achievements:
            raise DsrError(
                f"Crafter has no task {task!r}. Its tasks are {', '.join(constants.achievements)}."
            )
        self.task = task
        self.game, self.render_mode = _Game(seed=0, **settings), render_mode
        self.shows_pixels = observation == "pixels"
        self.action_space = spaces.Discrete(len(constants.actions))
        items = {item: spaces.Box(0, limits["max"], (1,)) for item, limits in constants.items.items()}
        view, facing = spaces.Box(0, len(TILES) - 1, VIEW, np.uint8), spaces.Discrete(len(DIRECTIONS))
        symbols = spaces.Dict([("view", view), ("facing", facing), *items.items()])
        frames = spaces.Box(0, 255, self.game.observation_space.shape, np.uint8)
        self.observation_space = frames if self.shows_pixels else symbols

    def _observe(self) -> Any:
        return self.game.render() if self.shows_pixels else self.game.symbols()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.game.begin(int(self.np_random.integers(2**31 - 1)))
        return self._observe(), self.game.counters()

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        _, reward, is_over, info = self.game.step(action)
        terminated = info["discount"] == 0
        if self.task is not None:
            info["is_success"] = info["achievements"][self.task] > 0
            reward = float(info["is_success"])
            terminated |= info["is_success"]
        return self._observe(), reward, terminated, bool(is_over) and not terminated, info

    def render(self) -> np.ndarray:  # type: ignore[override]
        return self.game.picture()
