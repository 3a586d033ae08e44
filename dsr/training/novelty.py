"""The novelty of a state: its visits within the episode, or RND's error. Several methods' bonuses use it."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import torch
from pydantic import Field
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.config.networks import EncoderSettings
from dsr.envs.spec import EnvSpec
from dsr.models.encoders import ObservationEncoder
from dsr.models.layers import linear
from dsr.models.pixels import calibrate
from dsr.training.bonus import Bonus, BonusLoss, BuildLoss, RunningMean, Scale
from dsr.training.loss import Key, KeyedLoss, loss_settings, total_loss

RND_FEATURES = 32
"""The number of outputs of RND's two networks."""


NoveltyKind = Annotated[
    Literal["first_visit", "count", "count_plus_one", "observation", "rnd"],
    Field(
        description="Within the episode: 1 on a cell's first visit, 1 / sqrt(visits), "
        "1 / sqrt(visits + 1), or 1 on an observation's first. Or RND's error."
    ),
]


class NoveltyMeasure(nn.Module):
    """Gives a number for the state that each step of a batch reaches."""

    in_keys: Sequence[str] = ()

    def forward(self, batch: TensorDict, per_env: dict[str, Any]) -> Tensor:
        raise NotImplementedError


def count_novelty(visits: Tensor) -> Tensor:
    """1 / sqrt(c(s)), the novelty factor of the bonus (DS-VIC, Eq. 7 and 8)."""
    return visits.float().rsqrt()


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


class EpisodicCounts(NoveltyMeasure):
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


class Distillation(NoveltyMeasure):
    """Random network distillation (Burda et al. 2018): a predictor's error on a fixed random network."""

    def __init__(self, spec: EnvSpec, model: EncoderSettings) -> None:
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


def novelty_of(kind: str, spec: EnvSpec, model: EncoderSettings) -> NoveltyMeasure:
    if kind == "observation":
        return ObservationCounts(spec)
    return Distillation(spec, model) if kind == "rnd" else EpisodicCounts(kind)


class DistillationLoss(KeyedLoss):
    """RND's loss: the predictor's error on the states that were reached."""

    @dataclass
    class _AcceptedKeys:
        next: Key = "next"

    default_keys = _AcceptedKeys

    def forward(self, batch: TensorDict) -> TensorDict:
        return TensorDict(loss_distillation=self.network.error(batch[self.tensor_keys.next]).mean())


class NoveltyBonus(Bonus):
    """Pays `scale` times a state's novelty. A subclass may multiply that by something more."""

    def __init__(
        self,
        scale: Scale,
        novelty: NoveltyKind,
        spec: EnvSpec,
        model: EncoderSettings,
        loss: BonusLoss = None,
    ) -> None:
        super().__init__(scale)
        self.novelty, self.chosen_loss = novelty_of(novelty, spec, model), loss
        self.in_keys = list(self.novelty.in_keys)

    def forward(self, batch: TensorDict) -> Tensor:
        return self.scale * self.novelty(batch, self.per_env)

    def prepare_to_learn(self, build_loss: BuildLoss) -> None:
        if isinstance(self.novelty, Distillation):
            settings = loss_settings(self.chosen_loss, DistillationLoss)
            self.loss_module = build_loss(["next"], settings, network=self.novelty)

    def loss(self, batch: TensorDict) -> Tensor | None:
        return None if self.loss_module is None else total_loss(self.loss_module(batch))

    def calibrate(self, frames: Tensor) -> None:
        calibrate(self.novelty, frames)
