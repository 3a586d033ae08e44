"""Control features keep only what the agent's actions change. They tell new states and places."""

import torch
from torch import Tensor, nn

from dsr.config.networks import EncoderSettings
from dsr.envs.spec import EnvSpec
from dsr.models.distance import Distance
from dsr.models.distributions import inverse_error
from dsr.models.encoders import Observation, ObservationEncoder
from dsr.models.layers import linear, mlp

FEATURES, HEAD_WIDTH = 32, 128
FIRST_LENGTH = 0.3
"""How far one input moves untrained features. An input that training never saw keeps that effect."""
CHANGE_GAIN = 4
"""The inverse model reads the change in the features this much magnified, since changes are small."""


class ControlDistance(Distance):
    """With no `model.hidden`, the features are linear."""

    def __init__(self, spec: EnvSpec, model: EncoderSettings) -> None:
        super().__init__(spec)
        self.encoder = ObservationEncoder(spec.timeless(), model)
        self.projection = nn.Linear(self.encoder.width, FEATURES, bias=False)
        nn.init.normal_(self.projection.weight, std=FIRST_LENGTH / FEATURES**0.5)
        self.action = spec.action
        self.inverse = nn.Sequential(
            mlp(2 * FEATURES + 1, HEAD_WIDTH), linear(HEAD_WIDTH, sum(spec.action.sizes), 0.1)
        )

    def embed(self, observation: Observation) -> Tensor:
        return self.projection(self.encoder(observation))

    def action_error(
        self, first: Tensor, last: Tensor, action: Tensor, is_far: Tensor | None = None
    ) -> Tensor:
        """The error in predicting the action at `first`. `is_far` marks pairs over one step apart."""
        far = first.new_zeros(first.shape[:-1]) if is_far is None else is_far.to(first.dtype)
        logits = self.inverse(torch.cat([first, CHANGE_GAIN * (last - first), far.unsqueeze(-1)], -1))
        return inverse_error(logits.float(), self.action.labels(action.to(first.device)), self.action.sizes)
