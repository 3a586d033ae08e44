"""Places, numbered, on the graph that they were found in."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.sparse import csgraph

from dsr.analysis.drawing import PANEL
from dsr.analysis.plane import RING, Plane
from dsr.methods.subgoals.places.places import Places

PHASE_TITLES = ("Places", "Places, after one lasting event", "Places, after two lasting events")


def place_graphs(places: Places, first_number: int, plane: Plane | None) -> Figure:
    """A graph that was found on other layouts is no map of this one, so it is laid out by its edges."""
    if plane and not (plane.level.owns_subgoals and places.keeps_positions):
        plane = None
    phases = places.phases[: len(places)].numpy()
    shown = np.unique(phases)
    figure = Figure((1.2 * PANEL[0] * len(shown), 1.2 * PANEL[1]), layout="constrained")
    for axes, phase in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        scores, edges = places.node_scores[phase].numpy(), places.edges[phase].long().numpy()
        scores, edges = scores[scores > 0], edges[edges[:, 0] != edges[:, 1]]
        points = places.node_positions[phase, : len(scores)].numpy()
        points = np.stack(plane.spread(points), 1) if plane else _laid_out(edges, len(scores))
        axes.add_collection(LineCollection(list(points[edges]), colors="grey", linewidths=0.4, alpha=0.5))
        order = scores.argsort()
        dots = axes.scatter(*points[order].T, c=scores[order], s=16, cmap="magma_r", zorder=3, clip_on=False)
        figure.colorbar(dots, label="current, times the median", shrink=0.8)
        for index in np.flatnonzero(phases == phase):
            x, y = points[places.nodes[index]]
            axes.text(x, y, str(first_number + index), ha="center", va="center", bbox=RING, zorder=5)
        axes.set_title(PHASE_TITLES[phase])
        if plane:
            plane.frame(axes)
        else:
            axes.axis("off")
    return figure


def _laid_out(edges: np.ndarray, nodes: int) -> np.ndarray:
    """Points whose distances follow the hops between them (classical scaling)."""
    links = np.zeros((nodes, nodes))
    links[tuple(edges.T)] = 1
    hops = csgraph.shortest_path(links, directed=False)
    squared = np.where(np.isfinite(hops), hops, hops[np.isfinite(hops)].max()) ** 2
    centred = squared - squared.mean(0) - squared.mean(1, keepdims=True) + squared.mean()
    values, vectors = np.linalg.eigh(-centred / 2)
    return vectors[:, -2:] * np.sqrt(values[-2:])
