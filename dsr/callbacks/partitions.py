"""When new partitions are made (Dann et al., "Partition / Pellet Configuration")."""

import math
from bisect import bisect
from itertools import accumulate
from typing import Any

from lightning.pytorch import Callback, Trainer

from dsr.config.sections import PartitionSettings


def promotion_times(settings: PartitionSettings, count: int) -> list[float]:
    """The steps of the first `count` promotions: each gap is longer than the last."""
    gaps = accumulate(
        [float(settings.gap), *[settings.growth] * (count - 1)], lambda gap, growth: gap * growth
    )
    return list(accumulate(gaps))[:count]


class PartitionSchedule(Callback):
    def __init__(self, times: list[float]) -> None:
        self.times = times

    def on_train_batch_end(self, trainer: Trainer, stage: Any, *_: Any) -> None:  # type: ignore[override]
        due = bisect(self.times, stage.steps) > bisect(self.times, stage.steps - stage.steps_per_batch)
        if due and len(stage.bonus.partitions) < stage.bonus.partitions.limit:
            stage.bonus.promote()


class FirstPartitions(PartitionSchedule):
    """Pre-training makes its partitions last, when the metric is at its best, in at most half its budget."""

    def __init__(self, settings: PartitionSettings, budget: int) -> None:
        times = promotion_times(settings, settings.initial - 1)
        span = times[-1] if times else 0
        squeeze = min(1, budget / 2 / span) if times else 1
        self.start = budget - math.floor(squeeze * span)
        super().__init__([budget - math.floor(squeeze * (span - time)) for time in times])

    def on_train_start(self, trainer: Trainer, stage: Any) -> None:
        if stage.steps <= self.start:  # A finished run that is extended finds its partitions again.
            stage.bonus.start_over()

    def on_train_batch_start(self, trainer: Trainer, stage: Any, *_: Any) -> None:  # type: ignore[override]
        stage.partitioning = stage.steps >= self.start
