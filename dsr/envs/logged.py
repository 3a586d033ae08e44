"""Logged episodes from a local Minari dataset, and an env that plays them back whatever it is told to do."""

from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from dsr.envs.fields import TEXT, parts_of
from dsr.envs.grid.tiles import are_tile_codes
from dsr.envs.observations import leaf_of
from dsr.envs.registry import registered
from dsr.envs.spec import Field
from dsr.errors import DsrError

LOGGED_ENV, LOGGED_ACTION = "dsr/Logged-v0", "logged_action"


def open_dataset(name: str) -> Any:
    """`name` is a dataset's id, its folder, or the `data` folder in that."""
    try:
        from minari import MinariDataset
        from minari.dataset.minari_storage import MinariStorage
        from minari.storage import get_dataset_path
    except ImportError:
        raise DsrError('data= needs its extra. In a clone, run: pip install ".[minari]"') from None
    given = Path(name).expanduser()
    candidates = (given, given / "data", get_dataset_path() / name / "data")
    folder = next((each for each in candidates if (each / "metadata.json").is_file()), None)
    if folder is None:
        raise DsrError(
            f"data={name} is neither a Minari dataset's folder nor the id of one in {get_dataset_path()}. "
            "dsr downloads nothing; `minari list local` shows the ids."
        )
    try:
        # Without its spaces, Minari would import whatever code the dataset names as its env.
        if not MinariStorage.read_raw_metadata(folder).keys() >= {"observation_space", "action_space"}:
            raise ValueError("it does not state its spaces")
        dataset = MinariDataset(folder)
        has_steps = len(dataset) > 0 and dataset.total_steps > 0 and dataset[0] is not None
    except Exception as error:  # A damaged file can fail in any way.
        raise DsrError(f"Cannot read data={name}: {type(error).__name__}: {error}") from None
    if not has_steps:
        raise DsrError(f"data={name} is empty: it has no steps.")
    return dataset


def at(column: Any, time: int) -> Any:
    """One step's value, from an episode's observations, actions or infos."""
    if isinstance(column, dict):
        return {key: at(value, time) for key, value in column.items()}
    if isinstance(column, tuple):
        return tuple(at(value, time) for value in column)
    return column[time].decode(errors="replace") if isinstance(column[time], bytes) else column[time]


def info_at(episode: Any, time: int) -> dict[str, Any]:
    """The `info` that came with an observation."""
    columns = episode.infos or {}
    if isinstance(columns, list):
        return _aligned(columns, len(episode), time) or {}
    return _entries_at(columns, len(episode), time)


def _entries_at(columns: dict[str, Any], steps: int, time: int) -> dict[str, Any]:
    entries = {
        key: _entries_at(column, steps, time) if isinstance(column, dict) else _aligned(column, steps, time)
        for key, column in columns.items()
    }
    return {key: value for key, value in entries.items() if value is not None}


def _aligned(column: Any, steps: int, time: int) -> Any:
    """A column has a value for each observation, or for all but the first. Any other is left out."""
    length = len(column) if isinstance(column, list) or np.ndim(column) else 0
    index = time - (length == steps)
    return at(column, index) if length in (steps, steps + 1) and index >= 0 else None


def check_is_lossless(dataset: Any, name: str, fields: list[Field]) -> None:
    """JPEG turns ids into other ids, and in a picture it hides small changes and adds false ones."""
    from minari.dataset.minari_storage import is_image_space

    for field in fields if dataset.storage.jpeg_encoding else ():
        if is_image_space(leaf_of(dataset.observation_space, field)):
            raise DsrError(
                f"data={name} stores {field.name} as JPEG, which would give false events. Record it again "
                "with jpeg_encoding=False, or leave that part out with env.keys."
            )


class Logged(gymnasium.Env):
    """A seed chooses the episode. `info` has the action that was really taken."""

    def __init__(self, data: str) -> None:
        self.dataset, self.index = open_dataset(data), -1
        self.observation_space, self.action_space = self.dataset.observation_space, self.dataset.action_space

    @property
    def shows_tile_codes(self) -> bool:
        """Does it hold MiniGrid's views?"""
        parts = [part for part in parts_of(self.observation_space) if isinstance(part.space, spaces.Box)]
        views = [leaf_of(self.dataset[0].observations, part) for part in parts if len(part.space.shape) == 3]
        return any(view.dtype == np.uint8 and are_tile_codes(view) for view in views)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.index = (self.index + 1 if seed is None else seed) % len(self.dataset)
        self.episode, self.time = self.dataset[self.index], 0
        return (
            (at(self.episode.observations, 0), info_at(self.episode, 0))
            if len(self.episode)
            else self.reset()
        )

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        episode, step = self.episode, self.time
        self.time += 1
        info = info_at(episode, self.time) | {LOGGED_ACTION: at(episode.actions, step)}
        is_last = self.time == len(episode)
        terminated = is_last and bool(episode.terminations[step])
        return (
            at(episode.observations, self.time),
            float(np.sum(episode.rewards[step])),
            terminated,
            is_last and not terminated,
            info,
        )


def env_of(name: str) -> dict[str, Any]:
    """The settings of the env that logged a dataset, or else of the one that plays it back.

    Only a registered env with no further wrappers is made, so a dataset cannot have any code imported.
    """
    dataset = open_dataset(name)
    logged = dataset.env_spec
    if logged and not logged.additional_wrappers and (usual := registered(logged.id)):
        kwargs = {key: value for key, value in logged.kwargs.items() if value != usual.kwargs.get(key)}
        kwargs.pop("render_mode", None)
        limit = logged.max_episode_steps if logged.max_episode_steps != usual.max_episode_steps else None
        settings = {"id": logged.id, "kwargs": kwargs, "max_steps": limit}
        # An interpolation could read an environment variable.
        if "${" not in str(settings) and _fits(dataset, logged.id, kwargs):
            return settings
    return {"id": LOGGED_ENV, "kwargs": {"data": str(Path(dataset.storage.data_path).resolve())}}


def _fits(dataset: Any, name: str, kwargs: dict[str, Any]) -> bool:
    try:
        with closing(gymnasium.make(name, **kwargs)) as env:
            return not mismatch(dataset, env)
    except Exception:  # Its packages may be missing, or its arguments out of date.
        return False


def mismatch(dataset: Any, env: gymnasium.Env) -> str:
    """How the dataset's spaces differ from the env's, if they do. Text is not compared."""

    def sizes(space: spaces.Space) -> dict[str, Any]:
        parts = [part for part in parts_of(space) if not isinstance(part.space, TEXT)]
        return {part.name: getattr(part.space, "n", None) or part.space.shape for part in parts}

    for name in ("observation_space", "action_space"):
        if sizes(logged := getattr(dataset, name)) != sizes(own := getattr(env, name)):
            return f"its {name.replace('_', ' ')} is {logged}, and the env's is {own}"
    return ""
