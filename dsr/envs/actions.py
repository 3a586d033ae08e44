"""An env's actions. Inside dsr, discrete actions count from 0, and continuous ones run from -1 to 1."""

import math
from typing import Any, ClassVar

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.wrappers import ClipAction
from pydantic import BaseModel
from torch import Tensor
from torch.nn.functional import one_hot
from torchrl.data import Categorical, MultiCategorical, TensorSpec, Unbounded

from dsr.errors import DsrError

WIDEST_ACTION = 1024
ACTION_MASK = "action_mask"
INFINITE_BOUND = 1e18
"""A bound this large means "unbounded", as the largest float32 or int64 does."""
HUGE_BOUND = 1e9
"""So does a bound this large, unless the other bound has the same sign and a similar size."""
LEVELS = 5
"""To predict a continuous action, a classifier splits each entry's range into this many levels."""


class Choice(BaseModel):
    """`Discrete`."""

    kind: ClassVar[str] = "discrete"
    count: int
    first: int = 0

    def __str__(self) -> str:
        return f"one of {self.count}"

    @property
    def width(self) -> int:
        """The length of an `encoded` action."""
        return self.count

    @property
    def sizes(self) -> list[int]:
        """How many `labels` each part of an action has."""
        return [self.count]

    def encoded(self, action: Tensor) -> Tensor:
        """The action as a network's input."""
        return one_hot(action, self.count).float()

    def labels(self, action: Tensor) -> Tensor:
        """The action as a classifier's labels: [..., parts]."""
        return action.unsqueeze(-1)

    def uniform_mean(self, mask: Tensor | None = None) -> Tensor:
        """The mean of encoded `uniform` actions."""
        return _allowed_shares(self.sizes, mask)

    def uniform(self, envs: int, generator: torch.Generator | None, mask: Tensor | None = None) -> Tensor:
        """Random actions, among those that a `mask` [envs, width] allows."""
        if mask is not None:
            return _draw_allowed(mask, generator)
        return torch.randint(self.count, (envs,), generator=generator)

    def space(self) -> spaces.Space:
        return spaces.Discrete(self.count)

    def batched(self, envs: int) -> TensorSpec:
        return Categorical(self.count, (envs,))

    def to_env(self, action: Any) -> int:
        return int(action) + self.first

    def from_env(self, action: Any) -> np.ndarray:
        value = _entries(action, 1, self)[0] - self.first
        if value not in range(self.count):
            raise DsrError(f"This run's actions are {self}, counted from {self.first}.")
        return np.array(value, np.int64)


class Choices(BaseModel):
    """`MultiDiscrete` or `MultiBinary`."""

    kind: ClassVar[str] = "discrete"
    sizes: list[int]
    firsts: list[int]
    shape: tuple[int, ...]
    dtype: str

    def __str__(self) -> str:
        return f"one of each of {self.sizes}"

    @property
    def width(self) -> int:
        return sum(self.sizes)

    def encoded(self, action: Tensor) -> Tensor:
        return torch.cat(list(map(one_hot, action.unbind(-1), self.sizes)), -1).float()

    def labels(self, action: Tensor) -> Tensor:
        return action

    def uniform_mean(self, mask: Tensor | None = None) -> Tensor:
        return _allowed_shares(self.sizes, mask)

    def uniform(self, envs: int, generator: torch.Generator | None, mask: Tensor | None = None) -> Tensor:
        if mask is not None:
            return torch.stack([_draw_allowed(part, generator) for part in mask.split(self.sizes, -1)], 1)
        return torch.stack([torch.randint(size, (envs,), generator=generator) for size in self.sizes], 1)

    def space(self) -> spaces.Space:
        return spaces.MultiDiscrete(self.sizes)

    def batched(self, envs: int) -> TensorSpec:
        return MultiCategorical(self.sizes, (envs, len(self.sizes)), remove_singleton=False)

    def to_env(self, action: Any) -> np.ndarray:
        return (np.asarray(action) + self.firsts).astype(self.dtype).reshape(self.shape)

    def from_env(self, action: Any) -> np.ndarray:
        values = _entries(action, len(self.sizes), self) - self.firsts
        if not ((values >= 0) & (values < self.sizes) & (values % 1 == 0)).all():
            raise DsrError(f"This run's actions are {self}, counted from {self.firsts}.")
        return values.astype(np.int64)


