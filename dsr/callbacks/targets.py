"""Networks that trail the one in training."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import torch
from torch import nn

from dsr.callbacks.base import Schedule

if TYPE_CHECKING:
    from dsr.stages.off_policy import OffPolicyStage


class TargetCopy(Schedule["OffPolicyStage"]):
    def __init__(self, every: int, copy: Callable[[], None]) -> None:
        self.every, self.copy = every, copy

    def after_batch(self, stage: "OffPolicyStage", outputs: dict[str, float]) -> None:
        if stage.is_warm and stage.crossed(self.every):
            self.copy()


class WeightAveraging(Schedule["OffPolicyStage"]):
    """A plain mean of the weights since the warm-up, and an exponential one once `span` has passed."""

    def __init__(self, averaged: nn.Module, span: int) -> None:
        self.averaged, self.span = averaged, span

    @torch.no_grad()
    def after_batch(self, stage: "OffPolicyStage", outputs: dict[str, float]) -> None:
        if not stage.is_warm:
            return
        earlier_batches = (stage.steps - stage.config.replay.warmup) // stage.steps_per_batch
        if not earlier_batches:
            self.averaged.load_state_dict(stage.network.state_dict())
            return
        share = max(1 / (earlier_batches + 1), min(1, stage.steps_per_batch / self.span))
        for average, weight in zip(self.averaged.parameters(), stage.network.parameters(), strict=True):
            average.lerp_(weight, share)
