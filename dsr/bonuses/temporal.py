"""`bonus=etd`: a state's least temporal distance from the episode's earlier states (Jiang et al. 2025)."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from tensordict import TensorDict
from torch import Tensor

from dsr.bonuses.base import Bonus, RunningMean, Scale
from dsr.compiled import compiled
from dsr.config.sections import ModelSettings
from dsr.config.types import Discount, Positive, Repeats, Width
from dsr.distances.temporal import EMBEDDING, TemporalDistance
from dsr.envs.spec import EnvSpec

MOST_STATES = 512
RECENT_STEPS, RECENT_FRAMES = 256, 64


@compiled
def least_distances(
    memory: np.ndarray, counts: np.ndarray, is_init: np.ndarray, before: np.ndarray, after: np.ndarray
) -> np.ndarray:
    """`quasimetric` from the nearest state in each env's ring, to which every step adds the state it left."""
    least, half = np.full(is_init.shape, np.inf, np.float32), memory.shape[2] // 2
    for env in range(len(memory)):
        for t in range(is_init.shape[1]):
            counts[env] = 1 if is_init[env, t] else counts[env] + 1
            for i in range(2 * half):
                memory[env, (counts[env] - 1) % MOST_STATES, i] = before[env, t, i]
            for age in range(min(counts[env], MOST_STATES)):
                earlier, directed, squared = memory[env, (counts[env] - 1 - age) % MOST_STATES], 0.0, 0.0
                for i in range(half):
                    directed = max(directed, earlier[i] - after[env, t, i])
                    squared += (earlier[half + i] - after[env, t, half + i]) ** 2
                    if directed > least[env, t]:
                        break
                least[env, t] = min(least[env, t], directed + np.sqrt(squared))
    return least


class ETD(Bonus):
    """The distance learns beside the policy, from pairs within each env's latest steps."""

    def __init__(
        self,
        scale: Scale,
        gamma: Annotated[
            Discount, Field(description="The gap within a pair is geometric, with this discount.")
        ],
        batch: Annotated[
            Width, Field(description="Pairs in an update, at most as many as a batch has steps.")
        ],
        updates: Annotated[Repeats, Field(description="Updates of the distance for each batch.")],
        lr: Annotated[Positive, Field(description="Adam's learning rate for the distance.")],
        spec: EnvSpec,
        model: ModelSettings,
    ) -> None:
        super().__init__(scale)
        self.gamma, self.pairs, self.updates, self.lr = gamma, batch, updates, lr
        self.metric = TemporalDistance(spec, model)
        self.kept_steps = RECENT_FRAMES if "pixels" in spec.shapes else RECENT_STEPS
        self.first_moment, self.second_moment = RunningMean(), RunningMean()

    def forward(self, batch: TensorDict) -> Tensor:
        if "memory" not in self.per_env:
            self.per_env["memory"] = torch.zeros(len(batch), MOST_STATES, EMBEDDING)
            self.per_env["counts"] = torch.zeros(len(batch), dtype=torch.int64)
        sides = [self.metric.embed(self.metric.single(side)) for side in (batch, batch["next"])]
        arguments = [self.per_env["memory"], self.per_env["counts"], batch["is_init"].squeeze(-1), *sides]
        least = least_distances(*(part.cpu().contiguous().numpy() for part in arguments))
        return self.scale * self._standardised(torch.from_numpy(least).to(sides[0].device))

    def _standardised(self, values: Tensor) -> Tensor:
        self.first_moment(values)
        self.second_moment(values.square())
        mean = self.first_moment.mean
        return (values - mean) / (self.second_moment.mean - mean.square()).clamp(min=1e-8).sqrt()

    def losses(self, batch: TensorDict) -> Iterator[Tensor]:
        recent, size = self._remember(batch), min(self.pairs, max(2, batch.numel()))
        for _ in range(self.updates):
            yield self._error(recent, size)

    def _error(self, recent: dict[str, Tensor], size: int) -> Tensor:
        envs, steps = recent["is_init"].shape[:2]
        env, first = torch.randint(envs, (size,)), torch.randint(steps, (size,))
        episode = recent["is_init"].squeeze(-1).cumsum(1)[env]
        steps_left = (episode <= episode.gather(1, first[:, None])).sum(1) - first
        # Wrapping round keeps a geometric gap geometric within what is left of the episode.
        gap = (torch.empty(size).geometric_(1 - self.gamma).long() - 1) % steps_left
        device = self.first_moment.mean.device
        earlier = {key: recent[key][env, first].to(device) for key in self.metric.shapes}
        later = {key: recent[f"next {key}"][env, first + gap].to(device) for key in self.metric.shapes}
        return self.metric.error(earlier, later)

    def _remember(self, batch: TensorDict) -> dict[str, Tensor]:
        columns = {"is_init": batch["is_init"], **self.metric.single(batch)}
        columns |= {f"next {key}": value for key, value in self.metric.single(batch["next"]).items()}
        recent = self.per_env.setdefault("recent", {})
        for key, value in columns.items():
            older = [recent[key][:, -self.kept_steps :]] if key in recent else []
            recent[key] = torch.cat([*older, value.cpu()], 1)
        return recent
