"""What a Gymnasium env offers: from its spaces, and from random play for whatever they leave out."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit
from minigrid.minigrid_env import MiniGridEnv

from dsr.config.env import GymSettings
from dsr.envs.actions import action_spec
from dsr.envs.fields import describe
from dsr.envs.grid.tiles import objects_in
from dsr.envs.observations import Arrays, leaf_of, locate, read
from dsr.envs.spec import EnvSpec, Field, Position
from dsr.envs.wrappers import layers, observation_wrappers
from dsr.errors import DsrError, unknown

STEPS, GLIMPSE, LAYOUTS = 500, 20, 8
CELLS_PER_AXIS = 20


def random_play(env: gymnasium.Env) -> Iterator[tuple[Any, dict[str, Any], bool]]:
    """Observations, each with its info and whether it ends an episode. The seed is fixed."""
    env.action_space.seed(0)
    yield *env.reset(seed=0), False
    while True:
        observation, _, terminated, truncated, info = env.step(env.action_space.sample())
        yield observation, info, terminated or truncated
        if terminated or truncated:
            yield *env.reset(), False


def fields_of(env: gymnasium.Env) -> list[Field]:
    # MiniGrid gives tile codes, one-hot planes and pictures all the same space, so only values tell.
    glimpse = GLIMPSE if isinstance(env.unwrapped, MiniGridEnv) else 0
    examples = [observation for observation, _, _ in islice(random_play(env), glimpse)]
    return describe(env.observation_space, examples)


class Survey:
    def __init__(self, env: gymnasium.Env, settings: GymSettings) -> None:
        if (action := action_spec(env.action_space)) is None:
            raise DsrError(
                f"{settings.id} has the actions {env.action_space}, and dsr takes Discrete, MultiDiscrete, "
                "MultiBinary or Box. Register it with a wrapper that gives one of those."
            )
        self.action = action
        self.env: Any = env
        self.settings, self.fields = settings, fields_of(env)
        if not self.fields:
            raise DsrError(f"{settings.id} shows only text. Wrap it to give arrays or integers.")
        self.is_minigrid = isinstance(env.unwrapped, MiniGridEnv)
        self.source = self._position_source()
        self.seen: list[Arrays] = []
        self.positions: list[np.ndarray] = []
        self.goes_on: list[bool] = []
        self.lengths = [-1]
        self.info_keys: set[str] = set()
        self._play()

    def _position_source(self) -> Any:
        observation, info = self.env.reset(seed=0)
        if key := self.settings.position_key:
            parts = observation if isinstance(observation, dict) else {}
            if key not in {*parts, *info}:
                raise unknown("env.position_key", key, {*parts, *info})
            return "observation" if key in parts else "info"
        if self.is_minigrid:
            return "agent"
        return "vector" if "vector" in read(self.fields, observation) else "thumbnail"

    def _play(self) -> None:
        key = self.settings.position_key
        for observation, info, ended in random_play(self.env):
            self.lengths[-1] += 1
            self.info_keys.update(info)
            if ended:
                self.lengths.append(-1)
                continue
            self.goes_on.append(self.lengths[-1] > 0)
            self.seen.append(read(self.fields, observation))
            self.positions.append(locate(self.source, key, self.env, observation, info, self.seen[-1]))
            if len(self.seen) == STEPS:
                return

    def spec(self) -> EnvSpec:
        self._check_success_key()
        low, high, stated, whole = self._vector_range()
        return EnvSpec(
            action=self.action,
            shapes={key: value.shape for key, value in self.seen[0].items()},
            fields=self.fields,
            extras=["position", "cell"],
            position=self._position(low, high, stated, whole),
            episode_steps=self._episode_steps(),
            objects=self._objects() if "grid" in self.seen[0] else [],
            wrappers=observation_wrappers(self.env),
            vector_centre=((low + high) / 2).tolist(),
            vector_scale=((high - low) / 2).tolist(),
            clocks=self._clocks(),
        )

    def _clocks(self) -> list[int]:
        if "vector" not in self.seen[0] or sum(self.goes_on) < GLIMPSE:
            return []
        changes = np.diff([row["vector"] for row in self.seen], axis=0)[self.goes_on[1:]]
        is_steady = np.isclose(changes, changes[0], rtol=0.01, atol=0).all(0)
        return np.flatnonzero(is_steady & (changes[0] != 0)).tolist()

    def _check_success_key(self) -> None:
        key = self.settings.success
        if key and key not in {"reward", *self.info_keys}:
            error = unknown("env.success", key, {"reward", *map(str, self.info_keys)})
            raise DsrError(f"{error} A key must be in the env's info when it fails, too.")

    def _episode_steps(self) -> int:
        """The longest episode of random play, or the time limit if that one had not ended."""
        *ended, unfinished = self.lengths
        if ended and max(ended) >= unfinished:
            return max(ended)
        limits = [layer._max_episode_steps for layer in layers(self.env) if isinstance(layer, TimeLimit)]
        return min([*limits, self.env.unwrapped.max_steps] if self.is_minigrid else limits)

    def _objects(self) -> list[str]:
        found: set[str] = set()
        for seed in range(LAYOUTS):
            self.env.reset(seed=seed)
            found.update(objects_in(self.env.unwrapped.grid.encode()))
        return sorted(found)

    def _vector_range(self) -> np.ndarray:
        """For each entry of `vector`: its low and high, whether the env states those, and if it is whole."""
        columns, start = [np.empty((4, 0))], 0
        for field in self.fields:
            if not field.vector_width:
                continue
            space = leaf_of(self.env.observation_space, field)
            values = np.stack([row["vector"][start : start + field.vector_width] for row in self.seen])
            ones = np.ones(field.vector_width)
            if not isinstance(space, spaces.Box):
                columns.append(np.array([-ones, ones, ones, 0 * ones]))  # Leaves zeros and ones as they are.
            elif self.is_minigrid and space.dtype == np.uint8:
                largest = max(1, values.max())  # MiniGrid states 255 whatever it shows.
                columns.append(np.array([-largest * ones, largest * ones, ones, ones]))
            else:
                columns.append(np.array([*_range(space, values), _is_whole(space.dtype) * ones]))
            start += field.vector_width
        return np.concatenate(columns, axis=1)

    def _position(self, low: np.ndarray, high: np.ndarray, stated: np.ndarray, whole: Any) -> Position:
        """The arguments describe `vector`."""
        key, positions = self.settings.position_key, np.stack(self.positions)
        if self.source == "agent":
            world = self.env.unwrapped
            low, high, stated = np.zeros(2), np.array([world.width, world.height]) - 1.0, np.ones(2)
        elif self.source != "vector":
            space = self.env.observation_space[key] if self.source == "observation" else None
            low, high, stated = _range(space, positions)
        if self.source != "vector":
            whole = _is_whole(positions.dtype)
        cell_size = self.settings.cell_size or np.where(whole, 1, (high - low) / CELLS_PER_AXIS)
        sizes = np.broadcast_to(cell_size, low.shape)
        return Position(
            source=self.source,
            key=key,
            low=low.tolist(),
            high=high.tolist(),
            cell_size=sizes.tolist(),
            guessed=np.flatnonzero(stated == 0).tolist(),
        )


def _is_whole(dtype: Any) -> bool:
    return not np.issubdtype(dtype, np.floating)


def _range(space: spaces.Space | None, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The space's bounds where they mean something, and elsewhere three times the range that was seen."""
    least, most = samples.min(0).astype(float), samples.max(0).astype(float)
    spread = np.where(most > least, most - least, 1)
    low, high, stated = least - spread, most + spread, np.zeros(len(least), bool)
    if isinstance(space, spaces.Box):
        stated_low, stated_high = space.low.ravel().astype(float), space.high.ravel().astype(float)
        stated = (stated_low < stated_high) & (stated_high < stated_low + 1e6)
        low, high = np.where(stated, stated_low, low), np.where(stated, stated_high, high)
    return low, high, stated
