"""The exploration-effort distance of Dann et al."""

import torch
from torch import Tensor, nn

from dsr.config.networks import EncoderSettings
from dsr.envs.spec import EnvSpec
from dsr.methods.pellets.distance import PartitionDistance
from dsr.methods.pellets.equations import cross_distance, paired_distance
from dsr.methods.pellets.losses import EffortLoss
from dsr.models.encoders import Observation, ObservationEncoder

PAIR_WIDTH = 128


class EffortDistance(PartitionDistance):
    """E(s, s'): how much each action must be oversampled to get from one observation to another."""

    default_loss = EffortLoss

    def __init__(self, spec: EnvSpec, model: EncoderSettings) -> None:
        super().__init__(spec)
        self.encoder = ObservationEncoder(spec.single_frame(), model)
        self.of_mean = nn.Linear(self.encoder.width, PAIR_WIDTH)
        self.of_difference = nn.Linear(self.encoder.width, PAIR_WIDTH, bias=False)
        self.head = nn.Linear(PAIR_WIDTH, spec.action.width)

    def embed(self, observation: Observation) -> Tensor:
        """A state's term in the pair layer, as a source and as a destination: [..., 2, PAIR_WIDTH].

        That layer is linear in the pair's mean and difference, so it is a sum of one term for each state.
        """
        features = self.encoder(self.single(observation))
        mean, difference = 0.5 * self.of_mean(features), self.of_difference(features)
        return torch.stack([mean - difference, mean + difference], -2).float()

    def effort(self, source: Tensor, destination: Tensor) -> Tensor:
        """E between two embeddings, which broadcast."""
        return self.head((source[..., 0, :] + destination[..., 1, :]).relu_()).float()

    def locate(self, embeddings: Tensor, references: Tensor) -> Tensor:
        """Each state's profile: E from and to every reference."""
        states = embeddings.unsqueeze(1)
        return torch.cat([self.effort(references, states), self.effort(states, references)], 1)

    def pairwise(self, a: Tensor, b: Tensor) -> Tensor:
        return cross_distance(a, b)

    def paired(self, a: Tensor, b: Tensor) -> Tensor:
        return paired_distance(a, b)

    def forward(self, pair: Observation) -> Tensor:
        """E for observations of shape [batch, 2, ...]."""
        return self.effort(*self.embed(pair).unbind(1))
