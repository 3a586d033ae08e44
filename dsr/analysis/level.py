"""The one layout that a run's maps show. Episodes of different layouts never share a map."""

import warnings
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from dsr.analysis.alignment import Line, Picture, aligned, changed
from dsr.analysis.drawing import as_image
from dsr.analysis.episodes import FIRST_HELD_OUT_SEED
from dsr.envs.coordinates import coordinates
from dsr.envs.grid.stock import has_one_layout
from dsr.envs.gym.probes import random_play
from dsr.errors import DsrWarning
from dsr.runs.run import SavedRun

COMPARED_SEEDS = range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + 6)
"""If resets with these seeds all look the same, the env is taken to have one layout."""
WALKS, STEPS_OF_A_WALK, HOLD = 6, 40, 4
"""Aligning the env's picture takes this many random walks, of this many steps, holding each action this long.
"""
PICTURE_SIDE, TILE_SIDE = 320, 16
NO_LAYOUT_KEYS = {"max_steps", "subprocesses", "cell_size", "success", "success_at", "goal", "random_start"}
"""The settings of an env that do not change its layout."""
_levels: WeakKeyDictionary[SavedRun, "Level"] = WeakKeyDictionary()


@dataclass
class Level:
    is_shared: bool | None
    """Whether every episode has this layout. `None` if the env gives no way to tell."""
    seed: int = FIRST_HELD_OUT_SEED
    tiles: np.ndarray | None = None
    picture: Picture | None = None
    was_pretrained_elsewhere: bool = False

    @property
    def owns_subgoals(self) -> bool:
        """As far as is known, the run's places and pellets were found on this layout."""
        return self.is_shared is not False and not self.was_pretrained_elsewhere

    def kept_by(self, run: SavedRun) -> SavedRun:
        """The same run, in an env that is reset to this layout in every episode."""
        return run if self.is_shared else run.on_layout(self.seed)


def level_of(run: SavedRun) -> Level:
    if run not in _levels:
        _levels[run] = _surveyed(run)
    return _levels[run]


def map_axes(run: SavedRun) -> list[int]:
    return run.config.figures.axes or run.snapshot.spec.map_axes


def chosen_points(run: SavedRun, positions: np.ndarray) -> np.ndarray:
    """The two coordinates that maps show: [n, 2]. If there is only one, the second is 0."""
    points = coordinates(run.snapshot.spec, positions)
    return np.pad(points, ((0, 0), (0, 1)))[:, map_axes(run)]


def _surveyed(run: SavedRun) -> Level:
    spec, chosen = run.snapshot.spec, run.config.figures.layout_seed
    fixed = getattr(run.config.env, "layout_seed", None)
    if not spec.position or spec.position.source == "thumbnail":
        # Such an env gets no map, so its layouts need not be told apart.
        return Level(is_shared=True)
    seed = next(each for each in (chosen, fixed, FIRST_HELD_OUT_SEED) if each is not None)
    level = Level(None if fixed is None else seed == fixed, seed)
    if source := run.snapshot.source:
        earlier, own = (each.env.model_dump(exclude=NO_LAYOUT_KEYS) for each in (source.config, run.config))
        level.was_pretrained_elsewhere = earlier != own
    kept = run.on_layout(seed)
    if spec.position.source == "agent":
        if level.is_shared is None:
            with closing(run.make_env()) as env:
                level.is_shared = has_one_layout(env)
        if run.config.figures.axes in (None, [0, 1]):
            level.tiles = kept.backend.level()
            level.picture = _grid_picture(kept) if level.tiles is None else None
    elif spec.has_coordinates:
        try:
            level.picture = _picture(kept)
        except Exception as error:
            warnings.warn(
                f"Maps have no background: {type(error).__name__}: {error}", DsrWarning, stacklevel=1
            )
        if spec.layout_varies and level.is_shared is None:
            level.is_shared = False
        if level.picture and level.is_shared is None:
            level.is_shared = _same_pictures(run, level.picture)
    return level


def _grid_picture(run: SavedRun) -> Picture:
    env, _, _ = run.backend.started(0)
    env.close()
    world: Any = env.unwrapped
    line = Line(TILE_SIDE, (TILE_SIDE - 1) / 2)
    return Picture(world.grid.render(TILE_SIDE, (-1, -1)), line, line)


def _shot(run: SavedRun, env: Any, observation: Any, info: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    position = run.backend.read(run.snapshot.spec, env, observation, info)["position"]
    frame = np.array(as_image(env.render(), PICTURE_SIDE).convert("RGB"))
    return frame, chosen_points(run, position[None])[0]


def _picture(run: SavedRun) -> Picture | None:
    """The env's picture, aligned with the map's axes on short random walks."""
    shots, goes_on = [], []
    with closing(run.make_env(render=True)) as env:
        if env.render_mode != "rgb_array":
            return None
        for walk in range(WALKS):
            for step in islice(random_play(env, walk, HOLD), STEPS_OF_A_WALK + 1):
                shots.append(_shot(run, env, step.observation, step.info))
                goes_on.append(True)
                if step.has_ended:
                    break
            goes_on[-1] = False
    return aligned([frame for frame, _ in shots], np.array([point for _, point in shots]), goes_on)


def _same_pictures(run: SavedRun, picture: Picture) -> bool:
    with closing(run.make_env(render=True)) as env:
        for seed in COMPARED_SEEDS:
            frame, point = _shot(run, env, *env.reset(seed=seed))
            if frame.shape != picture.image.shape:
                return False
            if (changed(frame, picture.image) & ~picture.covered(point)).mean() > 1e-3:
                return False
    return True
