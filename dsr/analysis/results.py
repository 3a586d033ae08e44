"""What scoring a run gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.figure import Figure


@dataclass
class Evaluation:
    metrics: dict[str, float] = field(default_factory=dict)
    figures: dict[str, Callable[[], Figure]] = field(default_factory=dict)
    """Drawn only when asked for, so that a picture that fails costs no score."""
    caveats: list[str] = field(default_factory=list)
    """Reasons to doubt that the run learnt anything."""
    maps: dict[str, np.ndarray] = field(default_factory=dict)
    skills: list[dict[str, Any]] = field(default_factory=list)
    """The score of each subgoal that the policy can be asked for."""

    def __or__(self, other: "Evaluation") -> "Evaluation":
        return Evaluation(
            self.metrics | other.metrics,
            self.figures | other.figures,
            self.caveats + other.caveats,
            self.maps | other.maps,
            self.skills + other.skills,
        )
