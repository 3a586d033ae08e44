"""A run's subgoals, as fresh episodes of its policy meet them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
import torch
from matplotlib.figure import Figure
from tensordict import TensorDict
from torch import Tensor

from dsr.analysis.episodes import FIRST_HELD_OUT_SEED, Episode, play
from dsr.analysis.level import level_of
from dsr.analysis.subgoal import Found, HeldOutEpisodes, Subgoal
from dsr.analysis.subgoal_map import SubgoalMap
from dsr.envs.observations import Arrays
from dsr.errors import DsrError
from dsr.runs.run import SavedRun

MOST_EPISODES, MOST_STEPS = 50, 1000
"""Subgoals are counted on at most this many held-out episodes, each cut at this many steps."""
MOST_EPISODES_OF_FRAMES = 10
"""Fewer episodes are kept of an env that shows images, to save memory."""
NO_EVENTS = "This run has no events. Give a run of stage=subgoal_discovery, or one with bonus=subgoals."


Figures = dict[str, Callable[[], Figure]]
"""Each figure's name, and the function that draws it."""


class SubgoalSet:
    """What a method tells of its subgoals. Every bonus is one, and overrides whatever it can tell."""

    notable = 0.5
    """The salience from which the GIF marks a step."""
    map_background: Literal["visits", "salience"] = "visits"
    """What the map shows under the subgoals."""
    figure_names: tuple[str, ...] = ("map",)
    """Every figure that `figures` may return. When a run is extended, those that it no longer has go."""

    def salience_of(self, episode: TensorDict) -> Tensor:
        """How much of a subgoal each step of one episode [1, time] is: [time]."""
        return torch.zeros(episode.shape[1])

    def ids_of(self, episode: TensorDict) -> np.ndarray:
        """The id of the subgoal that each step of one episode [1, time] reached, or -1."""
        raise DsrError(NO_EVENTS)

    def listed(self) -> list[Found]:
        """Its subgoals that have ids and names, without playing any episode."""
        raise DsrError(NO_EVENTS)

    def plan(self, state: Arrays, id: int) -> list[int]:
        """The ids of the events that would be done, from this state, to reach that subgoal."""
        raise DsrError(NO_EVENTS)

    def named_events(self) -> list[Found]:
        """Those that are things that happen."""
        return [each for each in self.listed() if each.is_step]

    def switch_off(self, subgoals: Sequence[int | str]) -> None:
        """Stop paying for these subgoals, given by id or name."""
        raise DsrError("Only events and places can be ignored, and this run has another kind of subgoal.")

    def found(self, held_out: HeldOutEpisodes) -> list[Found]:
        """Its subgoals, best first."""
        return []

    def figures(self, findings: "Findings") -> Figures:
        return {"map": lambda: findings.map.figure(self.map_background)} if findings.has_maps else {}

    def final_metrics(self) -> dict[str, float]:
        """Numbers for the run's summary."""
        return {}

    def map_positions(self) -> list[np.ndarray]:
        """More positions [n, entries] that its figures show, and that a map must therefore cover."""
        return []

    def distance_between(self, a: dict[str, Tensor], b: dict[str, Tensor]) -> Tensor:
        raise DsrError("This run has no distance. Load an ee_pretrain run, or one with bonus=pellets.")


class Findings:
    """A run's subgoals, and the held-out episodes in which they are counted.

    If the layout may change between episodes, the first half of them keep the layout that maps show.
    """

    def __init__(self, run: SavedRun, subgoals: SubgoalSet, seeds: range) -> None:
        self.run, self.subgoals, self.seeds = run, subgoals, seeds
        self.episodes: list[Episode] = []
        """The episodes that have been played so far. None is played until a method asks for them."""
        with torch.no_grad():
            self.found: list[Found] = subgoals.found(self.held_out)

    def held_out(self, one_layout: bool = False) -> list[TensorDict]:
        level, seeds = level_of(self.run), self.seeds
        kept = len(seeds) if level.is_shared else (len(seeds) + 1) // 2
        if not self.episodes:
            self.episodes += play(level.kept_by(self.run), seeds[:kept], MOST_STEPS, keep_states=True)
        if not one_layout:
            self.episodes += play(self.run, seeds[len(self.episodes) :], MOST_STEPS, keep_states=True)
        return [episode.batch() for episode in self.episodes[: kept if one_layout else None]]

    def plain(self) -> list[dict[str, Any]]:
        """The subgoals as plain data, for `subgoals.json`."""
        return [
            Subgoal.of(each, rank, self.run.snapshot.spec).plain() for rank, each in enumerate(self.found)
        ]

    @cached_property
    def map(self) -> SubgoalMap:
        episodes, source = self.held_out(one_layout=True), self.subgoals
        return SubgoalMap(self.run, self.found, episodes, source.salience_of, source.map_positions())

    @property
    def has_maps(self) -> bool:
        return bool(self.found or self.episodes) and self.run.snapshot.spec.has_coordinates

    def maps(self) -> dict[str, np.ndarray]:
        return self.map.arrays() if self.has_maps else {}

    def figures(self) -> Figures:
        return self.subgoals.figures(self)


def usual_seeds(run: SavedRun) -> range:
    most = MOST_EPISODES_OF_FRAMES if "pixels" in run.snapshot.spec.shapes else MOST_EPISODES
    return range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + min(run.config.eval_episodes, most))
