"""The schedules of discovery: beta, the number of options, and which weights are handed on."""

import math
from typing import Any

from dsr.methods.decision_states.equations import annealed_beta, next_option_count
from dsr.methods.decision_states.settings import BottleneckSettings, OptionSettings
from dsr.training.schedules import Schedule
from dsr.training.stage import Stage


class Smoothed(Schedule):
    """A callback that follows a moving average of one of the stage's outputs."""

    def __init__(self, rate: float) -> None:
        self.rate = rate
        self.state: dict[str, Any] = {"average": 0.0}

    def smooth(self, value: float) -> float:
        self.state["average"] += self.rate * (value - self.state["average"])
        return self.state["average"]

    def state_dict(self) -> dict[str, Any]:
        return dict(self.state)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.state = dict(state_dict)


class BetaAnnealing(Smoothed):
    """z is deterministic and free at first; then it gets its noise, and beta grows (DS-VIC, Appendix A.8)."""

    def __init__(self, settings: BottleneckSettings) -> None:
        super().__init__(rate=0.1)
        self.settings = settings
        self.state["began"] = None

    def after_batch(self, stage: Stage, outputs: dict[str, float]) -> None:
        if self.state["began"] is None:
            if not self._may_begin(stage.steps, outputs):
                return
            self.state["began"] = stage.steps
            stage.network.noise_scale.fill_(1)
        beta = annealed_beta(self.settings.beta, stage.steps - self.state["began"], self.settings.ramp)
        stage.network.beta.fill_(beta)

    def _may_begin(self, steps: int, outputs: dict[str, float]) -> bool:
        needed = self.settings.after_empowerment
        if needed is not None and "empowerment" in outputs and self.smooth(outputs["empowerment"]) < needed:
            return False
        return steps >= self.settings.start


class OptionCurriculum(Smoothed):
    """More options whenever the classifier is sure of the present ones (DS-VIC, Appendix A.8)."""

    def __init__(self, settings: OptionSettings) -> None:
        super().__init__(rate=0.1)
        self.settings = settings

    def after_batch(self, stage: Stage, outputs: dict[str, float]) -> None:
        confidence = outputs["confidence"]
        if self.settings.mean == "geometric":
            confidence = math.exp(outputs["empowerment"]) / stage.network.options
        if self.smooth(confidence) > self.settings.threshold:
            stage.network.active_options.fill_(next_option_count(stage.network.options, self.settings.max))
            self.state["average"] = 0.0
