"""Learning curves: each group's mean over its runs, in a bootstrap interval."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from dsr.analysis.labels import Groups
from dsr.analysis.records import Record
from dsr.analysis.statistics import bootstrap_band

MOST_POINTS = 300
"""A longer curve is thinned to this many points."""
COLUMNS = ("label", "steps", "mean", "low", "high", "runs")


class Curve(NamedTuple):
    steps: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    runs: np.ndarray


def mean_curve(records: list[Record], name: str) -> Curve | None:
    """The mean of one metric over runs. Steps include those of pre-training, if it counts for the budget."""
    own = [(record.pretraining_steps, *record.curve(name)) for record in records]
    if not (curves := [(start + x, y) for start, x, y in own if len(x)]):
        return None
    steps = np.unique(np.concatenate([x for x, _ in curves]))
    steps = steps[np.linspace(0, len(steps) - 1, min(len(steps), MOST_POINTS)).round().astype(int)]
    values = np.array([np.interp(steps, x, y, left=np.nan, right=np.nan) for x, y in curves])
    mean = np.ma.masked_invalid(values).mean(0).filled(np.nan)
    low, high = bootstrap_band(values)
    return Curve(steps.astype(np.int64), mean, low, high, np.isfinite(values).sum(0))


def curves_of(groups: Groups, names: tuple[str, ...]) -> dict[str, dict[str, Curve]]:
    """For each metric that some run has logged, each group's curve."""
    every = {
        name: {label: curve for label, records in groups.items() if (curve := mean_curve(records, name))}
        for name in names
    }
    return {name: curves for name, curves in every.items() if curves}


def curve_rows(curves: dict[str, Curve]) -> list[tuple[Any, ...]]:
    return [COLUMNS, *((label, *row) for label, curve in curves.items() for row in zip(*curve, strict=True))]


def curve_figure(metrics: dict[str, dict[str, Curve]], labels: list[str]) -> Figure:
    """A label has the same colour in every plot."""
    width = 3.7 * len(metrics) if len(metrics) > 1 else 4.8
    figure = Figure((width, 3.0 + 0.2 * len(labels)), layout="constrained")
    lines = {}
    for axes, (name, curves) in zip(
        figure.subplots(1, len(metrics), squeeze=False)[0], metrics.items(), strict=True
    ):
        for label, curve in curves.items():
            index = labels.index(label)
            colour, dashes = f"C{index % 10}", ("-", "--", ":")[index // 10 % 3]
            dot = "o" if len(curve.steps) == 1 else None
            (lines[label],) = axes.plot(curve.steps, curve.mean, color=colour, linestyle=dashes, marker=dot)
            axes.fill_between(curve.steps, curve.low, curve.high, color=colour, alpha=0.18, linewidth=0)
        axes.set(ylabel=name.replace("_", " "), xlabel="steps", xlim=(0, None))
        if name == "success_rate":
            axes.set_ylim(-0.03, 1.03)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
    if len(labels) > 1:
        texts = [label.replace("$", r"\$") for label in lines]
        figure.legend(lines.values(), texts, loc="outside lower left", frameon=False)
    return figure
