"""What a Gymnasium env offers: from its spaces, and from random play for whatever they leave out."""

import warnings
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any

import gymnasium
import numpy as np
from ale_py.env import AtariEnv
from gymnasium import spaces
from minigrid.minigrid_env import MiniGridEnv

from dsr.config.env import GymSettings
from dsr.envs.achievements import counters_in
from dsr.envs.coordinates import moving_entries
from dsr.envs.fields import TEXT, describe, parts_of
from dsr.envs.goals import is_goal_env
from dsr.envs.grid.stock import has_one_layout, layouts_of
from dsr.envs.grid.tiles import objects_in
from dsr.envs.grid.twins import is_of_a_twins_family
from dsr.envs.gym.limits import ENDLESS_LIMIT, LONGEST_EPISODE, stated_limit
from dsr.envs.gym.probes import actions_of, has_mask, random_play, survey_play, with_examples
from dsr.envs.gym.statistics import statistics_of
from dsr.envs.names import action_names, names_by_part, tile_names
from dsr.envs.observations import Arrays, leaf_of, locate, read, vector_slices
from dsr.envs.spec import BYTE_KEYS, EnvSpec, Field, Position
from dsr.envs.wrappers import observation_wrappers
from dsr.errors import DsrError, DsrWarning, unknown

STEPS, RESETS = 500, 16
"""The survey plays this many random steps, and then resets this many times more."""
GLIMPSE = 20
"""Steps that show what kind of view a MiniGrid env has."""
MISSIONS = 64
"""The number of resets for an env that shows text, so that most of its words are seen."""
CELLS_PER_AXIS = 20
"""By default, visits to a continuous position are counted in this many cells along each axis."""
SHARE_OF_ANOTHER_WORLD, CELLS_OF_ANOTHER_WORLD = 0.02, 4
"""First views that differ by more than both of these differ in more than where the agent and goal are."""
COUNT_SCALE = 1.6
"""Networks read a count, such as the pieces of wood in an inventory, in units of at most this.

It is above the scale of a flag with no stated range, 1.5, since events tell the two apart by their scales.
"""
LEAST_SHARE_FOR_NETWORKS, LEAST_SHARE_FOR_MAPS = 1 / 12, 1 / 100
"""Bounds count as placeholders if random play covers less than this share of them."""


def fields_of(env: gymnasium.Env, settings: GymSettings, earlier: Sequence[Field] = ()) -> list[Field]:
    """How to read each part.

    An image is read as the `earlier` run read it, since that run's networks are reused.
    """
    parts, is_minigrid = (
        parts_of(env.observation_space, settings.keys),
        isinstance(env.unwrapped, MiniGridEnv),
    )
    if settings.keys is None and is_of_a_twins_family(env):
        # These levels hold a single prize, so their missions add nothing to the view.
        parts = [part for part in parts if not isinstance(part.space, TEXT)]
    has_text = any(isinstance(part.space, TEXT) for part in parts)
    steps, resets = (GLIMPSE, 0) if is_minigrid else (STEPS, RESETS)
    parts = with_examples(parts, survey_play(env, steps, MISSIONS if has_text else resets))
    fields = describe(
        parts, settings.categorical, is_minigrid or getattr(env.unwrapped, "shows_tile_codes", False)
    )
    return [_as_read_before(field, earlier) for field in fields]


def _as_read_before(field: Field, earlier: Sequence[Field]) -> Field:
    for other in earlier:
        is_same_part = (other.path, other.shape) == (field.path, field.shape)
        kinds = {field.kind, other.kind}
        if is_same_part and field.stack == other.stack and "image" in kinds and kinds <= {"image", "ids"}:
            return other
    return field


