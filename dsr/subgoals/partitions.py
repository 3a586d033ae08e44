"""Representative states, the partition of the state space that they make, and how often each is visited."""

import torch
from torch import Tensor, nn

from dsr.functional.effort import cross_distance, paired_distance
from dsr.models.effort import EffortNet
from dsr.models.encoders import Observation


class Partitions(nn.Module):
    """A state belongs to its nearest representative, with the representatives as the reference set."""

    count: Tensor
    positions: Tensor

    def __init__(self, metric: EffortNet, limit: int, position_size: int) -> None:
        super().__init__()
        self.metric, self.limit = metric, limit
        self.register_buffer("count", torch.tensor(0))
        self.register_buffer("positions", torch.zeros(limit, position_size))
        for key, shape in metric.encoder.shapes.items():
            dtype = torch.uint8 if key in ("grid", "pixels") else torch.float32
            self.register_buffer(key, torch.zeros(limit, *shape, dtype=dtype))
        self._cache: tuple[Tensor, Tensor] | None = None
        self.register_load_state_dict_post_hook(lambda module, _: module.forget())

    def __len__(self) -> int:
        return int(self.count)

    def representatives(self) -> dict[str, Tensor]:
        return {key: self.get_buffer(key)[: len(self)] for key in self.metric.encoder.shapes}

    def add(self, state: Observation) -> None:
        """Make one state, with its `position` if it has one, the next representative."""
        for key, value in self.metric.single(state).items():
            self.get_buffer(key)[len(self)] = value
        if self.positions.shape[1]:
            self.positions[len(self)] = state["position"]
        self.count += 1
        self.forget()

    def forget(self) -> None:
        """Drop the cached embeddings; call it whenever the metric's weights change."""
        self._cache = None

    def _references(self) -> tuple[Tensor, Tensor]:
        """The representatives' embeddings and profiles: with them, a look-up encodes only its own state."""
        if self._cache is None or self._cache[0].device != self.count.device:
            embeddings = self.metric.embed(self.representatives())
            self._cache = embeddings, self.metric.profile(embeddings, embeddings)
        return self._cache

    def profile(self, states: Observation) -> Tensor:
        states = {key: value.to(self.count.device) for key, value in self.metric.single(states).items()}
        return self.metric.profile(self.metric.embed(states).flatten(0, -3), self._references()[0])

    @torch.no_grad()
    def nearest(self, states: Observation) -> tuple[Tensor, Tensor]:
        """Each state's distance to its partition's representative, and that partition, flattened."""
        with torch.autocast(self.count.device.type, enabled=False):
            distance, partition = cross_distance(self.profile(states), self._references()[1]).min(-1)
        return distance, partition

    @torch.no_grad()
    def distance(self, a: Observation, b: Observation) -> Tensor:
        return paired_distance(self.profile(a), self.profile(b))


class VisitCounts(nn.Module):
    """Inferred visit counts: a partition's recent visit rate times all episodes so far (Dann et al.)."""

    episodes: Tensor
    rate: Tensor
    weight: Tensor
    counts: Tensor

    def __init__(self, limit: int, decay: float) -> None:
        super().__init__()
        self.decay = decay
        self.register_buffer("episodes", torch.tensor(0))
        for name in ("rate", "weight", "counts"):
            self.register_buffer(name, torch.zeros(limit))

    def record(self, visited: Tensor) -> None:
        """One finished episode. `visited` has an entry for each partition that exists."""
        known = len(visited)
        self.episodes += 1
        self.rate[:known].lerp_(visited.to(self.rate), 1 - self.decay)
        # The same average of ones corrects the bias of starting at zero, for each partition from its birth.
        self.weight[:known].lerp_(torch.ones_like(self.rate[:known]), 1 - self.decay)
        inferred = self.episodes * self.rate[:known] / self.weight[:known]
        self.counts[:known] = torch.maximum(self.counts[:known], inferred)
