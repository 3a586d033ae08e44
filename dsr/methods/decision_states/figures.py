"""Pictures of options and decision states (DS-VIC, Figures 3 and 4)."""

import math
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dsr.analysis.drawing import MOST_PANELS, colour, grid_of_panels, one_panel
from dsr.analysis.plane import Plane

Paths = list[tuple[int, np.ndarray]]

PATHS_FOR_AN_OPTION = 12


def decision_states(
    plane: Plane, information: np.ndarray, estimate: str, mark: Callable[[Axes], None]
) -> Figure:
    figure, axes = one_panel("Decision states")
    reference = "N(0, I)" if estimate == "prior" else "the mixture over options"
    figure.colorbar(
        plane.paint(axes, information, cmap="magma"), label=f"KL to {reference}, nats", shrink=0.8
    )
    mark(axes)
    plane.frame(axes)
    return figure


def option_paths(plane: Plane, paths: Paths, options: int) -> Figure:
    options = min(options, MOST_PANELS)
    figure, panels = grid_of_panels(
        "Each option's paths and end states", options, 1.5, 8 if options > 12 else 4
    )
    for option, axes in enumerate(panels):
        for path in [path for owner, path in paths if owner == option][:PATHS_FOR_AN_OPTION]:
            x, y = plane.spread(path)
            axes.plot(x, y, color=colour(option), linewidth=0.7, alpha=0.6, zorder=2)
            axes.scatter(x[-1], y[-1], color="black", s=6, zorder=4)
        plane.frame(axes)
        axes.tick_params(labelsize=7)
        axes.label_outer()
        axes.set_title(str(option), fontsize=9)
    return figure


def option_ends(plane: Plane, paths: Paths, options: int) -> Figure:
    figure, axes = one_panel(f"Where each of {options} options ends")
    ends = plane.spread(np.stack([path[-1] for _, path in paths]))
    axes.scatter(*ends, color=colour([option for option, _ in paths]), s=9, linewidths=0, zorder=2)
    plane.frame(axes)
    return figure


def bounds(rows: list[dict[str, str]]) -> Figure:
    """The sandwich of DS-VIC, Lemma 2.1, over training."""
    figure, axes = one_panel("Bounds on I(option; end state)")
    steps = [int(row["step"]) for row in rows]
    for name, label in (("information", "information (upper)"), ("empowerment", "empowerment (lower)")):
        axes.plot(steps, [float(row.get(name, "nan")) for row in rows], label=label)
    axes.plot(
        steps, [math.log(float(row["options"])) for row in rows], ":", color="grey", label="log(options)"
    )
    axes.set_yscale("symlog", linthresh=3, linscale=2)
    axes.set(
        xlabel="steps",
        ylabel="nats",
        yticks=[0, 1, 2, 3, 10, 100, 1000],
        yticklabels=[0, 1, 2, 3, 10, 100, 1000],
    )
    axes.legend(frameon=False)
    return figure
