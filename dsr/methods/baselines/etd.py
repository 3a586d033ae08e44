"""`bonus=etd`: a state's least temporal distance from the episode's earlier states (Jiang et al. 2025)."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from tensordict import TensorDict
from torch import Tensor

from dsr.compiled import compiled
from dsr.config.networks import EncoderSettings
from dsr.config.types import Discount, Positive, Repeats, Width
from dsr.envs.spec import EnvSpec
from dsr.methods.baselines.temporal_distance import EMBEDDING, TemporalDistance, TemporalLoss
from dsr.training.bonus import Bonus, BonusLoss, BuildLoss, RunningMean, Scale
from dsr.training.loss import loss_settings, total_loss

MOST_STATES = 512
"""A state is compared with at most this many of its episode's latest states."""
RECENT_STEPS, RECENT_FRAMES = 256, 64
"""Training pairs come from this many of each env's latest steps, or the second number for images."""


@compiled
def least_distances(
    memory: np.ndarray, counts: np.ndarray, is_init: np.ndarray, before: np.ndarray, after: np.ndarray
) -> np.ndarray:
    """For each step, the least `quasimetric` from an earlier state of the episode to the state reached.

    `memory` is a ring buffer of embeddings for each env, to which every step adds the state that it left.
    """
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
        model: EncoderSettings,
        loss: BonusLoss = None,
    ) -> None:
        super().__init__(scale)
        self.gamma, self.pairs, self.updates, self.lr = gamma, batch, updates, lr
        self.metric, self.chosen_loss = TemporalDistance(spec, model), loss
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

    def prepare_to_learn(self, build_loss: BuildLoss) -> None:
        settings = loss_settings(self.chosen_loss, TemporalLoss)
        self.loss_module = build_loss(["earlier", "later"], settings, network=self.metric)

    def losses(self, batch: TensorDict) -> Iterator[Tensor]:
        assert self.loss_module
        recent, size = self._remember(batch), min(self.pairs, max(2, batch.numel()))
        for _ in range(self.updates):
            yield total_loss(self.loss_module(self._pairs(recent, size)))

    def _pairs(self, recent: dict[str, Tensor], size: int) -> TensorDict:
        envs, steps = recent["is_init"].shape[:2]
        env, first = torch.randint(envs, (size,)), torch.randint(steps, (size,))
        episode = recent["is_init"].squeeze(-1).cumsum(1)[env]
        steps_left = (episode <= episode.gather(1, first[:, None])).sum(1) - first
        # Taking a geometric gap modulo the steps that are left gives a truncated geometric gap.
        gap = (torch.empty(size).geometric_(1 - self.gamma).long() - 1) % steps_left
        device = self.first_moment.mean.device
        earlier = {key: recent[key][env, first].to(device) for key in self.metric.shapes}
        later = {key: recent[f"next {key}"][env, first + gap].to(device) for key in self.metric.shapes}
        return TensorDict({"earlier": earlier, "later": later}, [size])

    def _remember(self, batch: TensorDict) -> dict[str, Tensor]:
        columns = {"is_init": batch["is_init"], **self.metric.single(batch)}
        columns |= {f"next {key}": value for key, value in self.metric.single(batch["next"]).items()}
        recent = self.per_env.setdefault("recent", {})
        for key, value in columns.items():
            older = [recent[key][:, -self.kept_steps :]] if key in recent else []
            recent[key] = torch.cat([*older, value.cpu()], 1)
        return recent
