"""The schedules of Algorithm 1: new partitions, epsilon, target networks and averaged weights."""

from bisect import bisect
from collections.abc import Callable

import torch
from torch import nn

from dsr.config.sections import PartitionSettings
from dsr.methods.pellets.settings import EpsilonSettings
from dsr.training.off_policy import OffPolicyStage
from dsr.training.schedules import Schedule
from dsr.training.stage import Stage

TURNS_FOR_A_PARTITION = 10
"""A promotion with no candidate is skipped, so the schedule has more promotions than there are partitions."""


def promotion_times(settings: PartitionSettings, count: int) -> list[float]:
    """The steps of the first `count` promotions: each gap is longer than the last."""
    times, time, gap = [], 0.0, float(settings.gap)
    for _ in range(count):
        time += gap
        gap *= settings.growth
        times.append(time)
    return times


class PartitionSchedule(Schedule):
    """Calls `grow` whenever training passes one of `times`."""

    def __init__(self, times: list[float], grow: Callable[[], None]) -> None:
        self.times, self.grow = times, grow

    def after_batch(self, stage: Stage, outputs: dict[str, float]) -> None:
        if bisect(self.times, stage.steps) > bisect(self.times, stage.steps - stage.steps_per_batch):
            self.grow()


class EpsilonDecay(Schedule):
    """Lowers epsilon linearly, starting from 1 at the end of the warm-up."""

    def __init__(self, settings: EpsilonSettings) -> None:
        self.settings = settings

    def at_start(self, stage: OffPolicyStage) -> None:
        learned_for = max(stage.steps - stage.config.replay.warmup, 0)
        progress = min(learned_for / self.settings.steps, 1)
        stage.rollout.actor.epsilon = 1 + progress * (self.settings.final - 1)

    def after_batch(self, stage: OffPolicyStage, outputs: dict[str, float]) -> None:
        self.at_start(stage)


class TargetCopy(Schedule):
    def __init__(self, every: int, copy: Callable[[], None]) -> None:
        self.every, self.copy = every, copy

    def after_batch(self, stage: OffPolicyStage, outputs: dict[str, float]) -> None:
        if stage.is_warm and stage.crossed(self.every):
            self.copy()


class WeightAveraging(Schedule):
    """A plain mean of the weights since the warm-up, and an exponential one once `span` has passed.

    While `must_wait` holds, it only copies the latest weights.
    """

    def __init__(self, averaged: nn.Module, span: int, must_wait: Callable[[], bool] = lambda: False) -> None:
        self.averaged, self.span, self.must_wait = averaged, span, must_wait

    @torch.no_grad()
    def after_batch(self, stage: OffPolicyStage, outputs: dict[str, float]) -> None:
        if not stage.is_warm:
            return
        earlier_batches = (stage.steps - stage.config.replay.warmup) // stage.steps_per_batch
        if not earlier_batches or self.must_wait():
            self.averaged.load_state_dict(stage.network.state_dict())
            return
        share = max(1 / (earlier_batches + 1), min(1, stage.steps_per_batch / self.span))
        for average, weight in zip(self.averaged.parameters(), stage.network.parameters(), strict=True):
            average.lerp_(weight, share)
