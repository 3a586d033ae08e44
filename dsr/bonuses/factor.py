"""One factor of a bonus."""

from collections.abc import Sequence
from typing import Any

from tensordict import TensorDict
from torch import Tensor, nn


class Factor(nn.Module):
    """A novelty or a salience: a number for the state that each step reaches. This base class gives 1."""

    in_keys: Sequence[str] = ()
    is_pretrained = False
    finds_subgoals = False

    def forward(self, batch: TensorDict, per_env: dict[str, Any]) -> Tensor | float:
        return 1.0

    def of_states_reached(self, episode: TensorDict) -> Tensor:
        """The same for one episode, even if a step is paid for the state that it leaves."""
        return self(episode, {})

    def loss(self, batch: TensorDict) -> Tensor | None:
        return None

    def subgoal(self) -> int:
        return -1
