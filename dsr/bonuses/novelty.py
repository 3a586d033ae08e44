"""The novelty factor of a bonus: visits within the episode, or RND's error."""

import zlib
from collections.abc import Sequence
from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.bonuses.base import RunningMean
from dsr.bonuses.factor import Factor
from dsr.config.sections import ModelSettings
from dsr.envs.spec import EnvSpec
from dsr.functional.decision_states import count_novelty
from dsr.models.encoders import ObservationEncoder
from dsr.models.layers import linear

RND_FEATURES = 32


def episodic_visits(counts: list[dict[int, int]], is_init: Tensor, left: Tensor, reached: Tensor) -> Tensor:
    """How often each step's episode has been in the cell it reached. `counts` has one dict for each env."""
    columns = (is_init.tolist(), left.tolist(), reached.tolist())
    visits = []
    for seen, *row in zip(counts, *columns, strict=True):
        for begins, cell, next_cell in zip(*row, strict=True):
            if begins:
                seen.clear()
                seen[cell] = 1
            seen[next_cell] = count = seen.get(next_cell, 0) + 1
            visits.append(count)
    return torch.tensor(visits, device=is_init.device).view_as(is_init)


class EpisodicCounts(Factor):
    in_keys: Sequence[str] = ("cell",)

    def __init__(self, kind: str) -> None:
        super().__init__()
        self.kind = kind

    def forward(self, batch: TensorDict, per_env: dict[str, Any]) -> Tensor:
        if "counts" not in per_env:
            per_env["counts"] = [{} for _ in range(len(batch))]
        is_init = batch["is_init"].squeeze(-1)
        visits = episodic_visits(per_env["counts"], is_init, self.cells(batch), self.cells(batch["next"]))
        if self.kind == "first_visit":
            return (visits == 1).float()
        return count_novelty(visits + 1 if self.kind == "count_plus_one" else visits)

    def cells(self, states: TensorDict) -> Tensor:
        return states["cell"]


class ObservationCounts(EpisodicCounts):
    """Each different observation is a cell, so nothing reads the position."""

    def __init__(self, spec: EnvSpec) -> None:
        super().__init__("first_visit")
        self.in_keys = list(spec.shapes)

    def cells(self, states: TensorDict) -> Tensor:
        rows = torch.cat(
            [states[key].cpu().flatten(2).contiguous().view(torch.uint8) for key in self.in_keys], 2
        )
        return torch.tensor([[zlib.crc32(state) for state in env] for env in rows.numpy()])


class Distillation(Factor):
    """Random network distillation (Burda et al. 2018): a predictor's error on a fixed random network."""

    def __init__(self, spec: EnvSpec, model: ModelSettings) -> None:
        super().__init__()
        encoders = [ObservationEncoder(spec, model) for _ in range(2)]
        self.teacher, self.student = (
            nn.Sequential(part, linear(part.width, RND_FEATURES)) for part in encoders
        )
        self.teacher.requires_grad_(False)
        self.normalize = RunningMean()

    def error(self, observation: TensorDict) -> Tensor:
        return (self.student(observation).float() - self.teacher(observation).float()).square().mean(-1)

    def forward(self, batch: TensorDict, per_env: dict[str, Any]) -> Tensor:
        return self.normalize(self.error(batch["next"]))

    def loss(self, batch: TensorDict) -> Tensor:
        return self.error(batch["next"]).mean()


def novelty_of(kind: str, spec: EnvSpec, model: ModelSettings) -> Factor:
    if kind == "observation":
        return ObservationCounts(spec)
    return Distillation(spec, model) if kind == "rnd" else EpisodicCounts(kind)
