"""How well a reacher puts each thing where it is asked to, and the figure of where it can."""

from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from dsr.analysis.drawing import grid_of_panels
from dsr.analysis.episodes import play
from dsr.analysis.results import Evaluation
from dsr.analysis.run import Run
from dsr.analysis.skills import MOST_STEPS
from dsr.envs.coordinates import entry_labels
from dsr.envs.goals import ACHIEVED, DESIRED
from dsr.envs.observations import stack
from dsr.methods.subgoals.events.objects.thing import Thing
from dsr.methods.subgoals.reaching.atlas import Atlas
from dsr.methods.subgoals.reaching.chart import Chart
from dsr.methods.subgoals.reaching.wishes import covers_the_task

MOST_SCORED = 8
"""At most this many things are scored and drawn."""


class Requests(NamedTuple):
    """One thing's goals [requests, entries], each from a fresh episode that did not begin there."""

    thing: Thing
    chart: Chart
    goals: np.ndarray
    is_met: np.ndarray
    is_met_by_chance: np.ndarray
    """The control: an episode that was asked for another goal has come to this one."""


def score_goals(run: Run, seeds: range) -> Evaluation:
    """The objects are scored, or if there are none, the body."""
    atlas: Atlas = run.snapshot.network().atlas
    pairs = list(zip(atlas.things, atlas.charts, strict=True))
    objects = [(thing, chart) for thing, chart in pairs if not thing.is_body]
    scored = [_requests(run, atlas, *pair, seeds) for pair in (objects or pairs)[:MOST_SCORED]]
    evaluation = Evaluation()
    if scored := [each for each in scored if len(each.goals)]:
        evaluation.metrics = {
            "position_success": float(np.mean([each.is_met.mean() for each in scored])),
            "position_success_by_chance": float(np.mean([each.is_met_by_chance.mean() for each in scored])),
        }
        evaluation.figures["positions"] = partial(positions_figure, scored, atlas)
    if covers_the_task(atlas):
        episodes = play(run, seeds, goals=[{ACHIEVED: DESIRED}] * len(seeds))
        if any(each.success is not None for each in episodes):
            evaluation.metrics["goal_success"] = float(np.mean([bool(each.success) for each in episodes]))
    return evaluation


def _requests(run: Run, atlas: Atlas, thing: Thing, chart: Chart, seeds: range) -> Requests:
    """Goals are the centres of cells, all with the same odds. One is met within the radius of its cell."""
    cells = np.random.default_rng(seeds[0]).choice(np.flatnonzero(chart.can_return), len(seeds))
    goals, labels = chart.centres[cells], [entry_labels(atlas.present.spec)[entry] for entry in thing.entries]
    asked: list[Any] = [dict(zip(labels, goal.tolist(), strict=True)) for goal in goals]
    episodes = play(run, seeds, MOST_STEPS, keep_states=True, goals=asked)
    paths = [atlas.present.of(stack(each.states))["vector"][:, thing.entries] for each in episodes]
    # [episode, goal]: whether it ever came there, and whether it began there.
    distances = [np.linalg.norm(path[:, None] - goals, axis=-1) for path in paths]
    has_come = np.array([each.min(0) <= chart.radius for each in distances])
    is_far = np.array([each[0] > 2 * chart.radius for each in distances])
    is_other = is_far & (cells[:, None] != cells)
    by_chance = (has_come & is_other).sum(0) / is_other.sum(0).clip(min=1)
    counts = is_far.diagonal()
    return Requests(thing, chart, goals[counts], has_come.diagonal()[counts], by_chance[counts])


def positions_figure(scored: list[Requests], atlas: Atlas) -> Figure:
    """A thing with three entries is shown from two sides."""
    views = [(each, pair) for each in scored for pair in _sides(len(each.thing.entries))]
    figure, panels = grid_of_panels("Where each thing can be put", len(views), side=3.8, most_columns=3)
    for axes, (each, pair) in zip(panels, views, strict=True):
        _draw(axes, each, pair)
        names = [entry_labels(atlas.present.spec)[each.thing.entries[axis]] for axis in pair]
        rates = f"{each.is_met.mean():.0%} on request, {each.is_met_by_chance.mean():.0%} by chance"
        axes.set_title(f"{each.thing.name(atlas.present.spec)}\n{rates}", fontsize=9, parse_math=False)
        axes.set_xlabel(names[0], parse_math=False)
        axes.set_ylabel(names[1], parse_math=False) if len(pair) > 1 else axes.set_yticks([])
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    return figure


def _sides(entries: int) -> list[tuple[int, ...]]:
    return list(combinations(range(entries), min(2, entries)))[:2]


def _draw(axes: Axes, requests: Requests, pair: tuple[int, ...]) -> None:
    def flat(points: np.ndarray) -> np.ndarray:
        return np.pad(points[:, list(pair)], ((0, 0), (0, 2 - len(pair))))

    chart, goals = requests.chart, flat(requests.goals)
    centres, links = flat(chart.centres), chart.links[chart.can_return[chart.links].all(1)]
    axes.add_collection(LineCollection(list(centres[links]), colors="#dddddd", linewidths=0.5, zorder=0))
    axes.plot(*centres[chart.can_return].T, ".", markersize=3, color="#999999", label="it has been here")
    axes.plot(*goals[requests.is_met].T, "o", markersize=5, color="#1f77b4", label="put here on request")
    axes.plot(*goals[~requests.is_met].T, "x", color="#d62728", label="asked for in vain")
