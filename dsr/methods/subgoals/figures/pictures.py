"""One subgoal's before and after: as the env draws them, as it is observed, or as named entries."""

import textwrap
from contextlib import closing
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from minigrid.core.grid import Grid

from dsr.analysis.drawing import as_image
from dsr.analysis.episodes import Episode
from dsr.envs.coordinates import decoded, vector_names
from dsr.envs.observations import Arrays, stack
from dsr.envs.spec import EnvSpec
from dsr.methods.subgoals.events.factors import Factors
from dsr.runs.run import SavedRun

FRAME_SIDE, TILE_SIDE, MOST_ENTRIES = 640, 16, 4
"""The sides of a frame and of a board's cell in pixels, and the entries of a vector that are listed."""
LONGEST_LINE = 18
"""The letters that fit across a picture."""
MARGIN = 0.09
"""What a close-up shows around the change, as a share of the frame."""
Moment = tuple[Episode, int]


class Sides(NamedTuple):
    frames: list[np.ndarray]
    """Empty if there is nothing to draw."""
    texts: list[str]

    def close_up(self) -> tuple[float, float, float, float]:
        """Left, top, width and height around the strongest changes. A door also lights a room a little."""
        change = np.abs(self.frames[0].astype(int) - self.frames[1]).max(-1)
        rows, columns = np.nonzero(change >= 0.6 * change.max())
        corners = np.array([[columns.min(), rows.min()], [columns.max(), rows.max()]])
        size = np.array(change.shape[::-1])
        side = np.minimum(np.ptp(corners, axis=0).max() + 2 * MARGIN * size.max(), size)
        left, top = np.clip(corners.mean(0) - side / 2, 0, size - side) - 0.5
        return left, top, *side

    def show(self, panels: list[Axes]) -> None:
        for axes in panels:
            axes.set(xticks=[], yticks=[])
        if not self.frames:
            for axes, text in zip(panels, self.texts, strict=True):
                axes.text(
                    0.5,
                    0.5,
                    text,
                    ha="center",
                    va="center",
                    fontsize=7,
                    parse_math=False,
                    transform=axes.transAxes,
                )
            return
        left, top, width, height = self.close_up()
        for axes, frame in zip(panels, self.frames, strict=True):
            axes.imshow(frame, interpolation="nearest")
            axes.set(xlim=(left, left + width), ylim=(top + height, top))


def sides_of(
    run: SavedRun, factors: Factors, states: list[Arrays], moment: Moment | None, factor: int | None
) -> Sides:
    """`states` are an example's two sides, and `factor` is the one that shows its event."""
    frames = _rendered(run, moment) if moment else []
    return Sides(
        frames or _observed(factors, states, factor), _entries(factors.spec, states, factors, factor)
    )


def _rendered(run: SavedRun, moment: Moment) -> list[np.ndarray]:
    """The frames before and after a step, drawn by playing its episode again.

    There are none if the env cannot draw, or if the episode goes another way this time.
    """
    (episode, step), spec, frames = moment, run.snapshot.spec, []
    env, observation, info = episode.backend.started(episode.seed, render=True)
    with closing(env):
        for time, action in enumerate(episode.actions[: step + 1]):
            if time == step and env.render_mode == "rgb_array":
                frames.append(np.array(as_image(env.render(), FRAME_SIDE).convert("RGB")))
            observation, _, terminated, truncated, info = env.step(spec.action.to_env(action))
            if terminated or truncated:
                break
        state, key = run.backend.read(spec, env, observation, info), "position" if spec.position else "pixels"
        if not (frames and np.array_equal(state[key], episode.states[step + 1][key])):
            return []
        frames.append(np.array(as_image(env.render(), FRAME_SIDE).convert("RGB")))
    return [] if np.array_equal(frames[0], frames[1]) else frames


def _observed(factors: Factors, states: list[Arrays], factor: int | None) -> list[np.ndarray]:
    """The image or the board that shows the event. For a place, it is any that has changed."""
    values = factors.values(stack(states))
    parts = [part for part in factors.parts if part.is_board or part.form == "image"]
    if factor is not None or (values[0] != values[1]).any():  # A place may have only one example.
        parts = [part for part in parts if (np.abs(np.diff(values[:, part.factors], axis=0)) > 0).any()]
    part = next((part for part in parts if factor is None or part is factors.part_of(factor)), None)
    if part is None:
        return []
    if part.form == "image":
        return [
            np.dstack(list(planes) if len(planes) == 3 else [planes[-1]] * 3)
            for planes in stack(states)["pixels"]
        ]
    if part.form == "grid":
        views = [Grid.decode(state["grid"]) for state in states]
        return [view.render(TILE_SIDE, (-1, -1), highlight_mask=is_seen) for view, is_seen in views]
    boards = values[:, part.factors].reshape(2, -1, part.shape[-1])
    _, symbols, counts = np.unique(boards, return_inverse=True, return_counts=True)
    colours = matplotlib.colormaps["tab20"](np.argsort(np.argsort(-counts))[symbols] % 20, bytes=True)
    return list(colours[..., :3].repeat(TILE_SIDE, 1).repeat(TILE_SIDE, 2))


def _entries(spec: EnvSpec, states: list[Arrays], factors: Factors, factor: int | None) -> list[str]:
    """The event's own entry comes first, and then the largest changes."""
    if "vector" not in states[0]:
        return ["", ""]
    names, (before, after) = vector_names(spec), decoded(spec.fields, stack(states)["vector"])
    boards = {part.field.name for part in factors.parts if part.is_board or part.form == "text"}
    sizes = np.abs(after - before) * [name.partition("[")[0] not in boards for name in names]
    if factor is not None and (part := factors.part_of(factor)).form in ("amounts", "symbols"):
        own = next(entry for entry, name in enumerate(names) if name.partition("[")[0] == part.field.name)
        sizes[own + factor - part.first] = np.inf
    changed = [entry for entry in np.argsort(-sizes)[:MOST_ENTRIES] if sizes[entry]] or spec.map_axes[
        : len(names)
    ]
    return [
        "\n".join(
            textwrap.fill(f"{names[entry]} = {values[entry]:.3g}", LONGEST_LINE, max_lines=2, placeholder="…")
            for entry in changed
        )
        for values in (before, after)
    ]
