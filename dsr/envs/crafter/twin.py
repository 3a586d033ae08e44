"""The compiled Crafter as a batched env. With the same seed it gives what `GymEnv` gives, step for step."""

import json
import zlib
from typing import Any

import gymnasium
import numpy as np
import torch

from dsr.config.env import GymSettings
from dsr.envs.achievements import ACHIEVEMENTS_KEY
from dsr.envs.base import UNKNOWN, BatchedEnv
from dsr.envs.crafter.artwork import artwork
from dsr.envs.crafter.frames import draw
from dsr.envs.crafter.game import begin, daylight_at, step_all
from dsr.envs.crafter.places import cells_of, thumbnails_of
from dsr.envs.crafter.stock import Crafter, game_seed
from dsr.envs.crafter.symbols import VECTOR_WIDTH, vectors_of
from dsr.envs.crafter.tables import ACHIEVEMENTS, ACTIONS, HEALTH
from dsr.envs.crafter.world import GAME
from dsr.envs.gym.limits import stated_limit
from dsr.envs.observations import Arrays
from dsr.envs.spec import EnvSpec

REPRODUCED_ARGUMENTS = {"observation", "reward", "length", "task"}


def crafter_twin(
    env: gymnasium.Env, settings: GymSettings, spec: EnvSpec, size: int, seed: int
) -> BatchedEnv | None:
    """The twin of our own Crafter env, or `None` if it has settings that only the stock game knows."""
    stock: Any = env.unwrapped
    if settings.layout_seed is not None or settings.arguments().keys() - REPRODUCED_ARGUMENTS:
        return None
    # A pretrained run may have the parts of an observation read in its own way.
    if spec.shapes not in ({"pixels": GAME["frame"].shape}, {"vector": (VECTOR_WIDTH,)}):
        return None
    return CrafterTwin(stock, stated_limit(env), spec, size, seed)


class CrafterTwin(BatchedEnv):
    def __init__(self, stock: Crafter, time_limit: int | None, spec: EnvSpec, size: int, seed: int) -> None:
        super().__init__(spec, size)
        assert spec.position
        self.low, self.cell_size = np.array(spec.position.low), np.array(spec.position.cell_size)
        self.shows_pixels, self.is_rewarded = stock.shows_pixels, stock.game.is_rewarded
        self.task = None if stock.task is None else ACHIEVEMENTS.index(stock.task)
        self.length, self.time_limit = stock.game.length or np.inf, time_limit or np.inf
        self.reported = [ACHIEVEMENTS.index(name) for name in spec.achievements]
        self.games = np.zeros(size, GAME)
        self.rows = np.arange(size)
        self.seed_streams = [np.random.default_rng(seed + row) for row in range(size)]
        self.current = self._observe(self.rows)

    def _observe(self, rows: np.ndarray) -> Arrays:
        if self.shows_pixels:
            frames = self.games["frame"][rows]
            arrays = {"pixels": frames, "position": thumbnails_of(frames)}
        else:
            vectors = vectors_of(self.games, rows)
            arrays = {"vector": vectors, "position": vectors.copy()}
        return arrays | {"cell": cells_of(arrays["position"], self.low, self.cell_size)}

    def _look(self, rows: np.ndarray) -> Arrays:
        """Observe states that are new. Each has its frame drawn exactly once, as in the stock game."""
        if self.shows_pixels:
            draw(self.games, rows, daylight_at(self.games["steps"][rows]), artwork())
        return self._observe(rows)

    def restart(self, which: np.ndarray) -> Arrays:
        rows = np.flatnonzero(which)
        for row in rows.tolist():
            begin(self.games, row, game_seed(self.seed_streams[row]))
        self.current = {key: value.copy() for key, value in self.current.items()}
        for key, value in self._look(rows).items():
            self.current[key][rows] = value
        return self.current

    def advance(self, action: np.ndarray) -> tuple[Arrays, Arrays, Arrays]:
        if not 0 <= action.min() <= action.max() < len(ACTIONS):  # Compiled code checks no index.
            raise IndexError(f"Crafter's actions are 0 to {len(ACTIONS) - 1}, and these are {action}.")
        health_before = self.games["inventory"][:, HEALTH].copy()
        had_before = self.games["achievements"] > 0
        step_all(self.games, action.astype(np.int64), daylight_at(self.games["steps"] + 1))
        had = self.games["achievements"] > 0
        outcome = self._outcome(health_before, had & ~had_before)
        self.current = self._look(self.rows)
        reached = self.current | ({ACHIEVEMENTS_KEY: had.take(self.reported, 1)} if self.reported else {})
        if (done := outcome["terminated"] | outcome["truncated"]).any():
            self.restart(done)
        return reached, outcome, self.current

    def _outcome(self, health_before: np.ndarray, unlocked: np.ndarray) -> Arrays:
        health, steps = self.games["inventory"][:, HEALTH], self.games["steps"]
        terminated = health == 0
        if self.task is not None:
            reward = success = unlocked[:, self.task]
            terminated |= success
        else:
            success = np.full(self.size, UNKNOWN)
            reward = (
                (health - health_before) / 10 + unlocked.any(1) if self.is_rewarded else np.zeros(self.size)
            )
        return {
            "reward": reward.astype(np.float32),
            "terminated": terminated,
            "truncated": ((steps >= self.length) & ~terminated) | (steps >= self.time_limit),
            "success": success.astype(np.int8),
        }

    def save(self) -> dict[str, Any]:
        packed = zlib.compress(self.games.view(np.uint8).data, 1)  # Most of a game's slots are empty.
        return {
            "games": torch.frombuffer(bytearray(packed), dtype=torch.uint8),
            "seed_streams": json.dumps([stream.bit_generator.state for stream in self.seed_streams]),
            "countdown": torch.tensor(self.countdown),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.games.view(np.uint8)[:] = np.frombuffer(zlib.decompress(state["games"].numpy()), np.uint8)
        for stream, saved in zip(self.seed_streams, json.loads(state["seed_streams"]), strict=True):
            stream.bit_generator.state = saved
        self.countdown = state["countdown"].numpy().copy()
        self.current = self._observe(self.rows)
        self.pending["observation"] = {**self.current, "is_init": self.games["steps"][:, None] == 0}
