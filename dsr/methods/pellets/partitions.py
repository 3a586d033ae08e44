"""Representative states, the partition of the state space that they make, and how often each is visited."""

import torch
from torch import Tensor, nn

from dsr.methods.pellets.distance import PartitionDistance
from dsr.models.encoders import Observation
from dsr.models.precision import full_precision
from dsr.models.states import States


class Partitions(States):
    """Its states are the representatives. Any other state belongs to the nearest one's partition."""

    positions: Tensor

    def __init__(self, metric: PartitionDistance, limit: int, position_size: int) -> None:
        super().__init__(metric.shapes, limit)
        self.metric = metric
        self.register_buffer("positions", torch.zeros(limit, position_size))
        self._cache: tuple[Tensor, Tensor] | None = None
        self._loads = 0

    def add(self, state: Observation) -> None:
        """Make one state, with its `position` if it has one, the next representative."""
        if self.positions.shape[1]:
            self.positions[len(self)] = state["position"]
        self.append(self.metric.single(state))
        self.forget()

    def forget(self) -> None:
        """Drop the cached embeddings."""
        self._cache = None

    def _cached(self) -> tuple[Tensor, Tensor]:
        """The representatives' embeddings and points.

        They are cached, so that a look-up encodes only one state.
        """
        if (
            self._cache is None
            or self._cache[0].device != self.count.device
            or self._loads != self.metric.loads
        ):
            self._loads = self.metric.loads
            embeddings = self.metric.embed(self.rows())
            self._cache = embeddings, self.metric.locate(embeddings, embeddings)
        return self._cache

    def references(self) -> Tensor:
        """The representatives' points."""
        with full_precision(self.count.device):
            return self._cached()[1]

    def points(self, states: Observation) -> Tensor:
        """The points that the distance compares, one row for each state."""
        single, shapes = self.metric.single(states), self.metric.shapes
        flat = {key: single[key].reshape(-1, *shape).to(self.count.device) for key, shape in shapes.items()}
        with full_precision(self.count.device):
            return self.metric.locate(self.metric.embed(flat), self._cached()[0])

    def nearest(self, states: Observation) -> tuple[Tensor, Tensor]:
        """Each state's distance to its partition's representative, and that partition, flattened."""
        return self.nearest_to(self.points(states))

    def nearest_to(self, points: Tensor) -> tuple[Tensor, Tensor]:
        with full_precision(self.count.device):
            distance, partition = self.metric.pairwise(points, self.references()).min(-1)
        return distance, partition

    def distance(self, a: Observation, b: Observation) -> Tensor:
        return self.metric.paired(self.points(a), self.points(b))


class VisitCounts(nn.Module):
    """Inferred visit counts: a partition's recent visit rate times all episodes so far (Dann et al.).

    With no `decay` of that rate, they are the visits that it has really had.
    """

    episodes: Tensor
    rate: Tensor
    weight: Tensor
    counts: Tensor

    def __init__(self, limit: int, decay: float | None) -> None:
        super().__init__()
        self.decay = decay
        self.register_buffer("episodes", torch.tensor(0))
        for name in ("rate", "weight", "counts"):
            self.register_buffer(name, torch.zeros(limit))

    def record(self, visited: Tensor) -> None:
        """One finished episode. `visited` has an entry for each partition that exists."""
        known = len(visited)
        self.episodes += 1
        if self.decay is None:
            self.counts[:known] += visited.to(self.counts)
            return
        self.rate[:known].lerp_(visited.to(self.rate), 1 - self.decay)
        # The same average of ones corrects the bias of starting at zero, for each partition from its birth.
        self.weight[:known].lerp_(torch.ones_like(self.rate[:known]), 1 - self.decay)
        inferred = self.episodes * self.rate[:known] / self.weight[:known]
        self.counts[:known] = torch.maximum(self.counts[:known], inferred)
