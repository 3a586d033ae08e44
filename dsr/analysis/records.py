"""Runs as a report sees them, and their grouping by what differs in their configs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dsr.config.saved import read_config
from dsr.config.schema import Config, validate
from dsr.errors import DsrError
from dsr.runs.folder import CHECKPOINT, CONFIG, METRICS, read_metrics, read_summary

INCIDENTAL = {"seed", "out", "pretrained", "threads", "compile", "checkpoint_seconds", "log_every", "logger"}
"""Settings in which runs of one experiment may differ."""


@dataclass
class Record:
    folder: Path
    config: Config
    summary: dict[str, Any] | None
    rows: list[dict[str, str]]

    @cached_property
    def settings(self) -> dict[str, Any]:
        """What defines the experiment, the pretrained run's settings included."""

        def essential(config: Config, prefix: str = "") -> dict[str, Any]:
            values = config.comparable().items()
            return {prefix + key: value for key, value in values if key.split(".")[0] not in INCIDENTAL}

        earlier = (self.summary or {}).get("pretrained")
        return essential(self.config) | (essential(validate(earlier), "pretrained.") if earlier else {})

    def curve(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        points = np.array([(row["step"], row[name]) for row in self.rows if name in row], float).reshape(
            -1, 2
        )
        return points[:, 0], points[:, 1]


def find_records(paths: Iterable[Path]) -> list[Record]:
    """Every run in or under the paths, once each."""
    folders: dict[Path, Path] = {}
    for path in paths:
        candidates = sorted(file.parent for file in path.rglob(CONFIG))
        runs = [
            folder for folder in candidates if (folder / METRICS).is_file() or (folder / CHECKPOINT).is_file()
        ]
        if not runs:
            reason = "holds no run" if path.exists() else "does not exist"
            raise DsrError(f"{path} {reason}. Give the `out` folder of a run or a sweep.")
        folders |= {folder.resolve(): folder for folder in runs}
    return [
        Record(folder, read_config(folder), read_summary(folder), read_metrics(folder))
        for folder in folders.values()
    ]


def group(records: list[Record]) -> dict[str, list[Record]]:
    """Runs with equal settings, each group under the few settings that tell it from the others."""

    def split(keys: list[str]) -> int:
        return len({tuple(repr(record.settings.get(key)) for key in keys) for record in records})

    def rank(key: str) -> tuple[bool, bool, bool]:
        names = key in ("stage", "recipe") or key.endswith(".name")
        return key.startswith("pretrained."), not names, not key.startswith("env.")

    telling: list[str] = []
    for key in sorted({key: None for record in records for key in record.settings}, key=rank):
        if split([*telling, key]) > split(telling):
            telling.append(key)
    groups: dict[str, list[Record]] = {}
    for record in records:
        words = [
            f"{key.removesuffix('.name')}={record.settings[key]}" for key in telling if key in record.settings
        ]
        groups.setdefault(" ".join(words) or record.config.stage, []).append(record)
    return groups
