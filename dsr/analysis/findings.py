"""A run's subgoals, as fresh episodes of its policy meet them."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from tensordict import TensorDict

from dsr.analysis import story
from dsr.analysis.episodes import FIRST_HELD_OUT_SEED, Episode, play
from dsr.analysis.figures import Plane
from dsr.analysis.options import cell_means
from dsr.analysis.place_figure import place_graphs
from dsr.envs.observations import shown_position
from dsr.runs.run import Run
from dsr.subgoals.found import Found, Subgoal

MOST_EPISODES, MOST_STEPS = 50, 1000
MOST_EPISODES_OF_FRAMES = 10
FIGURE_NAMES = {"events", "events_of_one_episode", "places"}


class Findings:
    def __init__(self, run: Run, seeds: range) -> None:
        self.run, self.seeds = run, seeds
        self.episodes: list[Episode] = []
        """Empty if its subgoals needed no play."""
        with torch.no_grad():
            self.found: list[Found] = run.bonus.found(lambda: self.batches)

    @cached_property
    def batches(self) -> list[TensorDict]:
        self.episodes = play(self.run, self.seeds, MOST_STEPS, keep_states=True)
        return [episode.batch() for episode in self.episodes]

    def plain(self) -> list[dict[str, Any]]:
        """What `subgoals.json` holds."""
        rows = []
        for each in self.found:
            position = shown_position(
                self.run.snapshot.spec, {key: v.numpy() for key, v in each.state.items()}
            )
            rows.append(Subgoal(each.kind, None, position, each.score, each.visits).plain())
        return rows

    @torch.no_grad()
    def maps(self) -> dict[str, np.ndarray]:
        """For each cell, the steps that reached it and their mean salience; NaN where none did."""
        if not (self.found and self.run.snapshot.spec.has_coordinates):
            return {}
        positions = torch.cat([batch["next", "position"][0] for batch in self.batches]).numpy()
        salience = torch.cat([self.run.bonus.salience_of(batch) for batch in self.batches]).numpy()
        plane = Plane.of(self.run, positions)
        cells = plane.cells(positions).clip(0, np.subtract(plane.shape, 1))
        visits = np.zeros(plane.shape, np.int64)
        np.add.at(visits, tuple(cells.T), 1)
        return {
            "extent": plane.extent,
            "visits": visits,
            "salience": cell_means(cells, salience, plane.shape),
        }

    def figures(self) -> dict[str, Callable[[], Figure]]:
        figures: dict[str, Callable[[], Figure]] = {}
        if any(each.moments for each in self.found if each.kind in story.KINDS):
            figures["events"] = partial(story.kinds, self.run, self.found, self.episodes)
            figures["events_of_one_episode"] = partial(story.one_episode, self.run, self.found, self.episodes)
        if places := self.run.bonus.places():
            first = 1 + [each.kind for each in self.found].index("place")
            figures["places"] = partial(place_graphs, self.run, places, first)
        return figures


def usual_seeds(run: Run) -> range:
    most = MOST_EPISODES_OF_FRAMES if "pixels" in run.snapshot.spec.shapes else MOST_EPISODES
    return range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + min(run.config.eval_episodes, most))


def find(run: Run, seeds: range) -> Findings:
    """The run's own findings, if these are their seeds."""
    return run.findings if seeds == usual_seeds(run) else Findings(run, seeds)
