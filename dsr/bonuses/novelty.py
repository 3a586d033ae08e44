"""The novelty factor of a bonus: visits within the episode, or RND's error."""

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


def episodic_visits(counts: list[dict[int, int]], batch: TensorDict) -> Tensor:
    """How often each step's episode has been in the cell it reached. `counts` has one dict for each env."""
    is_init = batch["is_init"].squeeze(-1)
    columns = (is_init.tolist(), batch["cell"].tolist(), batch["next", "cell"].tolist())
    visits = []
    for seen, *row in zip(counts, *columns, strict=True):
        for begins, cell, reached in zip(*row, strict=True):
            if begins:
                seen.clear()
                seen[cell] = 1
            seen[reached] = count = seen.get(reached, 0) + 1
            visits.append(count)
    return torch.tensor(visits, device=is_init.device).view_as(is_init)


class EpisodicCounts(Factor):
    in_keys = ("cell",)

    def __init__(self, only_first: bool) -> None:
        super().__init__()
        self.only_first = only_first

    def forward(self, batch: TensorDict, per_env: dict[str, Any]) -> Tensor:
        if "counts" not in per_env:
            per_env["counts"] = [{} for _ in range(len(batch))]
        visits = episodic_visits(per_env["counts"], batch)
        return (visits == 1).float() if self.only_first else count_novelty(visits)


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
    return Distillation(spec, model) if kind == "rnd" else EpisodicCounts(only_first=kind == "first_visit")
