"""The two networks of Dann et al.: the Siamese exploration-effort net, and the Q-network."""

import torch
from torch import Tensor, nn

from dsr.config.sections import ModelSettings
from dsr.envs.spec import EnvSpec
from dsr.models.encoders import Observation, ObservationEncoder
from dsr.models.layers import linear

PAIR_WIDTH = 128


class EffortNet(nn.Module):
    """E(s, s'): how much each action must be oversampled to get from one observation to another."""

    def __init__(self, spec: EnvSpec, model: ModelSettings) -> None:
        super().__init__()
        self.stacked = spec.frame_stack > 1
        self.encoder = ObservationEncoder(spec.single_frame(), model)
        self.of_mean = nn.Linear(self.encoder.width, PAIR_WIDTH)
        self.of_difference = nn.Linear(self.encoder.width, PAIR_WIDTH, bias=False)
        self.head = nn.Linear(PAIR_WIDTH, spec.actions)

    def single(self, observation: Observation) -> dict[str, Tensor]:
        """What the net reads of an observation: of a frame stack, only the newest frame."""
        parts = {key: observation[key] for key in self.encoder.shapes}
        return parts | {"pixels": parts["pixels"][..., -1:, :, :]} if self.stacked else parts

    def embed(self, observation: Observation) -> Tensor:
        """A state's share of the pair layer as its source and as its destination: [..., 2, PAIR_WIDTH].

        That layer is linear in the pair's mean and difference, and so in each state alone.
        """
        features = self.encoder(self.single(observation))
        mean, difference = 0.5 * self.of_mean(features), self.of_difference(features)
        return torch.stack([mean - difference, mean + difference], -2).float()

    def effort(self, source: Tensor, destination: Tensor) -> Tensor:
        """E between two embeddings, which broadcast."""
        return self.head((source[..., 0, :] + destination[..., 1, :]).relu_()).float()

    def profile(self, states: Tensor, references: Tensor) -> Tensor:
        """E to and from every reference, as `paired_distance` wants it, from embeddings."""
        states = states.unsqueeze(1)
        return torch.cat([self.effort(references, states), self.effort(states, references)], 1)

    def forward(self, pair: Observation) -> Tensor:
        """E for observations of shape [batch, 2, ...]."""
        return self.effort(*self.embed(pair).unbind(1))


class QNet(nn.Module):
    """Q(s, collected pellets' values, .)."""

    def __init__(self, spec: EnvSpec, model: ModelSettings, pellets: int) -> None:
        super().__init__()
        self.encoder = ObservationEncoder(spec, model, extra_inputs=pellets)
        self.advantage = linear(self.encoder.width, spec.actions, gain=0.01)
        self.value = linear(self.encoder.width, 1, gain=0.01) if model.dueling else None
        self.actions = spec.actions
        self.in_keys = [*spec.shapes, *(["pellet_values"] if pellets else [])]

    def forward(self, inputs: Observation) -> Tensor:
        features = self.encoder(inputs, inputs.get("pellet_values", None))
        q = self.advantage(features).float()
        return q if self.value is None else q - q.mean(-1, keepdim=True) + self.value(features).float()
