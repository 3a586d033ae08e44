"""The loggers of a run folder."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import Logger, TensorBoardLogger
from lightning.pytorch.utilities import rank_zero_only

from dsr.config.components import find_class
from dsr.config.schema import Config
from dsr.errors import DsrError
from dsr.files import write_text
from dsr.runs.folder import METRICS, read_metrics


class MetricsFile(Logger):
    """metrics.csv. Lightning's own CSV logger would erase it on resume; this drops only the lost steps."""

    name, version = "", ""

    def __init__(self, folder: Path, steps: int) -> None:
        super().__init__()
        self.folder = folder
        self.columns = ["step"]
        if rank_zero_only.rank == 0 and (rows := read_metrics(folder)):  # type: ignore[attr-defined]
            self._rewrite([row for row in rows if int(row["step"]) <= steps])

    def _rewrite(self, rows: list[dict[str, Any]]) -> None:
        self.columns = ["step", *sorted({name for row in rows for name in row} - {"step"})]
        writer = csv.DictWriter(text := io.StringIO(), self.columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        write_text(self.folder / METRICS, text.getvalue())

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        row = {"step": step} | {name: f"{value:.6g}" for name, value in metrics.items()}
        if row.keys() - self.columns:
            self._rewrite([*read_metrics(self.folder), row])
        else:
            with (self.folder / METRICS).open("a", encoding="utf-8") as file:
                csv.DictWriter(file, self.columns, lineterminator="\n").writerow(row)

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """They are in config.yaml."""


def configured_loggers(config: Config, folder: Path, steps: int) -> list[Logger]:
    """Making a logger writes nothing, so this also serves to check their settings."""
    loggers = []
    for name, settings in config.logger.items():
        arguments = {"save_dir": str(folder), **settings}
        kind = find_class(f"logger.{name}", str(arguments.pop("_target_", "")))
        if issubclass(kind, TensorBoardLogger) and steps:
            arguments["purge_step"] = steps + 1
        try:
            loggers.append(kind(**arguments))
        except ModuleNotFoundError:
            raise DsrError(
                f"logger={name} needs a package that is not installed. Run: pip install {name}"
            ) from None
        except TypeError as error:
            raise DsrError(f"Cannot build logger.{name}: {error}.") from None
    return loggers
