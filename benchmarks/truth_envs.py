"""Envs that say what has happened, in `info["truth"]`. Name one as env.id=benchmarks.truth_envs:NAME-v0."""

from collections.abc import Callable
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

from benchmarks import probe_envs

Step = tuple[Any, float, bool, bool, dict[str, Any]]
BLOCK_MOVE = 0.002
"""The block of FetchPush has moved if it goes this many metres in a step."""


class Sokoban(gymnasium.Env):
    """Two boxes and two targets, laid out anew in each episode in a room of 5x5 cells."""

    FLOOR, WALL, TARGET, BOX, PLACED, PLAYER, PLAYER_ON_TARGET = range(7)
    tile_names: ClassVar = ["floor", "wall", "target", "box", "box on target", "player", "player on target"]
    action_names: ClassVar = ["down", "up", "right", "left"]
    observation_space = spaces.Box(0, 6, (7, 7), np.uint8)
    action_space = spaces.Discrete(4)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        inner = [(2 + row, 2 + column) for row, column in np.ndindex(3, 3)]
        room = [(1 + row, 1 + column) for row, column in np.ndindex(5, 5)]
        self.boxes = {inner[index] for index in self.np_random.choice(len(inner), 2, replace=False)}
        free = [
            room[index] for index in self.np_random.permutation(len(room)) if room[index] not in self.boxes
        ]
        self.player, self.targets, self.room = free[0], set(free[1:3]), set(room)
        return self._board(), {"truth": None}

    def _board(self) -> np.ndarray:
        board = np.pad(np.zeros((5, 5), np.uint8), 1, constant_values=self.WALL)
        for cell in self.targets:
            board[cell] = self.TARGET
        for cell in self.boxes:
            board[cell] = self.PLACED if cell in self.targets else self.BOX
        board[self.player] = self.PLAYER_ON_TARGET if self.player in self.targets else self.PLAYER
        return board

    def step(self, action: int) -> Step:
        ahead, beyond = (tuple(self.player + steps * probe_envs.MOVES[action]) for steps in (1, 2))
        truth = None
        if ahead in self.boxes and beyond in self.room - self.boxes:
            self.boxes = self.boxes - {ahead} | {beyond}
            truth = "push onto a target" if beyond in self.targets else "push"
        if ahead in self.room - self.boxes:
            self.player = ahead
        won = self.boxes == self.targets
        return self._board(), float(won), won, False, {"truth": truth, "is_success": won}


