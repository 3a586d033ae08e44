"""Two networks: control features, which keep only what the agent's actions change, and the age."""

import torch
from torch import Tensor, nn

from dsr.config.networks import EncoderSettings
from dsr.envs.spec import EnvSpec
from dsr.methods.subgoals.equations import inverse_error
from dsr.models.distance import Distance
from dsr.models.encoders import Observation, ObservationEncoder
from dsr.models.layers import linear, mlp

FEATURES, HEAD_WIDTH, AGE_WIDTH = 32, 128, 64
FIRST_LENGTH = 0.3
"""How far one input moves untrained features. An input that training never saw keeps that effect."""
CHANGE_GAIN = 4
"""The inverse model reads the change in the features this much magnified, since changes are small."""


class ControlDistance(Distance):
    """With no `model.hidden`, the features are linear, and an event has one direction everywhere."""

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


class Age(nn.Module):
    """The arrow of time: a number that grows by much on a step that random play never takes back.

    It has its own encoder. The age must follow anything that drifts one way, which the features must ignore.
    """

    def __init__(self, spec: EnvSpec, model: EncoderSettings) -> None:
        super().__init__()
        self.encoder = ObservationEncoder(spec.timeless(), model.model_copy(update={"hidden": [AGE_WIDTH]}))
        self.head = linear(AGE_WIDTH, 1, gain=0.05)

    def forward(self, observation: Observation) -> Tensor:
        return self.head(self.encoder(observation)).squeeze(-1).float()
