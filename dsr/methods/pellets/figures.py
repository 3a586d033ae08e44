"""Pictures of a distance and its partitions."""

import numpy as np
import torch
from matplotlib.figure import Figure

from dsr.analysis.drawing import MOST_PANELS, PANEL, colour, grid_of_panels
from dsr.analysis.subgoal_map import SubgoalMap
from dsr.methods.pellets.partitions import Partitions

MOST_DOTS = 2000


def distance_against_position(
    from_start: tuple[np.ndarray, np.ndarray], pairs: tuple[np.ndarray, np.ndarray]
) -> Figure:
    figure = Figure((2 * PANEL[0], PANEL[1]), layout="constrained")
    titles = ("From the episode's start", "Between random pairs")
    for axes, points, title in zip(figure.subplots(1, 2), (from_start, pairs), titles, strict=True):
        axes.scatter(*points, s=6, alpha=0.35, linewidths=0)
        axes.set(title=title, xlabel="true distance", ylabel="learnt distance")
    return figure


def gallery(frames: np.ndarray, visits: np.ndarray) -> Figure:
    which = f"The first {MOST_PANELS} of {len(frames)} subgoals" if len(frames) > MOST_PANELS else "Subgoals"
    frames = frames[:MOST_PANELS]
    figure, panels = grid_of_panels(f"{which} in the order found, with inferred visits", len(frames), 1.6)
    for index, (axes, frame) in enumerate(zip(panels, frames, strict=True)):
        axes.imshow(frame.transpose(1, 2, 0) if len(frame) == 3 else frame[-1], cmap="gray")
        axes.set_title(f"{index}: n = {visits[index]:.0f}", fontsize=9)
        axes.axis("off")
    return figure


def partition_map(subgoal_map: SubgoalMap, partitions: Partitions) -> Figure:
    """A partition's number is at its representative, or among its states if layouts differ."""
    figure, panels = subgoal_map.sheet("Partitions and their subgoals, numbered best first")
    rows = np.random.default_rng(0).permutation(len(subgoal_map.positions))[:MOST_DOTS]
    _, owners = partitions.nearest(
        {key: torch.from_numpy(value[rows]) for key, value in subgoal_map.states.items()}
    )
    for name, axes in panels.items():
        shown = subgoal_map.titles[rows] == name
        dots = subgoal_map.plane.spread(subgoal_map.positions[rows[shown]])
        axes.scatter(*dots, color=colour(owners.numpy()[shown]), s=8, linewidths=0, zorder=2)
    for number, each in enumerate(subgoal_map.found, 1):
        position, panel = each.state["position"].numpy(), subgoal_map.own_panel(each)
        if not subgoal_map.plane.level.owns_subgoals:
            members = rows[owners.numpy() == int(partitions.nearest(each.state)[1])]
            if not len(members):
                continue
            (row, *_) = subgoal_map.sites(members.tolist())
            position, panel = subgoal_map.positions[row], subgoal_map.titles[row]
        if panel in panels:
            subgoal_map.plane.number(panels[panel], subgoal_map.plane.drawn(position[None])[0], number)
    for axes in panels.values():
        subgoal_map.plane.frame(axes)
    return figure
