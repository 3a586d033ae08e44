"""A subgoal as data: as a bonus finds it, and as a user gets it."""

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np
from tensordict import TensorDict
from torch import Tensor

Kind = Literal["event", "place", "pellet", "decision_state"]


class Tour(Protocol):
    def __call__(self, one_layout: bool = False) -> list[TensorDict]:
        """Fresh episodes of a run's policy, each a batch [1, time]. They are played only if asked for."""


@dataclass
class Found:
    kind: Kind
    state: dict[str, Tensor]
    """An example, under the keys that networks read, with its `position`."""
    score: float
    visits: int
    moments: list[tuple[int, int]] = field(default_factory=list)
    """The episodes and steps of the tour that reached it. An event's example is the first."""
    action: int | None = None
    """For an event that only one action sets off: that action."""


@dataclass
class Subgoal:
    kind: Kind
    observation: Any = field(repr=False)
    """An example, as the run's env gives it; for an event, the one after."""
    position: np.ndarray | None
    score: float
    visits: int

    def plain(self) -> dict[str, Any]:
        position = None if self.position is None else self.position.tolist()
        return {"kind": self.kind, "position": position, "score": self.score, "visits": self.visits}


def state_at(episode: TensorDict, step: int) -> dict[str, Tensor]:
    """The state that a step reached."""
    return dict(episode["next"][0, step].items())
