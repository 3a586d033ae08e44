"""The classifier that predicts an option from where it led."""

import torch
from torch import Tensor, nn

from dsr.config.networks import EncoderSettings
from dsr.envs.spec import Position
from dsr.methods.decision_states.settings import OptionSettings
from dsr.models.layers import linear, mlp


class PositionFeatures(nn.Module):
    """Each coordinate as itself and as soft one-hot bins, which on a grid are its cells."""

    low: Tensor
    span: Tensor
    bins: Tensor

    def __init__(self, position: Position) -> None:
        super().__init__()
        low, high = torch.tensor(position.low), torch.tensor(position.high)
        cells = int(((high - low) / torch.tensor(position.cell_size)).max().round().clamp(1, 50))
        self.register_buffer("low", low)
        self.register_buffer("span", high - low)
        self.register_buffer("bins", torch.arange(cells + 1.0), persistent=False)
        self.width = len(low) * (cells + 2)

    def forward(self, position: Tensor) -> Tensor:
        unit = ((position - self.low) / self.span).unsqueeze(-1)
        closeness = (1 - (unit * (len(self.bins) - 1) - self.bins).abs()).relu()
        return torch.cat([closeness, 2 * unit - 1], -1).flatten(-2)

    def displacement(self, first: Tensor, last: Tensor) -> Tensor:
        """The change in position, in units of three bins, which is about how far an untrained policy gets."""
        return (last - first) / self.span * (len(self.bins) - 1) / 3


class OptionClassifier(nn.Module):
    """q(option | first position, last position) (DS-VIC, Eq. 1)."""

    def __init__(self, position: PositionFeatures, model: EncoderSettings, options: OptionSettings) -> None:
        super().__init__()
        self.position, self.settings = position, options
        axes = len(position.low)
        widths = [2 * position.width + axes if options.position_bins else 2 * axes, *model.hidden]
        self.layers = nn.Sequential(mlp(*widths), linear(widths[-1], options.max, gain=0.01))

    def forward(self, first: Tensor | None, last: Tensor, options: int) -> Tensor:
        """The active options' log-probabilities. With no `first`, the guess is from the last position."""
        logits = self.layers(self._inputs(first, last)).float()
        rivals = options if self.settings.softmax == "active" else self.settings.max
        return logits[..., :rivals].log_softmax(-1)[..., :options]

    def _inputs(self, first: Tensor | None, last: Tensor) -> Tensor:
        if not self.settings.position_bins:
            return torch.cat([torch.zeros_like(last) if first is None else first, last], -1)
        end = self.position(last)
        start = torch.zeros_like(end) if first is None else self.position(first)
        moved = torch.zeros_like(last) if first is None else self.position.displacement(first, last)
        return torch.cat([start, end, moved], -1)
