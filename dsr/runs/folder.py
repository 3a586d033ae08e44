"""The files of a run folder. This module is light: it needs no torch."""

import csv
import json
from pathlib import Path
from typing import Any

from dsr.errors import DsrError
from dsr.files import atomic_writer

CONFIG, METRICS, SUMMARY, REPORT = "config.yaml", "metrics.csv", "summary.json", "report.html"
PRETRAINED = "pretrained"
PLANNED = "planned.yaml"
"""While `pretrained=auto` makes the earlier run: the config of the run that will follow it."""
SUBGOALS, MAPS = "subgoals.json", "maps.npz"
CHECKPOINT, FIGURES = "checkpoints/last.ckpt", "figures"
FINISHED_CHECKPOINT = "checkpoints/finished.ckpt"
"""While a finished run is being extended: the weights that its summary is of."""


def replay_folder(checkpoint: Path, steps: int) -> Path:
    """The replay's folder is named by its step, so that a checkpoint is never paired with another step's
    replay.
    """
    return checkpoint.parent / f"replay-{steps}"


def read_summary(folder: Path) -> dict[str, Any] | None:
    """The summary is written last, so a run without one is unfinished."""
    if not (folder / SUMMARY).is_file():
        return None
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        return {"caveats": [], **summary, "format": int(summary["format"])}
    except (ValueError, TypeError, KeyError):
        raise DsrError(f"{folder} is damaged: {SUMMARY} is unreadable. Restore it or train again.") from None


def keep_finished_weights(folder: Path, steps: int) -> None:
    """Before a finished run trains on, keep the checkpoint that its summary describes."""
    summary = read_summary(folder)
    if summary and summary["steps"] == steps:
        with atomic_writer(folder / FINISHED_CHECKPOINT) as file:
            file.write((folder / CHECKPOINT).read_bytes())


def read_metrics(folder: Path) -> list[dict[str, str]]:
    """The rows of metrics.csv, without their empty cells, and without a last row that a kill cut short."""
    if not (folder / METRICS).is_file():
        return []
    lines = (folder / METRICS).read_text(encoding="utf-8-sig").splitlines(keepends=True)
    rows = csv.DictReader(line for line in lines if line.endswith("\n"))
    return [{name: value for name, value in row.items() if value} for row in rows]
