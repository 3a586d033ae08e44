"""Training a distance beside whatever else a stage does."""

from collections.abc import Callable

from torch import nn
from torchrl.objectives import LossModule

from dsr.methods.pellets.distance import PartitionDistance
from dsr.methods.pellets.settings import MetricSettings

PAIR_KEYS = ["pair", "next_pair", "length", "actions", "action_probs"]


class DistanceLearner(nn.Module):
    """Trains a copy of a distance.

    The distance in use changes only at `publish`, so its embeddings can be cached in between.
    """

    def __init__(
        self, lagged: PartitionDistance, settings: MetricSettings, build_loss: Callable[..., LossModule]
    ) -> None:
        super().__init__()
        self.settings, self.lagged = settings, lagged
        self.network = lagged.copy_to_train()
        self.loss = build_loss(PAIR_KEYS, network=self.network, lagged=lagged, metric=settings)

    def publish(self) -> None:
        self.lagged.load_state_dict(self.network.state_dict())
