"""A subgoal as data: `Found` is what a bonus reports, and `Subgoal` is what a user gets."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from tensordict import TensorDict
from torch import Tensor


class HeldOutEpisodes(Protocol):
    def __call__(self, one_layout: bool = False) -> list[TensorDict]:
        """Fresh episodes of a run's policy, each a batch [1, time]. They are played only if asked for."""


@dataclass
class Found:
    kind: str
    state: dict[str, Tensor]
    """An example, under the keys that networks read, with its `position`."""
    score: float
    visits: int
    moments: list[tuple[int, int]] = field(default_factory=list)
    """Each time that a held-out episode reached it: that episode's index, and the step."""
    action: int | None = None
    """For an event that only one action causes: that action."""
    is_step: bool = False
    """It is something that happens, not a state. Maps mark it wherever episodes reach it."""
    needs_one_layout: bool = False
    """It has no position if the layout changes from one episode to the next."""


@dataclass
class Subgoal:
    kind: str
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
