"""The compiled gridworld as a batched env."""

from typing import Any

import gymnasium
import numpy as np
import torch
from minigrid.core.actions import Actions
from minigrid.envs import MultiRoomEnv
from minigrid.minigrid_env import MiniGridEnv

from dsr.config.env import GridSettings
from dsr.envs.actions import Choice
from dsr.envs.base import Backend, BatchedEnv, Info
from dsr.envs.grid import dynamics, layouts
from dsr.envs.grid.stock import GoalVector, LayoutEnv, goal_vector, on_landmark, remember_views
from dsr.envs.grid.tiles import OUTSIDE, UNSEEN, WALL
from dsr.envs.grid.worlds import Grids, Worlds
from dsr.envs.observations import Arrays
from dsr.envs.spec import EnvSpec, Field, Position
from dsr.errors import DsrError

# Beyond this many attempts for a layout, each reset of the stock env would take seconds.
MOST_ATTEMPTS = 200_000


class GridEnv(BatchedEnv):
    """The reward for success falls linearly over `reward_steps`, which by default is the time limit."""

    def __init__(
        self, worlds: Worlds, spec: EnvSpec, time_limit: int, reward_steps: int | None = None
    ) -> None:
        super().__init__(spec, len(worlds.agents))
        self.worlds, self.time_limit = worlds, time_limit
        self.reward_steps = reward_steps or time_limit
        self.unwanted = worlds.observe().keys() - {*spec.shapes, *spec.extras}

    def observe(self) -> Arrays:
        arrays = self.worlds.observe()
        for key in self.unwanted:
            del arrays[key]
        return arrays

    def restart(self, which: np.ndarray) -> Arrays:
        self.worlds.restart(which)
        return self.observe()

    def advance(self, action: np.ndarray) -> tuple[Arrays, Arrays, Arrays]:
        won, died = self.worlds.move(action)
        limits = self.time_limit, self.reward_steps
        reward, terminated, truncated = dynamics.outcomes(won, died, self.worlds.agents, *limits)
        reached = current = self.observe()
        if (done := terminated | truncated).any():
            current = self.restart(done)
        outcome = {"reward": reward, "terminated": terminated, "truncated": truncated, "success": won}
        return reached, outcome, current

    def save(self) -> dict[str, Any]:
        # As bytes, because ranks cannot exchange uint64 tensors.
        return {name: torch.tensor(array.view(np.uint8)) for name, array in self._state().items()}

    def _state(self) -> Arrays:
        return self.worlds.state() | {"countdown": self.countdown}

    def restore(self, state: dict[str, Any]) -> None:
        for name, saved in state.items():
            self._state()[name].view(np.uint8)[:] = saved.numpy()
        self.pending["observation"] = {**self.observe(), "is_init": self.worlds.steps[:, None] == 0}


class GridBackend(Backend):
    def __init__(self, settings: GridSettings) -> None:
        self.settings = settings
        self.views: dict[tuple[int, ...], Any] = {}
        """A cache of views, used when every episode has the same layout."""

    def kind(self) -> str:
        return "grid"

    def task(self) -> dict[str, Any]:
        return {"task": self.settings.name, "room_size": self.settings.room_size}

    def success(self, before: bool | None, reward: float, terminated: bool, info: Info) -> bool | None:
        return terminated

    def describe(self, earlier: EnvSpec | None = None) -> EnvSpec:
        settings = self.settings
        self._check_rooms_fit()
        view = (settings.view_size, settings.view_size, 3)
        shapes: dict[str, tuple[int, ...]] = {"grid": view, "vector": (4,)}
        fields = [
            Field(path=["image"], kind="grid", shape=view),
            Field(path=["direction"], kind="discrete", shape=(), classes=[4], first=[0]),
        ]
        extras = ["position", "cell", "room", "landmark"]
        if settings.goal_vector:
            shapes["goal"] = (2,)
            fields.append(Field(path=["goal"], kind="goal", shape=(2,)))
        else:
            extras.append("goal")
        position = Position(source="agent", low=[0, 0], high=[settings.grid_size - 1] * 2, cell_size=[1, 1])
        return EnvSpec(
            action=Choice(count=dynamics.ACTIONS),
            shapes=shapes,
            fields=fields,
            extras=extras,
            position=position,
            episode_steps=settings.time_limit,
            only_rooms=True,
            wrappers=[],
            action_names=[action.name for action in Actions][: dynamics.ACTIONS],
            layout_varies=settings.layout_seed is None,
        )

    def _check_rooms_fit(self) -> None:
        rooms, room_size, side = self.settings.rooms, self.settings.room_size, self.settings.grid_size
        if not (rooms and room_size):
            return
        rng = np.zeros(1, np.uint64)
        if 9 * rooms > side**2 or not all(
            layouts.chain_rooms(rng, np.zeros((rooms, 6), np.int64), side, room_size, MOST_ATTEMPTS)
            for _ in range(5)
        ):
            raise DsrError(
                f"{rooms} rooms of size up to {room_size} (almost) never fit a {side}x{side} grid. "
                "Raise env.grid_size, or lower env.rooms or env.room_size."
            )

    def batched(self, spec: EnvSpec, size: int, seed: int) -> BatchedEnv:
        return GridEnv(Grids(self.settings, size, seed), spec, self.settings.time_limit)

    def stock(self, render: bool = False) -> gymnasium.Env:
        settings = self.settings
        env: MiniGridEnv
        shared: dict[str, Any] = {
            "width": settings.grid_size,
            "height": settings.grid_size,
            "max_steps": settings.time_limit,
            "agent_view_size": settings.view_size,
            "render_mode": "rgb_array" if render else None,
            "tile_size": 12,
        }
        moves_start = settings.random_start or settings.face_east
        altered = settings.layout_seed is not None or settings.doors_open or moves_start
        if settings.name == "multiroom" and settings.goal and not altered:
            env = MultiRoomEnv(settings.rooms, settings.rooms, settings.room_size, **shared)
        else:
            env = LayoutEnv(self.draw, **shared)
        return GoalVector(env) if settings.goal_vector else env

    def started(self, seed: int, render: bool = False) -> tuple[gymnasium.Env, Any, dict[str, Any]]:
        env, observation, info = super().started(seed, render)
        remember_views(env.unwrapped, {} if self.settings.layout_seed is None else self.views)
        return env, observation, info

    def read(self, spec: EnvSpec, env: gymnasium.Env, observation: Any, info: dict[str, Any]) -> Arrays:
        arrays = super().read(spec, env, observation, info) | {"landmark": on_landmark(env)}
        return arrays | {"goal": goal_vector(env)} if hasattr(env.unwrapped, "goal_pos") else arrays

    def draw(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        grids = Grids(self.settings, 1, seed)
        return grids.tiles[0], grids.agents[0]

    def level(self) -> np.ndarray | None:
        if self.settings.layout_seed is None:
            return None
        grids = Grids(self.settings, 1, 0)
        return np.where((grids.rooms[0] == OUTSIDE) & (grids.tiles[0] != WALL), UNSEEN, grids.tiles[0])
