"""A run's subgoals, as fresh episodes of its policy meet them."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from tensordict import TensorDict

from dsr.analysis import story
from dsr.analysis.atlas import Atlas
from dsr.analysis.episodes import FIRST_HELD_OUT_SEED, Episode, play
from dsr.analysis.level import level_of
from dsr.analysis.place_figure import place_graphs
from dsr.envs.coordinates import shown_position
from dsr.runs.run import Run
from dsr.subgoals.found import Found, Subgoal

MOST_EPISODES, MOST_STEPS = 50, 1000
MOST_EPISODES_OF_FRAMES = 10
FIGURE_NAMES = {"events", "events_of_one_episode", "map", "places"}


class Findings:
    """Where layouts may differ, the first half of its episodes keep the one that maps show."""

    def __init__(self, run: Run, seeds: range) -> None:
        self.run, self.seeds = run, seeds
        self.episodes: list[Episode] = []
        """Those that have been asked for."""
        with torch.no_grad():
            self.found: list[Found] = run.bonus.found(self.tour)

    def tour(self, one_layout: bool = False) -> list[TensorDict]:
        level, seeds = level_of(self.run), self.seeds
        kept = len(seeds) if level.is_shared else (len(seeds) + 1) // 2
        if not self.episodes:
            self.episodes += play(level.kept_by(self.run), seeds[:kept], MOST_STEPS, keep_states=True)
        if not one_layout:
            self.episodes += play(self.run, seeds[len(self.episodes) :], MOST_STEPS, keep_states=True)
        return [episode.batch() for episode in self.episodes[: kept if one_layout else None]]

    def plain(self) -> list[dict[str, Any]]:
        """What `subgoals.json` holds."""
        rows = []
        for each in self.found:
            position = shown_position(
                self.run.snapshot.spec, each.state.get("position", torch.zeros(0)).numpy()
            )
            rows.append(Subgoal(each.kind, None, position, each.score, each.visits).plain())
        return rows

    @cached_property
    def atlas(self) -> Atlas:
        return Atlas(self.run, self.found, self.tour(one_layout=True))

    @property
    def has_maps(self) -> bool:
        return bool(self.found or self.episodes) and self.run.snapshot.spec.has_coordinates

    def maps(self) -> dict[str, np.ndarray]:
        return self.atlas.arrays() if self.has_maps else {}

    def figures(self) -> dict[str, Callable[[], Figure]]:
        figures: dict[str, Callable[[], Figure]] = {}
        if not (self.found or self.episodes):
            return figures
        # A place that was found on other layouts is only a view that they have in common.
        kinds = ("event", "place") if level_of(self.run).owns_subgoals else ("event",)
        if told := [
            (number, each) for number, each in enumerate(self.found, 1) if each.kind in kinds and each.moments
        ]:
            figures["events"] = partial(story.kinds, self.run, told, self.episodes)
            figures["events_of_one_episode"] = partial(story.one_episode, self.run, told, self.episodes)
        if self.has_maps and not self.run.has_partitions:
            figures["map"] = lambda: self.atlas.subgoal_map()
        if places := self.run.bonus.places():
            first = 1 + [each.kind for each in self.found].index("place")
            figures["places"] = lambda: place_graphs(
                places, first, self.atlas.plane if self.has_maps else None
            )
        return figures


def usual_seeds(run: Run) -> range:
    most = MOST_EPISODES_OF_FRAMES if "pixels" in run.snapshot.spec.shapes else MOST_EPISODES
    return range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + min(run.config.eval_episodes, most))


def find(run: Run, seeds: range) -> Findings:
    """The run's own findings, if these are their seeds."""
    return run.findings if seeds == usual_seeds(run) else Findings(run, seeds)
