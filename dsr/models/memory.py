"""The part of a network that reads an episode's history."""

from itertools import pairwise

import torch
from torch import Tensor, nn

TRACE_DECAYS = (0.0, 0.6, 0.9)
"""The action trace holds one moving average of the actions for each decay. Chosen on KeyCorridorS4R3."""
TRACE_GAIN = 2.0
"""Factor on the action trace, so that it is not lost beside the view's many inputs."""


def next_trace(trace: Tensor, action: Tensor) -> Tensor:
    """Moving averages of the encoded actions [envs, decays x width]. The first is the last action."""
    averages = trace.unflatten(1, (len(TRACE_DECAYS), -1))
    taken = TRACE_GAIN * action.unsqueeze(1).to(trace.dtype)
    return taken.lerp(averages, trace.new_tensor(TRACE_DECAYS)[:, None]).flatten(1)


class Memory(nn.Module):
    """A GRU that forgets at each episode's start."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.gru = nn.GRU(inputs, width)
        self.width = width

    def step(self, features: Tensor, memory: Tensor) -> Tensor:
        gru = self.gru
        weights = gru.weight_ih_l0, gru.weight_hh_l0, gru.bias_ih_l0, gru.bias_hh_l0
        return torch.gru_cell(features, memory, *weights).float()  # type: ignore[arg-type]

    @torch.compiler.disable  # Every batch has other segments.
    def forward(
        self, features: Tensor, memory: Tensor, is_init: Tensor, fresh: Tensor | None = None
    ) -> Tensor:
        """The memory after each step. Where `is_init`, it starts from `fresh`, or from zero.

        Shapes: features [envs, time, inputs], memory [envs, width], is_init [envs, time, 1].
        """
        restarts = is_init[:, :, 0].any(0).tolist()
        starts = [time for time, restart in enumerate(restarts) if restart or time == 0]
        lengths = [end - start for start, end in pairwise([*starts, features.shape[1]])]
        outputs = []
        for start, segment in zip(starts, features.transpose(0, 1).contiguous().split(lengths), strict=True):
            memory = torch.where(is_init[:, start], 0.0 if fresh is None else fresh[:, start], memory)
            if len(segment) == 1:
                memory = self.step(segment.squeeze(0), memory)
                outputs.append(memory.unsqueeze(0))
            else:
                states, last = self.gru(segment, memory.unsqueeze(0))
                memory = last.squeeze(0).float()
                outputs.append(states.float())
        return torch.cat(outputs).transpose(0, 1)
