"""Metrics as they accumulate between rows of the log."""

from collections import defaultdict

import numpy as np
import torch
from lightning.pytorch import Trainer

from dsr import ranks


class Meter:
    """Means of named values since the last `flush`, over all ranks."""

    def __init__(self) -> None:
        self.totals: dict[str, list[float]] = {}

    def add(self, name: str, total: float, count: int = 1) -> None:
        entry = self.totals.setdefault(name, [0.0, 0])
        entry[0] += total
        entry[1] += count

    def flush(self) -> dict[str, float]:
        merged: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
        for totals in ranks.gather(self.totals):
            for name, entry in totals.items():
                merged[name] += entry
        self.totals = {}
        return {name: float(total / count) for name, (total, count) in sorted(merged.items())}


def write_row(trainer: Trainer, row: dict[str, float], steps: int, latest: dict[str, float]) -> None:
    """Send a row straight to the loggers.

    Lightning's `self.log` takes 0.25 ms a key, more than a small batch.
    """
    # Once the env has reported success or failure in any episode, an episode with no report counts as a
    # failure.
    if not (row.pop("success_known", 0) or "success_rate" in latest):
        row.pop("success_rate", None)
    latest |= row
    trainer.callback_metrics.update({name: torch.tensor(value) for name, value in row.items()})
    for logger in trainer.loggers:
        logger.log_metrics(row, step=steps)
