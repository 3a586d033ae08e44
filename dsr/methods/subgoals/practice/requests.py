"""Asking the policy for subgoals, one after another.

A *request* has two halves, each with one entry for each subgoal: the one that is wanted, if any, and those
that the episode has had.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor

from dsr.envs.actions import ACTION_MASK
from dsr.methods.subgoals.model import MOST_SUBGOALS
from dsr.methods.subgoals.noticing import NoticingActor
from dsr.methods.subgoals.novelty.feature_bonus import FeatureBonus
from dsr.methods.subgoals.tracker import nothing_had
from dsr.models.actors import NOTHING, SamplingActor

PATIENCE = 100
"""A request that has not been met after this many steps gives way to another."""
AGAIN = 0.1
"""Factor on the odds of a subgoal that the episode has already had."""
WANTED_GAIN = 4
"""Factor on the wanted subgoal's entry, so that it is not lost beside the observation's many inputs."""


def encoded(wanted: np.ndarray, had: np.ndarray) -> Tensor:
    is_wanted = wanted[..., None] == np.arange(MOST_SUBGOALS)
    return torch.from_numpy(np.concatenate([np.uint8(WANTED_GAIN) * is_wanted, had], -1))


def had_of(request: Tensor) -> np.ndarray:
    return request[..., MOST_SUBGOALS:].cpu().numpy() > 0


class RequestingActor(NoticingActor, SamplingActor):
    """Follows each env's subgoals, and draws the next request when one is met or has taken too long."""

    def __init__(self, network: Any, subgoals: FeatureBonus, odds: Callable[[], np.ndarray]) -> None:
        """`odds` gives the odds of asking for nothing, and then of each subgoal."""
        super().__init__(network, drawn=["request"])
        self.out_keys = [*self.out_keys, "wanted", "waited"]
        self.subgoals, self.odds = subgoals, odds
        self.asked_for: int | None = None

    def ask_for(self, subgoals: Sequence[int]) -> None:
        self.asked_for = next(iter(subgoals), NOTHING)

    def forward(self, step: TensorDict) -> TensorDict:
        state, is_init = self.per_env, step.get("is_init")[:, 0].clone()
        if not state:
            state["had"] = nothing_had(len(step))
            state["wanted"], state["waited"] = torch.full((2, len(step)), NOTHING)
            is_init[:] = True
        had, wanted, waited = (state[key].numpy() for key in ("had", "wanted", "waited"))
        waited += 1
        is_over = is_met(wanted, self.notice(step)) | (waited >= PATIENCE) | is_init.numpy()
        had[is_init.numpy()] = False
        if self.asked_for is not None:
            wanted[:] = self.asked_for
        elif is_over.any():
            wanted[is_over], waited[is_over] = self._draw(had[is_over]), 0
        if self.plays_at_random:
            mask = step.get(ACTION_MASK, None)
            step.set("action", self.network.head.action.uniform(len(step), self.generator, mask))
        else:
            step = super().forward(step)
        self.keep_for_notice(step, is_init)
        return step.set("wanted", state["wanted"].clone()).set("waited", state["waited"].clone())

    def own_inputs(self, is_init: Tensor) -> dict[str, Tensor]:
        request = encoded(self.per_env["wanted"].numpy(), self.per_env["had"].numpy())
        return super().own_inputs(is_init) | {"request": request.to(is_init.device)}

    def _draw(self, had: np.ndarray) -> np.ndarray:
        odds = self.odds() * np.c_[np.ones(len(had)), np.where(had, AGAIN, 1)]
        return torch.multinomial(torch.from_numpy(odds), 1, generator=self.generator)[:, 0].numpy() + NOTHING


def is_met(wanted: np.ndarray, reached: np.ndarray) -> np.ndarray:
    return (wanted != NOTHING) & np.take_along_axis(reached, wanted[..., None], -1)[..., 0]