class Noise(gymnasium.Env):
    """No action does anything. It shows white noise, a random walk, a clock, lamps and a falling store."""

    action_space = spaces.Discrete(5)
    observation_space = spaces.Box(-np.inf, np.inf, (12,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.time, self.walk, self.lamps = 0, np.zeros(2), np.zeros(4, bool)
        return self._observe(), {"truth": None}

    def _observe(self) -> np.ndarray:
        white = self.np_random.normal(size=4)
        return np.float32([*white, *self.walk, *self.lamps, self.time, 9 - self.time // 20])

    def step(self, action: int) -> Step:
        self.time += 1
        self.walk += self.np_random.normal(size=2)
        self.lamps ^= self.np_random.random(4) < [0.002, 0.01, 0.03, 0.1]
        return self._observe(), 0.0, False, False, {"truth": None}


class Labelled(gymnasium.Wrapper):
    """Labels each step from the simulator's own state, as `look` reads it before and after the step."""

    def __init__(self, env: gymnasium.Env, look: Callable[[Any], Any], label: Callable[..., Any]) -> None:
        super().__init__(env)
        self.look, self.label = look, label

    def step(self, action: Any) -> Step:
        before = self.look(self.unwrapped)
        observation, reward, terminated, truncated, info = self.env.step(action)
        truth = self.label(before, self.look(self.unwrapped)) or None
        return observation, float(reward), terminated, truncated, info | {"truth": truth}


def labelled_minigrid(env: gymnasium.Env) -> gymnasium.Env:
    def look(world: Any) -> tuple[Any, ...]:
        thing = world.grid.get(*world.front_pos)
        is_door = thing is not None and thing.type == "door"
        state = ("locked" if thing.is_locked else "open" if thing.is_open else "closed") if is_door else None
        return tuple(world.front_pos), state, world.carrying

    def label(before: tuple[Any, ...], after: tuple[Any, ...]) -> str | None:
        (ahead, door, held), (now_ahead, now_door, now_held) = before, after
        if now_held and not held:
            return now_held.type
        has_opened = ahead == now_ahead and now_door == "open"
        return {"closed": "open", "locked": "unlock"}.get(door) if has_opened else None

    return Labelled(env, look, label)


def crafter(observation: str, render_mode: str | None = None) -> gymnasium.Env:
    """Its achievements, and falling asleep, for which it has none."""

    def look(world: Any) -> dict[str, int]:
        return {"fall_asleep": world.game._player.sleeping} | world.game.counters()["achievements"]

    def label(before: dict[str, int], after: dict[str, int]) -> str | None:
        return next((name for name in after if after[name] > before[name]), None)

    env = gymnasium.make("dsr/Crafter-v0", observation=observation, render_mode=render_mode)
    return Labelled(env, look, label)


def key_door(**settings: Any) -> gymnasium.Env:
    env = gymnasium.make("KeyDoor-v0", **settings)
    return Labelled(env, lambda world: world.has_key, lambda had, has: has > had and "key")


def taxi(render_mode: str | None = None) -> gymnasium.Env:
    def is_carrying(world: Any) -> bool:
        return list(world.decode(world.s))[2] == 4

    env = gymnasium.make("Taxi", render_mode=render_mode)
    return Labelled(env, is_carrying, lambda was, now: was != now and ("pick up" if now else "drop off"))


def fetch_push(render_mode: str | None = None) -> gymnasium.Env:
    def block(world: Any) -> np.ndarray:
        return world.data.joint("object0:joint").qpos[:3].copy()

    env = gymnasium.make("gymnasium_robotics:FetchPush-v4")
    return Labelled(env, block, lambda old, new: np.linalg.norm(new - old) > BLOCK_MOVE and "block moves")


def seaquest(render_mode: str | None = None) -> gymnasium.Env:
    from minatar.gym import BaseEnv

    env = gymnasium.wrappers.TimeLimit(BaseEnv("seaquest", use_minimal_action_set=True), 1000)
    return Labelled(env, lambda world: world.game.env.diver_count, lambda old, new: new > old and "diver")


def asterix(render_mode: str | None = None) -> gymnasium.Env:
    from minatar.gym import BaseEnv

    class Gold(gymnasium.Wrapper):
        def step(self, action: Any) -> Any:
            observation, reward, *endings, info = self.env.step(action)
            return observation, reward, *endings, info | {"truth": "gold" if reward else ""}

    return Gold(gymnasium.wrappers.TimeLimit(BaseEnv("asterix", use_minimal_action_set=True), 1000))


def key_room(inventory: bool = False, render_mode: str | None = None) -> gymnasium.Env:
    def look(world: Any) -> tuple[bool, int]:
        chars = world.last_observation[world._original_observation_keys.index("chars")]
        return bool(world.key_in_inventory("key")), np.count_nonzero(chars == ord("+"))

    def label(before: tuple[bool, int], after: tuple[bool, int]) -> str | None:
        return "key" if after[0] > before[0] else "door" if after[1] < before[1] and after[0] else None

    keys = {"observation_keys": ("glyphs_crop", "blstats", "message", "inv_glyphs")} if inventory else {}
    return Labelled(gymnasium.make("minihack:MiniHack-KeyRoom-S5-v0", **keys), look, label)


gymnasium.register("Sokoban-v0", Sokoban, max_episode_steps=60)
gymnasium.register("Noise-v0", Noise, max_episode_steps=150)
gymnasium.register("LabelledCrafter-v0", crafter)
gymnasium.register("LabelledKeyDoor-v0", key_door)
gymnasium.register("LabelledTaxi-v0", taxi)
gymnasium.register("LabelledFetchPush-v0", fetch_push)
gymnasium.register("LabelledAsterix-v0", asterix)
gymnasium.register("LabelledSeaquest-v0", seaquest)
gymnasium.register("LabelledKeyRoom-v0", key_room)
