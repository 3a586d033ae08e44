"""ETD's temporal distance: about the logarithm of how hard it is to get from one state to another."""

from torch import Tensor, nn

from dsr.config.sections import ModelSettings
from dsr.distances.base import Distance
from dsr.envs.spec import EnvSpec
from dsr.functional.temporal import contrastive_error, quasimetric
from dsr.models.encoders import Observation, ObservationEncoder
from dsr.models.layers import linear, mlp

EMBEDDING, HEAD_WIDTH = 64, 256


class TemporalDistance(Distance):
    def __init__(self, spec: EnvSpec, model: ModelSettings) -> None:
        super().__init__(spec)
        encoder = ObservationEncoder(spec.single_frame(), model)
        self.encoder = nn.Sequential(encoder, nn.LayerNorm(encoder.width))
        self.embedding, self.potential = (
            nn.Sequential(mlp(encoder.width, HEAD_WIDTH), linear(HEAD_WIDTH, outputs, gain=0.1))
            for outputs in (EMBEDDING, 1)
        )

    def embed(self, observation: Observation) -> Tensor:
        return self.embedding(self.encoder(observation)).float()

    def pairwise(self, a: Tensor, b: Tensor) -> Tensor:
        return quasimetric(a, b)

    def paired(self, a: Tensor, b: Tensor) -> Tensor:
        return quasimetric(a.unsqueeze(-2), b.unsqueeze(-2))[..., 0, 0]

    def error(self, earlier: Observation, later: Observation) -> Tensor:
        features = self.encoder(later)
        distance = quasimetric(self.embed(earlier), self.embedding(features).float())
        return contrastive_error(distance, self.potential(features).squeeze(-1).float())
