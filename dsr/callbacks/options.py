"""The schedules of discovery: beta, the number of options, and which weights are handed on."""

import math
from typing import Any

from lightning.pytorch import Callback, Trainer

from dsr.config.sections import BottleneckSettings, OptionSettings
from dsr.functional.decision_states import annealed_beta, next_option_count


class Smoothed(Callback):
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

    def on_train_batch_end(self, trainer: Trainer, stage: Any, outputs: Any, *_: Any) -> None:  # type: ignore[override]
        settings = self.settings
        if self.state["began"] is None:
            needed = settings.after_empowerment if outputs else None
            if (
                needed is not None and self.smooth(outputs["empowerment"]) < needed
            ) or stage.steps < settings.start:
                return
            self.state["began"] = stage.steps
            stage.network.noise_scale.fill_(1)
        stage.network.beta.fill_(
            annealed_beta(settings.beta, stage.steps - self.state["began"], settings.ramp)
        )


class OptionCurriculum(Smoothed):
    """More options whenever the classifier is sure of the present ones (DS-VIC, Appendix A.8)."""

    def __init__(self, settings: OptionSettings) -> None:
        super().__init__(rate=0.1)
        self.settings = settings

    def on_train_batch_end(self, trainer: Trainer, stage: Any, outputs: Any, *_: Any) -> None:  # type: ignore[override]
        if self.smooth(outputs["confidence"]) > self.settings.threshold:
            stage.network.active_options.fill_(next_option_count(stage.network.options, self.settings.max))
            self.state["average"] = 0.0


class KeepBest(Smoothed):
    """Keeps the weights with the best empowerment, among those trained at the full beta."""

    def __init__(self, beta: float) -> None:
        super().__init__(rate=0.05)
        self.beta = beta

    def on_train_batch_end(self, trainer: Trainer, stage: Any, outputs: Any, *_: Any) -> None:  # type: ignore[override]
        network = stage.network
        if not (network.noise_scale and math.isclose(network.beta, self.beta, rel_tol=1e-6)):
            return
        score = self.smooth(outputs["empowerment"])
        if stage.best is None or score > stage.best["score"]:
            weights = {
                key: value.to("cpu", copy=True)
                for key, value in network.state_dict(prefix="network.").items()
            }
            stage.best = {"score": score, "steps": stage.steps, "weights": weights}
