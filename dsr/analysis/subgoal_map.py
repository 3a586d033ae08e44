"""Maps of a run's subgoals, from episodes of one layout."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from tensordict import TensorDict

from dsr.analysis.drawing import PANEL, cell_means
from dsr.analysis.panels import Panels
from dsr.analysis.plane import Plane
from dsr.analysis.subgoal import Found
from dsr.envs.observations import Arrays
from dsr.runs.run import SavedRun

MOST_MARKED = 10
"""A map marks this many of the best subgoals. The others are listed, but not drawn."""
MOST_SITES = 5
"""An event that happens in many places is marked in at most this many of them."""
LEAST_GAP = 0.12
"""The least distance between two marks of one event, as a share of the map's side."""


class Mark(NamedTuple):
    number: int
    position: np.ndarray
    panel: str


class SubgoalMap:
    """`episodes` all have one layout. They are the first of the held-out episodes that `found` refers to."""

    def __init__(
        self,
        run: SavedRun,
        found: list[Found],
        episodes: list[TensorDict],
        salience_of: Callable[[TensorDict], torch.Tensor],
        more_positions: list[np.ndarray],
    ) -> None:
        self.run, self.found, self.episodes, self.salience_of = run, found, episodes, salience_of
        keys = [*run.snapshot.spec.single_frame().shapes.keys() - {"pixels"}, "position"]
        self.states: Arrays = {
            key: torch.cat([each["next", key][0] for each in episodes]).numpy() for key in keys
        }
        self.starts = np.cumsum([0, *(each.shape[1] for each in episodes)])
        self.positions = self.states["position"]
        own = [each.state["position"].numpy()[None] for each in found if not each.is_step]
        self.plane = Plane.of(run, np.concatenate([self.positions, *own, *more_positions]))
        self.panels = Panels(run, self.states)

    @cached_property
    def titles(self) -> np.ndarray:
        """The title of each step's panel.

        Images have no entries to split by, so they split at the first event.
        """
        titles = self.panels.titles(self.states)
        if "pixels" in self.run.snapshot.spec.shapes and not any(titles):
            passed = np.zeros(len(titles), bool)
            events = [row for each in self.found if each.is_step for row in self._rows(each)]
            for row in events:
                passed[row : self.starts[np.searchsorted(self.starts, row, "right")]] = True
            return np.where(passed, "after the first event", "")
        return titles

    @cached_property
    @torch.no_grad()
    def salience(self) -> np.ndarray:
        return torch.cat([self.salience_of(each) for each in self.episodes]).numpy()

    def arrays(self, rows: np.ndarray | slice = slice(None)) -> dict[str, np.ndarray]:
        """For each cell, the steps that reached it and their mean salience; NaN where none did."""
        cells, shape = self.plane.cells(self.positions[rows]), self.plane.shape
        visits = np.zeros(shape, np.int64)
        np.add.at(visits, tuple(cells.T), 1)
        salience = cell_means(cells, self.salience[rows], shape)
        return {"extent": self.plane.extent, "visits": visits, "salience": salience}

    def _rows(self, subgoal: Found) -> list[int]:
        return [self.starts[index] + step for index, step in subgoal.moments if index < len(self.episodes)]

    @cached_property
    def marks(self) -> list[Mark]:
        """Where to draw each number.

        A subgoal from another layout is marked where these episodes reach it.
        """
        marks = []
        for rank, each in enumerate(self.found[:MOST_MARKED]):
            number = each.number(rank)
            if each.needs_one_layout and self.plane.level.is_shared is False:
                # Across layouts, a place is only a view that they have in common, and has no position.
                continue
            rows = self._rows(each)
            if each.is_step or not self.plane.level.owns_subgoals:
                # An event is drawn in the panel from which it is reached.
                for row in self.sites(rows):
                    before = row if not each.is_step or row in self.starts else row - 1
                    marks.append(Mark(number, self.positions[row], self.titles[before]))
            else:
                panel = self.titles[rows[0]] if rows else self.own_panel(each)
                marks.append(Mark(number, each.state["position"].numpy(), panel))
        return marks

    def own_panel(self, subgoal: Found) -> str:
        return self.panels.titles({key: subgoal.state[key].numpy()[None] for key in self.states})[0]

    def sites(self, rows: list[int]) -> list[int]:
        """Of these steps, one from each of the most visited cells, keeping only cells that lie apart."""
        cells = list(map(tuple, self.plane.cells(self.positions[rows]).tolist()))
        sites: list[tuple[int, ...]] = []
        for cell, _ in Counter(cells).most_common():
            gaps = [np.abs(np.subtract(cell, site) / self.plane.shape).max() for site in sites]
            if len(sites) < MOST_SITES and min(gaps, default=1) > LEAST_GAP:
                sites.append(cell)
        return [rows[cells.index(site)] for site in sites]

    def sheet(self, title: str) -> tuple[Figure, dict[str, Axes]]:
        names = sorted({*self.titles.tolist(), *(mark.panel for mark in self.marks)})
        figure = Figure((PANEL[0] * (0.2 + 0.85 * len(names)), PANEL[1] + 0.3), layout="compressed")
        seed = self.run.config.figures.layout_seed
        layout = "one layout" if seed is None else f"the layout of seed {seed}"
        figure.suptitle(title if self.plane.level.is_shared else f"{title}, on {layout}", fontsize=11)
        panels = dict(zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True))
        if len(names) > 1:
            unnamed = "with empty hands" if self.panels.shows_hands else "at first"
            for name, axes in panels.items():
                axes.set_title(name or unnamed, fontsize=10, parse_math=False)
        return figure, panels

    def mark(self, axes: Axes, panel: str | None = None) -> None:
        taken = Counter[bytes]()
        for mark in self.marks:
            if panel in (None, mark.panel):
                cell = self.plane.cells(mark.position[None]).tobytes()
                self.plane.number(axes, self.plane.drawn(mark.position[None])[0], mark.number, taken[cell])
                taken[cell] += 1

    def figure(self, background: str) -> Figure:
        """The subgoals' numbers, over `visits` or `salience`."""
        title = (
            "Subgoals, by id" if any(each.name for each in self.found) else "Subgoals, numbered best first"
        )
        figure, panels = self.sheet(title if self.found else "No subgoal was found")
        by_salience = background == "salience"
        maps = {name: self.arrays(self.titles == name)[background] for name in panels}
        most = max(np.nan_to_num(each).max() for each in maps.values())
        scale = Normalize(0, most) if by_salience else LogNorm(1, max(most, 10))
        for name, axes in panels.items():
            image = self.plane.paint(axes, maps[name], cmap="magma" if by_salience else "cool", norm=scale)
            self.mark(axes, name)
            self.plane.frame(axes)
        figure.colorbar(image, ax=list(panels.values()), label=background, shrink=0.7)
        return figure
