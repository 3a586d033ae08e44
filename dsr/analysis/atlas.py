"""Maps of a run's subgoals, from episodes of one layout."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from tensordict import TensorDict

from dsr.analysis.figures import PANEL, cell_means, colour
from dsr.analysis.panels import Panels
from dsr.analysis.plane import Plane
from dsr.envs.observations import Arrays
from dsr.runs.run import Run
from dsr.subgoals.found import Found

MOST_MARKED, MOST_SITES, MOST_DOTS = 10, 5, 2000
LEAST_GAP = 0.12
"""Between two sites of one kind of event, as a share of the map."""


class Mark(NamedTuple):
    number: int
    position: np.ndarray
    panel: str


class Atlas:
    """`episodes` are the first of the tour that the subgoals' moments count in."""

    def __init__(self, run: Run, found: list[Found], episodes: list[TensorDict]) -> None:
        self.run, self.found, self.episodes = run, found, episodes
        keys = [*run.snapshot.spec.single_frame().shapes.keys() - {"pixels"}, "position"]
        self.states: Arrays = {
            key: torch.cat([each["next", key][0] for each in episodes]).numpy() for key in keys
        }
        self.starts = np.cumsum([0, *(each.shape[1] for each in episodes)])
        self.positions = self.states["position"]
        own = [each.state["position"].numpy()[None] for each in found if each.kind != "event"]
        places = run.bonus.places()
        graph = [places.cell_positions()] if places and places.keeps_positions else []
        self.plane = Plane.of(run, np.concatenate([self.positions, *own, *graph]))
        self.panels = Panels(run, self.states)

    @cached_property
    def titles(self) -> np.ndarray:
        """Each step's panel. Where no entry tells, it is the events that the episode has passed."""
        titles = self.panels.titles(self.states)
        if "pixels" in self.run.snapshot.spec.shapes and not any(titles):
            passed = np.zeros(len(titles), bool)
            events = [row for each in self.found if each.kind == "event" for row in self._rows(each)]
            for row in events:
                passed[row : self.starts[np.searchsorted(self.starts, row, "right")]] = True
            return np.where(passed, "after the first event", "")
        return titles

    @cached_property
    @torch.no_grad()
    def salience(self) -> np.ndarray:
        return torch.cat([self.run.bonus.salience_of(each) for each in self.episodes]).numpy()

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
        """A subgoal that belongs to another layout is marked where these episodes reach it, if they do."""
        marks = []
        for number, each in enumerate(self.found[:MOST_MARKED], 1):
            if each.kind == "place" and self.plane.level.is_shared is False:
                continue  # It is only a view that the layouts have in common.
            rows = self._rows(each)
            if each.kind == "event" or not self.plane.level.owns_subgoals:
                # An event is drawn in the panel from which it is reached.
                for row in self._sites(rows):
                    before = row if each.kind != "event" or row in self.starts else row - 1
                    marks.append(Mark(number, self.positions[row], self.titles[before]))
            else:
                panel = self.titles[rows[0]] if rows else self._own_panel(each)
                marks.append(Mark(number, each.state["position"].numpy(), panel))
        return marks

    def _own_panel(self, subgoal: Found) -> str:
        return self.panels.titles({key: subgoal.state[key].numpy()[None] for key in self.states})[0]

    def _sites(self, rows: list[int]) -> list[int]:
        """The most used cells, if they lie apart."""
        cells = list(map(tuple, self.plane.cells(self.positions[rows]).tolist()))
        sites: list[tuple[int, ...]] = []
        for cell, _ in Counter(cells).most_common():
            gaps = [np.abs(np.subtract(cell, site) / self.plane.shape).max() for site in sites]
            if len(sites) < MOST_SITES and min(gaps, default=1) > LEAST_GAP:
                sites.append(cell)
        return [rows[cells.index(site)] for site in sites]

    def _sheet(self, title: str) -> tuple[Figure, dict[str, Axes]]:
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

    def subgoal_map(self) -> Figure:
        """Decision states lie over their salience, and other subgoals over the visits."""
        figure, panels = self._sheet(
            "Subgoals, numbered best first" if self.found else "No subgoal was found"
        )
        by_salience = any(each.kind == "decision_state" for each in self.found)
        key = "salience" if by_salience else "visits"
        maps = {name: self.arrays(self.titles == name)[key] for name in panels}
        most = max(np.nan_to_num(each).max() for each in maps.values())
        scale = Normalize(0, most) if by_salience else LogNorm(1, max(most, 10))
        for name, axes in panels.items():
            image = self.plane.paint(axes, maps[name], cmap="magma" if by_salience else "cool", norm=scale)
            self.mark(axes, name)
            self.plane.frame(axes)
        figure.colorbar(image, ax=list(panels.values()), label=key, shrink=0.7)
        return figure

    def partition_map(self) -> Figure:
        """A partition's number is at its representative, or among its states if layouts differ."""
        figure, panels = self._sheet("Partitions and their subgoals, numbered best first")
        partitions = self.run.partitions
        rows = np.random.default_rng(0).permutation(len(self.positions))[:MOST_DOTS]
        _, owners = partitions.nearest(
            {key: torch.from_numpy(value[rows]) for key, value in self.states.items()}
        )
        for name, axes in panels.items():
            shown = self.titles[rows] == name
            dots = self.plane.spread(self.positions[rows[shown]])
            axes.scatter(*dots, color=colour(owners.numpy()[shown]), s=8, linewidths=0, zorder=2)
        for number, each in enumerate(self.found, 1):
            position, panel = each.state["position"].numpy(), self._own_panel(each)
            if not self.plane.level.owns_subgoals:
                members = rows[owners.numpy() == int(partitions.nearest(each.state)[1])]
                if not len(members):
                    continue
                (row, *_) = self._sites(members.tolist())
                position, panel = self.positions[row], self.titles[row]
            if panel in panels:
                self.plane.number(panels[panel], self.plane.drawn(position[None])[0], number)
        for axes in panels.values():
            self.plane.frame(axes)
        return figure
