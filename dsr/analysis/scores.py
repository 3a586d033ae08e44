"""A report's tables of final scores."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from dsr.analysis.labels import Groups
from dsr.analysis.records import Record
from dsr.analysis.statistics import bootstrap_interval, interquartile_mean, steps_to_reach

Table = list[dict[str, Any]]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def steps_to_success(record: Record) -> float:
    """Steps until 90% of training episodes succeed; infinite if they never do."""
    steps, rates = record.curve("success_rate")
    return steps_to_reach(steps.tolist(), rates.tolist(), 0.9)


def score_tables(groups: Groups) -> dict[str, Table]:
    summaries = [record.summary for records in groups.values() for record in records if record.summary]
    names = dict.fromkeys(name for summary in summaries for name in summary["metrics"])
    tables = {name: _table(groups, partial(_metric, name)) for name in names}
    if "success_rate" not in names:
        return tables
    first = {"success_rate": tables["success_rate"]}
    return first | {"steps to 90% success": _table(groups, _steps_if_known)} | tables


def _metric(name: str, record: Record) -> float | None:
    return record.summary["metrics"].get(name) if record.summary else None


def _steps_if_known(record: Record) -> float | None:
    is_known = _metric("success_rate", record) is not None
    return record.pretraining_steps + steps_to_success(record) if is_known else None


def _table(groups: Groups, measure: Callable[[Record], float | None]) -> Table:
    """Only finished runs count. Those that never reach a level are counted apart, not averaged."""
    rows = []
    for label, records in groups.items():
        values = [value for record in records if (value := measure(record)) is not None]
        row: dict[str, Any] = {"label": label, "runs": len(values)}
        row["steps"] = sorted(
            {record.summary["steps"] + record.pretraining_steps for record in records if record.summary}
        )
        if finite := [value for value in values if math.isfinite(value)]:
            interval = bootstrap_interval(finite) if len(finite) > 1 else None
            row |= {"mean": np.mean(finite), "iqm": interquartile_mean(finite), "interval": interval}
        if values:
            rows.append(row | {"each": finite, "never": len(values) - len(finite)})
    return rows


def score_rows(tables: dict[str, Table]) -> list[tuple[Any, ...]]:
    rows: list[tuple[Any, ...]] = [("metric", "label", "runs", "never", "mean", "low", "high", "each")]
    for name, table in tables.items():
        for row in table:
            low, high = row.get("interval") or ("", "")
            each = " ".join(map(str, row["each"]))
            rows.append((name, row["label"], row["runs"], row["never"], row.get("mean", ""), low, high, each))
    return rows
