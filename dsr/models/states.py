"""A list of observations with a fixed capacity, which is saved with a module's weights."""

import torch
from torch import Tensor, nn

from dsr.envs.spec import BYTE_KEYS
from dsr.models.encoders import Observation


class States(nn.Module):
    count: Tensor

    def __init__(self, shapes: dict[str, tuple[int, ...]], limit: int) -> None:
        super().__init__()
        self.names, self.limit = list(shapes), limit
        self.register_buffer("count", torch.tensor(0))
        for key, shape in shapes.items():
            dtype = torch.uint8 if key in BYTE_KEYS else torch.float32
            self.register_buffer(key, torch.zeros(limit, *shape, dtype=dtype))

    def __len__(self) -> int:
        return int(self.count)

    def fill(self, states: Observation) -> None:
        size = len(states[self.names[0]])
        self.count.fill_(size)
        for key in self.names:
            self.get_buffer(key).zero_()[:size] = states[key].to(self.count.device)

    def append(self, state: Observation) -> None:
        for key in self.names:
            self.get_buffer(key)[len(self)] = state[key]
        self.count += 1

    def rows(self, index: Tensor | None = None) -> dict[str, Tensor]:
        chosen = slice(len(self)) if index is None else index.to(self.count.device)
        return {key: self.get_buffer(key)[chosen] for key in self.names}
