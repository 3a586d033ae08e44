"""Runs as a report sees them, and their grouping by what differs in their configs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dsr.config.schema import AUTO
from dsr.config.trees import Tree, flatten
from dsr.errors import DsrError
from dsr.runs.folder import CHECKPOINT, CONFIG, METRICS, read_metrics
from dsr.runs.migrations import migrate_config
from dsr.runs.settings import SavedSettings

INCIDENTAL = {
    "seed",
    "out",
    "pretrained",
    "threads",
    "compile",
    "checkpoint_seconds",
    "log_every",
    "logger",
    "figures",
}
"""Settings in which runs of one experiment may differ."""
BUDGETS = ("steps", "pretrained.steps")


@dataclass
class Record:
    folder: Path
    values: Tree
    summary: dict[str, Any] | None
    rows: list[dict[str, str]]
    repeats: Path | None = None
    """An earlier run of the same settings and seeds. Only that one counts."""
    label: str | None = None
    """What the user calls it."""

    @cached_property
    def earlier(self) -> Tree:
        """The pretrained run's settings."""
        if not (self.summary and self.summary.get("pretrained")):
            return {}
        return migrate_config(self.summary["pretrained"], self.summary["format"])

    @property
    def pretraining_steps(self) -> int:
        """The steps of pre-training that count for this run's budget.

        They count if the pre-training was on the same env, or was made by `pretrained=auto`.
        """
        counts = self.values["pretrained"] == AUTO or self.earlier.get("env") == self.values["env"]
        return self.earlier.get("steps", 0) if counts else 0

    @property
    def env_name(self) -> str:
        env = self.values["env"]
        name = env.get("id") or env.get("game") or env["name"]
        details = [f"{key}={value}" for key, value in (env.get("kwargs") or {}).items()]
        if env.get("rooms"):
            name = f"MultiRoom N{env['rooms']}S{env['room_size']}"
        if env.get("layout_seed") is not None:
            details.append("one layout")
        return f"{name} ({', '.join(details)})" if details else name

    @cached_property
    def settings(self) -> dict[str, Any]:
        """What defines the experiment, the pretrained run's settings included."""
        settings = _essential(self.values)
        # The steps that were scored can be fewer than the budget, if the run stopped early or is being
        # extended.
        if self.summary:
            settings["steps"] = min(settings["steps"], self.summary["steps"])
        return settings | {f"pretrained.{key}": value for key, value in _essential(self.earlier).items()}

    def curve(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """One logged metric's steps and values, up to the step at which the run was scored."""
        points = np.array([(row["step"], row[name]) for row in self.rows if name in row], float).reshape(
            -1, 2
        )
        if self.summary:
            points = points[points[:, 0] <= self.summary["steps"]]
        return points[:, 0], points[:, 1]


def _essential(values: Tree) -> dict[str, Any]:
    settings = flatten({key: value for key, value in values.items() if key not in INCIDENTAL})
    return {key: _plain(value) for key, value in settings.items() if not key.startswith("trainer.enable_")}


def _plain(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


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
    records, firsts = [], dict[str, Path]()
    for folder in folders.values():
        saved = SavedSettings(folder)
        record = Record(folder, saved.values, saved.summary, read_metrics(folder))
        identity = repr([sorted(record.settings.items()), record.values["seed"], record.earlier.get("seed")])
        if record.summary and firsts.setdefault(identity, folder) != folder:
            record.repeats = firsts[identity]
        records.append(record)
    return records


def differing_keys(records: list[Record]) -> list[str]:
    keys = {key: None for record in records for key in record.settings}
    return [key for key in keys if len({repr(record.settings.get(key)) for record in records}) > 1]


def group(records: list[Record]) -> dict[str, list[Record]]:
    """Group runs with equal settings. Each group is named by the few settings that set it apart."""

    def groups_by(keys: list[str]) -> int:
        return len({tuple(repr(record.settings.get(key)) for key in keys) for record in records})

    def rank(key: str) -> tuple[bool, bool, bool]:
        names = key in ("stage", "recipe") or key.endswith(".name")
        return key.startswith("pretrained."), not names, not key.startswith("env.")

    def always_shown(key: str) -> bool:
        """Scores on other envs or budgets are not comparable, even if something else tells them apart."""
        values = {repr(record.settings[key]) for record in records if key in record.settings}
        return len(values) > 1 and (key in BUDGETS or key.startswith("env."))

    distinguishing: list[str] = []
    for key in sorted(differing_keys(records), key=rank):
        if always_shown(key) or groups_by([*distinguishing, key]) > groups_by(distinguishing):
            distinguishing.append(key)
    groups: dict[str, list[Record]] = {}
    for record in records:
        words = [
            f"{key.removesuffix('.name')}={record.settings[key]}"
            for key in distinguishing
            if key in record.settings
        ]
        groups.setdefault(" ".join(words) or record.values["stage"], []).append(record)
    return groups
