"""When new partitions are made (Dann et al., "Partition / Pellet Configuration")."""

import math
from bisect import bisect
from typing import TYPE_CHECKING, Any

from dsr.callbacks.base import Schedule
from dsr.config.sections import PartitionSettings

if TYPE_CHECKING:
    from dsr.stages.base import Stage
    from dsr.stages.ee_pretrain import EffortPretrain

TURNS_FOR_A_PARTITION = 10
"""A turn with no candidate is skipped, so there are more turns than partitions."""


def promotion_times(settings: PartitionSettings, count: int) -> list[float]:
    """The steps of the first `count` promotions: each gap is longer than the last."""
    times, time, gap = [], 0.0, float(settings.gap)
    for _ in range(count):
        time += gap
        gap *= settings.growth
        times.append(time)
    return times


class PartitionSchedule(Schedule[Any]):
    def __init__(self, times: list[float]) -> None:
        self.times = times

    @staticmethod
    def of(settings: PartitionSettings) -> "PartitionSchedule":
        return PartitionSchedule(promotion_times(settings, TURNS_FOR_A_PARTITION * settings.max))

    def after_batch(self, stage: "Stage", outputs: dict[str, float]) -> None:
        if bisect(self.times, stage.steps) > bisect(self.times, stage.steps - stage.steps_per_batch):
            stage.bonus.grow()


class FirstPartitions(PartitionSchedule):
    """Pre-training makes its partitions last, when the metric is at its best, in at most half its budget."""

    def __init__(self, settings: PartitionSettings, budget: int) -> None:
        times = promotion_times(settings, settings.initial - 1)
        span = times[-1] if times else 0
        squeeze = min(1, budget / 2 / span) if times else 1
        self.start = budget - math.floor(squeeze * span)
        super().__init__([budget - math.floor(squeeze * (span - time)) for time in times])

    def at_start(self, stage: "EffortPretrain") -> None:
        if stage.steps <= self.start:  # A finished run that is extended finds its partitions again.
            stage.bonus.start_over()

    def before_batch(self, stage: "EffortPretrain") -> None:
        stage.partitioning = stage.steps >= self.start
