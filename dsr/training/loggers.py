"""The loggers of a run folder."""

import csv
import io
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import Logger, TensorBoardLogger, WandbLogger

from dsr.config.components import find_subclass
from dsr.config.schema import Config
from dsr.config.variables import revealed
from dsr.errors import DsrError
from dsr.files import write_text
from dsr.runs.folder import METRICS, read_metrics

WANDB_ID = "wandb-id.txt"


class MetricsFile(Logger):
    """Writes metrics.csv.

    On resume it drops the rows after the checkpoint; Lightning's logger would erase all.
    """

    name, version = "", ""

    def __init__(self, folder: Path, steps: int) -> None:
        super().__init__()
        self.folder = folder
        self.columns = ["step"]
        if rows := read_metrics(folder):
            self._rewrite([row for row in rows if int(row["step"]) <= steps])

    def _rewrite(self, rows: list[dict[str, Any]]) -> None:
        self.columns = ["step", *sorted({name for row in rows for name in row} - {"step"})]
        writer = csv.DictWriter(text := io.StringIO(), self.columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        write_text(self.folder / METRICS, text.getvalue())

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        row = {"step": step} | {name: f"{value:.6g}" for name, value in metrics.items()}
        if row.keys() - self.columns:
            self._rewrite([*read_metrics(self.folder), row])
        else:
            with (self.folder / METRICS).open("a", encoding="utf-8") as file:
                csv.DictWriter(file, self.columns, lineterminator="\n").writerow(row)

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """They are in config.yaml."""


class RunLoggers:
    """A run's loggers. Constructing them writes nothing, so it also serves to check their settings."""

    def __init__(self, config: Config, folder: Path, steps: int) -> None:
        self.config, self.folder, self.steps = config, folder, steps
        self.loggers = [self._build(name, settings) for name, settings in config.logger.items()]

    def _build(self, name: str, settings: dict[str, Any]) -> Logger:
        arguments = {"save_dir": str(self.folder), **revealed(settings)}
        kind = find_subclass(f"logger.{name}", arguments.pop("_target_", ""), Logger)
        if issubclass(kind, TensorBoardLogger) and self.steps:
            arguments["purge_step"] = self.steps + 1
        if issubclass(kind, WandbLogger):
            arguments.setdefault("name", self.folder.name)
            if (self.folder / WANDB_ID).is_file():
                arguments |= {"id": (self.folder / WANDB_ID).read_text().strip(), "version": None}
        try:
            return kind(**arguments)
        except ModuleNotFoundError:
            raise DsrError(
                f"logger={name} needs a package that is not installed. Run: pip install {name}"
            ) from None
        except TypeError as error:
            raise DsrError(f"Cannot build logger.{name}: {error}.") from None

    @contextmanager
    def opened(self) -> Iterator[list[Logger]]:
        with ExitStack() as closing:
            for logger in self.loggers:
                logger.log_hyperparams(self.config.plain())
                if isinstance(logger, WandbLogger):
                    # Left open, it would take in the next job of a sweep too.
                    closing.callback(logger.experiment.finish)
                    write_text(self.folder / WANDB_ID, logger.experiment.id)
            yield [MetricsFile(self.folder, self.steps), *self.loggers]
