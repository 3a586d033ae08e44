"""One self-contained HTML page for any set of runs."""

import base64
import io
import math
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, Template
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from dsr.analysis.records import Record, differing_keys, group
from dsr.analysis.statistics import bootstrap_interval, interquartile_mean, steps_to_reach
from dsr.config.schema import stage_class_of
from dsr.config.trees import flatten
from dsr.runs.folder import FIGURES
from dsr.runs.trust import is_foreign

USUAL_CURVES = ("success_rate", "return", "score")
PICTURES = {".png": "image/png", ".gif": "image/gif"}
CURVE_POINTS = 100
Groups = dict[str, list[Record]]


def render(records: list[Record], title: str, trust: bool = False) -> str:
    stages: dict[str, list[Record]] = {}
    for record in records:
        stages.setdefault(record.values["stage"], []).append(record)
    sections = [_section(stage, members, trust) for stage, members in stages.items()]
    return _page().render(title=title, sections=sections, single=len(records) == 1)


@cache
def _page() -> Template:
    loader = PackageLoader("dsr.analysis", "")
    pages = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    pages.filters["number"] = number
    return pages.get_template("report.html")


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def steps_to_success(record: Record) -> float:
    """Steps until 90% of training episodes succeed; infinite if they never do."""
    steps, rates = record.curve("success_rate")
    return steps_to_reach(steps.tolist(), rates.tolist(), 0.9)


def _section(stage: str, records: list[Record], trust: bool) -> dict[str, Any]:
    every_group = group(records)
    groups = {label: [each for each in members if not each.repeats] for label, members in every_group.items()}
    names = {name: None for record in records if record.summary for name in record.summary["metrics"]}
    tables = {name: _table(groups, lambda r, name=name: r.summary["metrics"].get(name)) for name in names}
    if "success_rate" in names:
        first = {"success_rate": tables["success_rate"]}
        tables = first | {"steps to 90% success": _table(groups, _steps_if_known)} | tables
    values = records[0].values
    curves = USUAL_CURVES if is_foreign(values["_target_"]) and not trust else stage_class_of(values).curves
    differences = {
        key: [members[0].settings.get(key, "") for members in every_group.values()]
        for key in differing_keys(records)
    }
    return {
        "stage": stage,
        "has_head_starts": any(record.head_start for record in records),
        "curves": _curves(groups, curves),
        "tables": tables,
        "labels": list(groups),
        "differences": differences,
        "runs": [_run(label, record) for label, members in every_group.items() for record in members],
    }


def _steps_if_known(record: Record) -> float | None:
    if record.summary and "success_rate" in record.summary["metrics"]:
        return record.head_start + steps_to_success(record)
    return None


def _table(groups: Groups, measure: Any) -> list[dict[str, Any]]:
    """Only finished runs count. Those that never reach a level are counted apart, not averaged."""
    rows = []
    for label, records in groups.items():
        values = [value for record in records if record.summary and (value := measure(record)) is not None]
        row: dict[str, Any] = {"label": label, "runs": len(values)}
        row["steps"] = sorted(
            {record.summary["steps"] + record.head_start for record in records if record.summary}
        )
        if finite := [value for value in values if math.isfinite(value)]:
            interval = bootstrap_interval(finite) if len(finite) > 1 else None
            row |= {"mean": np.mean(finite), "iqm": interquartile_mean(finite), "interval": interval}
        if values:
            rows.append(row | {"each": finite, "never": len(values) - len(finite)})
    return rows


def _curves(groups: Groups, names: tuple[str, ...]) -> str | None:
    """The mean over runs, in a band from the lowest run to the highest."""
    shown = [
        name for name in names if any(len(r.curve(name)[0]) for records in groups.values() for r in records)
    ]
    if not shown:
        return None
    figure = Figure((3.7 * max(len(shown), 2), 3.1 + 0.2 * len(groups)), layout="constrained")
    lines = {}
    for axes, name in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        for index, (label, records) in enumerate(groups.items()):
            own = [(record.head_start, *record.curve(name)) for record in records]
            if curves := [(start + x, y) for start, x, y in own if len(x)]:
                steps = np.linspace(min(x[0] for x, _ in curves), max(x[-1] for x, _ in curves), CURVE_POINTS)
                values = np.ma.masked_invalid([np.interp(steps, x, y, right=np.nan) for x, y in curves])
                style = {"color": f"C{index % 10}", "linestyle": ("-", "--", ":")[index // 10 % 3]}
                lines[label.replace("$", r"\$")] = axes.plot(steps, values.mean(0), **style)[0]
                axes.fill_between(
                    steps, values.min(0), values.max(0), color=style["color"], alpha=0.18, linewidth=0
                )
        axes.set(title=name, xlabel="steps")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
    if len(groups) > 1:
        figure.legend(lines.values(), lines, loc="outside lower left", frameon=False)
    figure.savefig(image := io.BytesIO(), format="png", dpi=110)
    return _data_url("image/png", image.getvalue())


def _run(label: str, record: Record) -> dict[str, Any]:
    # A link in a stranger's folder could point at any of the reader's files.
    files = [file for file in sorted((record.folder / FIGURES).glob("*")) if _is_picture(file, record.folder)]
    return {
        "name": record.folder.resolve().name,
        "label": label,
        "head_start": record.head_start,
        "seed": record.values["seed"],
        "repeats": record.repeats and record.repeats.resolve().name,
        "caveats": record.summary["caveats"] if record.summary else [],
        "summary": record.summary,
        "settings": flatten(record.values),
        "pictures": {file.stem: _data_url(PICTURES[file.suffix], file.read_bytes()) for file in files},
    }


def _is_picture(file: Path, folder: Path) -> bool:
    return file.suffix in PICTURES and file.resolve().is_relative_to(folder.resolve())


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
