"""Pictures of events: before and after, as the env draws them, in the order in which they come."""

from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from dsr.analysis.drawing import as_image
from dsr.analysis.episodes import Episode
from dsr.analysis.subgoal import Found
from dsr.runs.run import SavedRun

MOST_COLUMNS, FRAME_SIDE, MOST_ENTRIES = 8, 640, 4
"""The subgoals in a figure, the side of a frame in pixels, and the entries of a vector that are listed."""
MARGIN = 0.09
"""What a close-up shows around the change, as a share of the frame."""
Moment = tuple[Episode, int]
Numbered = list[tuple[int, Found]]


class Column(NamedTuple):
    number: int
    subgoal: Found
    moment: Moment
    note: str


def kinds(run: SavedRun, found: Numbered, episodes: list[Episode]) -> Figure:
    """Every subgoal, in the order in which successful episodes pass them. One that none passes comes last."""
    counted = {index for index, episode in enumerate(episodes) if episode.success} or set(
        range(len(episodes))
    )
    name = "successful episodes" if any(episode.success for episode in episodes) else "episodes"
    columns = []
    for number, each in found[:MOST_COLUMNS]:
        firsts = {index: step for index, step in sorted(each.moments, reverse=True) if index in counted}
        time = np.median([(1 + step) / episodes[index].length for index, step in firsts.items()] or [2])
        note = f"in {len(firsts)} of {len(counted)}" + (f", {time:.0%} of the way" if firsts else "")
        index, step = each.moments[0]
        columns.append((time, Column(number, each, (episodes[index], step), note)))
    columns.sort(key=lambda column: column[0])
    return _sheet(run, [column for _, column in columns], f"Subgoals, in the order in which {name} pass them")


def one_episode(run: SavedRun, found: Numbered, episodes: list[Episode]) -> Figure:
    """The subgoals of one episode. It prefers a successful one, then many kinds, then a short one."""
    passed: dict[int, list[Column]] = {}
    for number, each in found:
        for index, step in each.moments:
            passed.setdefault(index, []).append(
                Column(number, each, (episodes[index], step), f"step {step + 1}")
            )

    def merit(index: int) -> tuple[bool, int, int]:
        kinds_passed = len({column.number for column in passed[index]})
        return bool(episodes[index].success), kinds_passed, -episodes[index].length

    best = max(passed, key=merit)
    columns = sorted(passed[best], key=lambda column: column.moment[1])[:MOST_COLUMNS]
    return _sheet(run, columns, f"One {'successful ' if episodes[best].success else ''}episode")


def _sheet(run: SavedRun, columns: list[Column], title: str) -> Figure:
    figure = Figure((max(2.2 * len(columns), 6), 7), layout="constrained")
    figure.suptitle(title)
    panels = figure.subplots(3, len(columns), squeeze=False)
    for (whole, *sides), column in zip(panels.T, columns, strict=True):
        cause = "" if column.subgoal.action is None else f": {_action_name(run, column.moment)}"
        whole.set_title(
            f"{column.number}. {column.subgoal.kind}{cause}\n{column.note}", fontsize=10, parse_math=False
        )
        if frames := _frames(run, column.moment):
            _show_change(whole, sides, frames)
        else:
            _show_entries(sides, column.moment)
    for axes in panels.flat:
        axes.set(xticks=[], yticks=[])
    for axes, label in zip(panels[:, 0], ("where", "before", "after"), strict=True):
        axes.set_ylabel(label)
    return figure


def _action_name(run: SavedRun, moment: Moment) -> str:
    (episode, step), spec = moment, run.snapshot.spec.action
    action = episode.actions[step]
    with closing(run.make_env()) as env:
        world: Any = env.unwrapped
        if hasattr(world, "get_action_meanings"):
            names = [str(name).lower() for name in world.get_action_meanings()]
        else:
            names = [each.name for each in getattr(world, "actions", ()) if hasattr(each, "name")]
    return names[int(action)] if [len(names)] == spec.sizes else f"action {spec.to_env(action)}"


def _frames(run: SavedRun, moment: Moment) -> list[np.ndarray]:
    """The frames before and after a step, drawn by playing its episode again.

    If the env cannot draw, or the episode goes another way this time, they are the observed images.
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
        if frames and np.array_equal(state[key], episode.states[step + 1][key]):
            return [*frames, np.array(as_image(env.render(), FRAME_SIDE).convert("RGB"))]
    seen = [state["pixels"] for state in episode.states[step : step + 2] if "pixels" in state]
    return [np.dstack(list(planes) if len(planes) == 3 else [planes[-1]] * 3) for planes in seen]


def _show_change(whole: Axes, sides: list[Axes], frames: list[np.ndarray]) -> None:
    """The close-up is on the strongest changes: a door that opens also lights a whole room a little."""
    change = np.abs(frames[0].astype(int) - frames[1]).max(-1)
    rows, columns = np.nonzero(change >= 0.6 * change.max())
    corners = np.array([[columns.min(), rows.min()], [columns.max(), rows.max()]])
    size = np.array(change.shape[::-1])
    side = np.minimum(np.ptp(corners, axis=0).max() + 2 * MARGIN * size.max(), size)
    left, top = np.clip(corners.mean(0) - side / 2, 0, size - side) - 0.5
    whole.imshow(frames[0])
    whole.add_patch(Rectangle((left, top), *side, fill=False, edgecolor="#ff00c8", linewidth=2))
    for axes, frame in zip(sides, frames, strict=True):
        axes.imshow(frame)
        axes.set(xlim=(left, left + side[0]), ylim=(top + side[1], top))


def _show_entries(sides: list[Axes], moment: Moment) -> None:
    episode, step = moment
    key = "vector" if "grid" not in episode.states[0] else "grid"
    before, after = (state[key].ravel().astype(float) for state in episode.states[step : step + 2])
    changed = [i for i in np.argsort(-np.abs(after - before))[:MOST_ENTRIES] if after[i] != before[i]]
    for axes, values in zip(sides, (before, after), strict=True):
        text = "\n".join(f"{key}[{i}] = {values[i]:.3g}" for i in changed)
        axes.text(0.5, 0.5, text, ha="center", va="center", transform=axes.transAxes)
