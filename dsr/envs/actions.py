"""What an env's actions are. Inside dsr they count from 0, wherever the env's own begin."""

from typing import Any

import torch
from gymnasium import spaces
from pydantic import BaseModel
from torch import Tensor
from torchrl.data import Categorical


class ActionSpec(BaseModel):
    count: int
    first: int = 0

    def __str__(self) -> str:
        return f"one of {self.count}"

    @classmethod
    def of(cls, space: spaces.Discrete) -> "ActionSpec":
        return cls(count=int(space.n), first=int(space.start))

    def space(self) -> spaces.Space:
        return spaces.Discrete(self.count)

    def batched(self, envs: int) -> Categorical:
        return Categorical(self.count, (envs,))

    def uniform(self, envs: int, generator: torch.Generator | None) -> Tensor:
        return torch.randint(self.count, (envs,), generator=generator)

    def to_env(self, action: Any) -> int:
        return int(action) + self.first

    def from_env(self, action: Any) -> int:
        return int(action) - self.first