class Survey:
    def __init__(self, env: gymnasium.Env, settings: GymSettings, earlier: Sequence[Field] = ()) -> None:
        self.action = actions_of(env)
        self.env: Any = env
        self.settings, self.fields = settings, fields_of(env, settings, earlier)
        if all(field.kind == "words" for field in self.fields):
            raise DsrError(f"{settings.id} shows nothing but text. Wrap it to give arrays or integers too.")
        self.is_minigrid = isinstance(env.unwrapped, MiniGridEnv)
        self.source = self._position_source()
        self.seen: list[Arrays] = []
        self.positions: list[np.ndarray] = []
        self.continues_episode: list[bool] = []
        self.lengths: list[int] = []
        """Of the episodes that ended."""
        self.longest_episode = 0
        """The length of the longest episode, ended or not."""
        self.flags: set[str] = set()
        """The keys of `info` that could mark success."""
        self.achievements: dict[str, Any] = {}
        self.has_mask = False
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
        for step in survey_play(self.env, STEPS, 0 if self.is_minigrid else RESETS):
            self.flags.update(str(name) for name, value in step.info.items() if _is_flag(value))
            self.achievements |= counters_in(step.info)
            self.has_mask |= has_mask(self.action, step)
            self.longest_episode = max(self.longest_episode, step.length)
            if step.has_ended:
                self.lengths.append(step.length)
            self.continues_episode.append(step.length > 0)
            self.seen.append(read(self.fields, step.observation))
            position = locate(self.source, key, self.env, step.observation, step.info, self.seen[-1])
            self.positions.append(position)

    def spec(self) -> EnvSpec:
        self._check_success_key()
        added_limit = None if stated_limit(self.env) else self._limit_to_add()
        low, high, _, _ = self._vector_range(LEAST_SHARE_FOR_NETWORKS)
        centre, scale = (low + high) / 2, (high - low) / 2
        # The first piece of wood matters as much as all the others, and an empty slot should be no input.
        is_count = self._counts()
        centre[is_count], scale[is_count] = 0, scale[is_count].clip(max=COUNT_SCALE)
        return EnvSpec(
            action=self.action,
            shapes={key: value.shape for key, value in self.seen[0].items()},
            fields=self.fields,
            extras=["position", "cell"],
            position=self._position(*self._vector_range(LEAST_SHARE_FOR_MAPS)),
            has_action_mask=self.has_mask,
            has_mask_method=self.env.has_wrapper_attr("action_masks"),
            episode_steps=self._episode_steps(added_limit),
            added_time_limit=added_limit,
            statistics=statistics_of(self.env),
            objects=self._objects() if "grid" in self.seen[0] and self.is_minigrid else [],
            wrappers=observation_wrappers(self.env),
            vector_centre=centre.tolist(),
            vector_scale=scale.tolist(),
            compresses_outliers=any(field.kind == "box" for field in self.fields),
            clocks=self._clocks(),
            moving=self._moving(),
            action_names=action_names(self.env, self.action),
            tile_names=tile_names(self.env),
            value_names=names_by_part(self.env, "value_names"),
            entry_names=names_by_part(self.env, "entry_names"),
            achievements=list(self.achievements),
            is_goal_env=is_goal_env(self.env, self.fields),
            layout_varies=self._layout_varies(),
        )

    def _layout_varies(self) -> bool:
        """Do episodes begin in different worlds? Only boards and images can tell."""
        if self.is_minigrid:
            return not has_one_layout(self.env)
        starts = [row for row, goes_on in zip(self.seen, self.continues_episode, strict=True) if not goes_on]
        worlds = [np.stack([row[key] for row in starts]) for key in BYTE_KEYS if key in starts[0]]
        for field, entries in vector_slices(self.fields):
            if field.is_board:
                worlds.append(np.stack([row["vector"][entries] for row in starts]))
        return any(map(_are_of_different_worlds, worlds))

    def _moving(self) -> list[int]:
        if "vector" not in self.seen[0]:
            return []
        vectors = np.stack([row["vector"] for row in self.seen])
        return moving_entries(self.fields, vectors, np.array(self.continues_episode))

    def _counts(self) -> np.ndarray:
        """Which entries of `vector` are whole amounts that rest at their lower bound of zero."""
        flags = [np.zeros(0, bool)]
        for field, entries in vector_slices(self.fields):
            values = np.stack([row["vector"][entries] for row in self.seen])
            is_count = ~(values % 1).any(0) & (np.median(values, axis=0) == 0) & (field.kind == "box")
            low = getattr(leaf_of(self.env.observation_space, field), "low", None)
            flags.append(is_count & (low is not None and np.ravel(low) == 0))
        return np.concatenate(flags)

    def _clocks(self) -> list[int]:
        """The entries of `vector` that change by the same amount on every step."""
        if "vector" not in self.seen[0] or sum(self.continues_episode) < GLIMPSE:
            return []
        changes = np.diff([row["vector"] for row in self.seen], axis=0)[self.continues_episode[1:]]
        is_steady = np.isclose(changes, changes[0], rtol=0.01, atol=0).all(0)
        return np.flatnonzero(is_steady & (changes[0] != 0)).tolist()

    def _check_success_key(self) -> None:
        """A key may first appear at a success, which random play need not reach. Only a typo is refused."""
        key, known = self.settings.success, {"reward", *self.flags}
        if key and key not in known and get_close_matches(key, known, cutoff=0.9):
            raise unknown("env.success", key, known)

    def _limit_to_add(self) -> int:
        """An env that ends its own episodes is left to do so, and one that never does gets short ones."""
        if not self.lengths:
            message = (
                f"{self.settings.id} states no time limit, so dsr plays up to {LONGEST_EPISODE:,} steps "
                "to see whether it ends. env.max_steps sets a limit at once."
            )
            warnings.warn(message, DsrWarning, stacklevel=1)
            self._play_to_an_end()
        return LONGEST_EPISODE if self.lengths else ENDLESS_LIMIT

    def _play_to_an_end(self) -> None:
        for step in islice(random_play(self.env), LONGEST_EPISODE + 1):
            if step.has_ended:
                self.lengths.append(step.length)
                return

    def _episode_steps(self, added_limit: int | None) -> int:
        """How long an episode lasts: the longest of random play.

        If that one had not ended, it is the time limit, unless that is only our own very long one.
        """
        limit = stated_limit(self.env) or added_limit or 0
        if isinstance(self.env.unwrapped, AtariEnv) and not self.lengths:
            self._play_to_an_end()  # Its limit is half an hour of play, which few games last.
        if self.lengths and max(self.lengths) >= self.longest_episode:
            return max(self.lengths)
        return self.longest_episode if added_limit == LONGEST_EPISODE else limit

    def _objects(self) -> list[str]:
        return sorted({name for level in layouts_of(self.env) for name in objects_in(level)})

    def _vector_range(self, least_share: float) -> np.ndarray:
        """For each entry of `vector`: low, high, whether those are declared, and if it is an integer."""
        columns = [np.empty((4, 0))]
        for field, entries in vector_slices(self.fields):
            space = leaf_of(self.env.observation_space, field)
            values = np.stack([row["vector"][entries] for row in self.seen])
            ones = np.ones(field.vector_width)
            if field.kind != "ids" and not isinstance(space, spaces.Box):
                columns.append(np.array([-ones, ones, ones, 0 * ones]))  # Leaves zeros and ones as they are.
            elif field.kind == "ids":
                columns.append(np.array([values.min(0) - 1, values.max(0) + 1, ones, ones]))
            elif self.is_minigrid and space.dtype == np.uint8:
                largest = max(1, values.max())  # MiniGrid states 255 whatever it shows.
                columns.append(np.array([-largest * ones, largest * ones, ones, ones]))
            else:
                columns.append(np.array([*_range(space, values, least_share), _is_whole(space.dtype) * ones]))
        return np.concatenate(columns, axis=1)

    def _position(self, low: np.ndarray, high: np.ndarray, stated: np.ndarray, whole: Any) -> Position:
        """The range and the cells of the position. The arguments apply only if it is `vector`."""
        key, positions = self.settings.position_key, np.stack(self.positions)
        if self.source == "agent":
            world = self.env.unwrapped
            low, high, stated = np.zeros(2), np.array([world.width, world.height]) - 1.0, np.ones(2)
        elif self.source != "vector":
            space = self.env.observation_space[key] if self.source == "observation" else None
            low, high, stated = _range(space, positions, LEAST_SHARE_FOR_MAPS)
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


