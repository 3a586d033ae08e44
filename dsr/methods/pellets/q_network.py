"""The Q-network of Dann et al."""

from torch import Tensor, nn

from dsr.config.networks import QNetworkSettings
from dsr.envs.spec import EnvSpec
from dsr.models.distributions import masked
from dsr.models.encoders import Observation, ObservationEncoder
from dsr.models.layers import linear


class QNet(nn.Module):
    """Q(s, collected pellets' values, .)."""

    def __init__(self, spec: EnvSpec, model: QNetworkSettings, pellets: int) -> None:
        super().__init__()
        self.encoder = ObservationEncoder(spec, model, extra_inputs=pellets)
        self.advantage = linear(self.encoder.width, spec.action.width, gain=0.01)
        self.value = linear(self.encoder.width, 1, gain=0.01) if model.dueling else None
        self.in_keys = [*spec.shapes, *spec.mask_keys, *(["pellet_values"] if pellets else [])]

    def forward(self, inputs: Observation) -> Tensor:
        features = self.encoder(inputs, inputs.get("pellet_values", None))
        q = self.advantage(features).float()
        if self.value is not None:
            q = q - q.mean(-1, keepdim=True) + self.value(features).float()
        return masked(q, inputs)
