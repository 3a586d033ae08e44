"""The base class of practice, in which a bonus asks the policy for one goal after another."""

from collections.abc import Callable
from typing import Any

from lightning.pytorch import Callback
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.models.actors import SkillActor


class Practice(nn.Module):
    """The policy reads a `request` of `width` numbers, and has a critic for getting what is requested.

    By the time that a stage learns from a batch, the bonus has written `next_request`, which is each step's
    request as the state that it reached would show it.
    """

    width: int
    first_policy: Callable[[], Any] | None = None
    """Gives an `ActorCritic` that has practised before, for the stage to start from."""

    def actor(self, network: Any) -> SkillActor:
        """An actor that makes the requests."""
        raise NotImplementedError

    def schedules(self) -> list[Callback]:
        """Callbacks that choose what is asked for."""
        return []

    def share_met(self, batch: TensorDict) -> tuple[int, int]:
        """Of the requests for a goal that ended in this batch: how many were met, and how many there were."""
        raise NotImplementedError

    def learn_from_task(self, batch: TensorDict) -> None:
        """A stage that has a task calls this on every batch."""

    def outcomes(self, batch: TensorDict) -> tuple[Tensor, Tensor]:
        """Each step's reward, which is positive only if it meets its request, and whether that is over."""
        raise NotImplementedError