def _are_of_different_worlds(views: np.ndarray) -> bool:
    differences = np.count_nonzero(views[1:] != views[:-1]) / (len(views) - 1)
    return bool(differences > max(CELLS_OF_ANOTHER_WORLD, SHARE_OF_ANOTHER_WORLD * views[0].size))


def _is_whole(dtype: Any) -> bool:
    return not np.issubdtype(dtype, np.floating)


def _is_flag(value: Any) -> bool:
    is_number = isinstance(value, int | float | np.number | np.bool_ | np.ndarray) and np.size(value) == 1
    return is_number and value in (0, 1)


def _range(
    space: spaces.Space | None, samples: np.ndarray, least_share: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The space's bounds where the samples bear them out, and elsewhere three times the seen range."""
    least, most = samples.min(0).astype(float), samples.max(0).astype(float)
    spread = np.where(most > least, most - least, np.maximum(1, np.abs(most)))
    low, high, stated = least - spread, most + spread, np.zeros(len(least), bool)
    if isinstance(space, spaces.Box):
        stated_low, stated_high = space.low.ravel().astype(float), space.high.ravel().astype(float)
        with np.errstate(over="ignore", invalid="ignore"):  # Bounds may be the largest floats, or infinite.
            width = stated_high - stated_low
            hold_the_samples = (least >= stated_low - width / 10) & (most <= stated_high + width / 10)
        stated = (width > 0) & hold_the_samples & (spread >= least_share * width)
        low, high = np.where(stated, stated_low, low), np.where(stated, stated_high, high)
    return low, high, stated
