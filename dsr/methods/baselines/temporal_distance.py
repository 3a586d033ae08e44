"""ETD's temporal distance: about the logarithm of how hard it is to get from one state to another."""

from dataclasses import dataclass

from tensordict import TensorDict
from torch import Tensor, nn

from dsr.config.networks import EncoderSettings
from dsr.envs.spec import EnvSpec
from dsr.methods.baselines.equations import contrastive_error, quasimetric
from dsr.models.distance import Distance
from dsr.models.encoders import Observation, ObservationEncoder
from dsr.models.layers import linear, mlp
from dsr.training.loss import Key, KeyedLoss

EMBEDDING, HEAD_WIDTH = 64, 256


class TemporalDistance(Distance):
    def __init__(self, spec: EnvSpec, model: EncoderSettings) -> None:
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


class TemporalLoss(KeyedLoss):
    """Each earlier state should be nearer to its own later state than to those of the other pairs."""

    @dataclass
    class _AcceptedKeys:
        earlier: Key = "earlier"
        later: Key = "later"

    default_keys = _AcceptedKeys

    def forward(self, batch: TensorDict) -> TensorDict:
        network, keys = self.network, self.tensor_keys
        features = network.encoder(batch[keys.later])
        distance = quasimetric(network.embed(batch[keys.earlier]), network.embedding(features).float())
        potential = network.potential(features).squeeze(-1).float()
        return TensorDict(loss_contrastive=contrastive_error(distance, potential))
