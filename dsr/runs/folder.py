"""The files of a run folder. This module is light: it needs no torch."""

import csv
import json
from pathlib import Path
from typing import Any

import yaml

from dsr.config.saved import read_config
from dsr.config.schema import Config
from dsr.errors import DsrError

CONFIG, METRICS, SUMMARY, REPORT = "config.yaml", "metrics.csv", "summary.json", "report.html"
CHECKPOINT, FIGURES = "checkpoints/last.ckpt", "figures"


def config_text(config: Config) -> str:
    return yaml.safe_dump(config.plain(), sort_keys=False, allow_unicode=True)


def check_is_free(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise DsrError(f"out={folder} is a file. Name a folder.")
    if any((folder / name).exists() for name in (CONFIG, METRICS, SUMMARY, CHECKPOINT)):
        raise DsrError(f"{folder} already holds a run. Choose another out, or go on with resume={folder}.")


def read_summary(folder: Path) -> dict[str, Any] | None:
    """The summary is written last, so a run without one is unfinished."""
    return json.loads((folder / SUMMARY).read_bytes()) if (folder / SUMMARY).is_file() else None


def is_finished(folder: Path, steps: int = 0) -> bool:
    """Has the run spent its own budget, and at least `steps`?"""
    budget = max(read_config(folder).steps, steps)
    summary = read_summary(folder)
    return summary is not None and summary["steps"] >= budget


def read_metrics(folder: Path) -> list[dict[str, str]]:
    """The rows of metrics.csv, without their empty cells, and without a last row that a kill cut short."""
    if not (folder / METRICS).is_file():
        return []
    lines = (folder / METRICS).read_text(encoding="utf-8-sig").splitlines(keepends=True)
    rows = csv.DictReader(line for line in lines if line.endswith("\n"))
    return [{name: value for name, value in row.items() if value} for row in rows]
