"""The goal-conditioned Q-network, and its loss."""

from dataclasses import dataclass
from typing import Annotated

import torch
from pydantic import Field
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.config.networks import QNetworkSettings
from dsr.config.types import Discount
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError
from dsr.methods.subgoals.skills import goals
from dsr.models.distributions import masked, pick
from dsr.models.encoders import Observation, ObservationEncoder
from dsr.models.layers import linear
from dsr.training.loss import Key, KeyedLoss

GOAL_KEY = "wanted"
FIRST_LOGIT = -3.0
"""A goal that has never been reached is at first taken to be far away."""


class GoalQNet(nn.Module):
    """Gives the logit of Q(observation, goal, action): the discounted chance of reaching the goal."""

    def __init__(self, spec: EnvSpec, model: QNetworkSettings) -> None:
        super().__init__()
        self.encoder = ObservationEncoder(spec, model, extra_inputs=goals.WIDTH)
        self.advantage = linear(self.encoder.width, spec.action.width, gain=0.01)
        self.value = linear(self.encoder.width, 1, gain=0.01) if model.dueling else None
        self.in_keys = [*spec.shapes, *spec.mask_keys, GOAL_KEY]

    def forward(self, inputs: Observation) -> Tensor:
        features = self.encoder(inputs, inputs[GOAL_KEY])
        logits = self.advantage(features).float()
        if self.value is not None:
            logits = logits - logits.mean(-1, keepdim=True) + self.value(features).float()
        return masked(logits + FIRST_LOGIT, inputs)

    def start_from(self, other: "GoalQNet") -> None:
        try:
            self.load_state_dict(other.state_dict())
        except RuntimeError:
            raise DsrError("The learner starts from the pretrained run's. Keep that run's model.") from None


def reaching_target(reward: Tensor, terminated: Tensor, next_value: Tensor, gamma: float) -> Tensor:
    """1 where the goal is met, 0 at a death, and else the discounted value of the next state."""
    return torch.where(terminated, reward, gamma * next_value)


class HindsightLoss(KeyedLoss):
    """Q-learning under cross-entropy, which keeps the small values of far goals as exact as the others.

    A step whose goal is met has a reward of 1, and counts as terminated.
    """

    @dataclass
    class _AcceptedKeys:
        action: Key = "action"
        next: Key = "next"
        reward: Key = ("next", "reward")
        terminated: Key = ("next", "terminated")

    default_keys = _AcceptedKeys

    def __init__(
        self,
        network: GoalQNet,
        lagged: GoalQNet,
        gamma: Annotated[Discount, Field(description="Discount.")],
        double: Annotated[bool, Field(description="Double Q-learning.")] = False,
    ) -> None:
        super().__init__(network)
        self.lagged, self.gamma, self.double = lagged, gamma, double

    def forward(self, batch: TensorDict) -> TensorDict:
        keys = self.tensor_keys
        with torch.no_grad():
            next_logits = self.lagged(batch[keys.next])
            best = (self.network(batch[keys.next]) if self.double else next_logits).argmax(-1)
            outcome = batch[keys.reward].squeeze(-1), batch[keys.terminated].squeeze(-1)
            target = reaching_target(*outcome, pick(next_logits, best).sigmoid(), self.gamma)
        logit = pick(self.network(batch), batch[keys.action])
        error = nn.functional.binary_cross_entropy_with_logits(logit, target)
        return TensorDict(loss_q=error, q=logit.detach().sigmoid().mean())