class Amounts(BaseModel):
    """`Box`. A policy's sample may lie outside the bounds; the env gets it clipped."""

    kind: ClassVar[str] = "continuous"
    low: list[float]
    high: list[float]
    centre: list[float]
    reach: list[float]
    """Random play tries each entry this far to either side of its `centre`."""
    shape: tuple[int, ...]
    dtype: str

    def __str__(self) -> str:
        return f"from {np.round(self.low, 6).tolist()} to {np.round(self.high, 6).tolist()}"

    @property
    def width(self) -> int:
        return len(self.low)

    @property
    def sizes(self) -> list[int]:
        return [LEVELS] * self.width

    def encoded(self, action: Tensor) -> Tensor:
        return action.clamp(-1, 1)

    def labels(self, action: Tensor) -> Tensor:
        return ((action + 1) * (LEVELS / 2)).long().clamp(0, LEVELS - 1)

    def uniform_mean(self, mask: Tensor | None = None) -> Tensor:
        return torch.zeros(self.width)

    def uniform(self, envs: int, generator: torch.Generator | None, mask: Tensor | None = None) -> Tensor:
        return 2 * torch.rand(envs, self.width, generator=generator) - 1

    def space(self) -> spaces.Space:
        return spaces.Box(-np.inf, np.inf, (self.width,))

    def batched(self, envs: int) -> TensorSpec:
        return Unbounded((envs, self.width))

    def to_env(self, action: Any) -> np.ndarray:
        values = self.centre + np.multiply(action, self.reach)
        if not np.issubdtype(self.dtype, np.floating):
            values = values.round()
        return values.clip(self.low, self.high).astype(self.dtype).reshape(self.shape)

    def from_env(self, action: Any) -> np.ndarray:
        return ((_entries(action, self.width, self) - self.centre) / self.reach).astype(np.float32)


ActionSpec = Choice | Choices | Amounts


def _entries(action: Any, count: int, spec: ActionSpec) -> np.ndarray:
    entries = np.asarray(action, float).ravel()
    if len(entries) != count or not np.isfinite(entries).all():
        raise DsrError(f"This run's actions are {spec}, and {action} is not one.")
    return entries


def _draw_allowed(mask: Tensor, generator: torch.Generator | None) -> Tensor:
    return torch.multinomial(mask.float(), 1, generator=generator).squeeze(-1)


def _allowed_shares(sizes: list[int], mask: Tensor | None) -> Tensor:
    allowed = torch.ones(sum(sizes)) if mask is None else mask.float()
    return torch.cat([part / part.sum(-1, keepdim=True) for part in allowed.split(sizes, -1)], -1)


def explored_range(low: np.ndarray, high: np.ndarray, is_real: np.ndarray, dtype: str) -> dict[str, Any]:
    """The `centre` and `reach` of random play.

    `is_real` [2, entries] says which low and high bounds exist. Where one does not, the range is 2 wide.
    """
    has_low, has_high = is_real
    low = np.where(has_low, low, np.where(has_high, high - 2, -1))
    high = np.where(has_high, high, low + 2)
    is_whole = not np.issubdtype(dtype, np.floating)
    reach = (high - low + is_whole) / 2
    return {"centre": ((low + high) / 2).tolist(), "reach": np.where(reach > 0, reach, 1).tolist()}


def _amounts(space: spaces.Box) -> Amounts:
    bounds = np.array([space.low.ravel(), space.high.ravel()], float)
    sizes = np.abs(bounds)
    are_alike = (np.sign(bounds[0]) == np.sign(bounds[1])) & (sizes.min(0) >= sizes.max(0) / 1000)
    is_real = (sizes < HUGE_BOUND) | (are_alike & (sizes < INFINITE_BOUND))
    (low, high), dtype = bounds, str(space.dtype)
    explored = explored_range(low, high, is_real, dtype)
    return Amounts(low=low.tolist(), high=high.tolist(), shape=space.shape, dtype=dtype, **explored)


def effective_action_space(env: gymnasium.Env) -> spaces.Space:
    """`ClipAction` declares no bounds, though it clips every action to those of the env under it."""
    if not isinstance(env, gymnasium.Wrapper):
        return env.action_space
    keeps_the_range = isinstance(env, ClipAction) or env.action_space is env.env.action_space
    return effective_action_space(env.env) if keeps_the_range else env.action_space


def action_spec(space: spaces.Space) -> ActionSpec | None:
    """`None` for a compound space."""
    if isinstance(space, spaces.Discrete):
        return Choice(count=int(space.n), first=int(space.start))
    if not isinstance(space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary):
        return None
    if not 0 < (entries := math.prod(space.shape)) <= WIDEST_ACTION:
        raise DsrError(f"This env's action has {entries:,} entries, and dsr takes 1 to {WIDEST_ACTION:,}.")
    if isinstance(space, spaces.Box):
        return _amounts(space)
    layout: dict[str, Any] = {"shape": space.shape, "dtype": str(space.dtype)}
    if isinstance(space, spaces.MultiBinary):
        return Choices(sizes=[2] * entries, firsts=[0] * entries, **layout)
    return Choices(sizes=space.nvec.ravel().tolist(), firsts=space.start.ravel().tolist(), **layout)
