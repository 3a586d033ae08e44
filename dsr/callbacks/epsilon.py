"""The schedule of random actions in Q-learning."""

from typing import TYPE_CHECKING

from dsr.callbacks.base import Schedule
from dsr.config.sections import EpsilonSettings

if TYPE_CHECKING:
    from dsr.stages.pellet_q import PelletQ


class EpsilonDecay(Schedule["PelletQ"]):
    """From 1 at the warm-up's end, in a straight line."""

    def __init__(self, settings: EpsilonSettings) -> None:
        self.settings = settings

    def at_start(self, stage: "PelletQ") -> None:
        learned_for = max(stage.steps - stage.config.replay.warmup, 0)
        progress = min(learned_for / self.settings.steps, 1)
        stage.actor.epsilon = 1 + progress * (self.settings.final - 1)

    def after_batch(self, stage: "PelletQ", outputs: dict[str, float]) -> None:
        self.at_start(stage)
