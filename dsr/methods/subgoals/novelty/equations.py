"""The equations behind the control features."""

import torch
from torch import Tensor

from dsr.shapes import expect


def slow_directions(steps: Tensor, spans: Tensor, gaps: Tensor, floor: float) -> Tensor:
    """A linear map that favours what goes far by small steps, as a position does and a speed does not.

    `steps` are changes in one step, and `spans` in `gaps` steps. Each direction is measured in its own steps,
    or in `floor` if that is larger. White noise goes no further than one step, and a clock only as far as
    its trend, so both drop out. This is slow feature analysis, with each feature weighted by its slowness.
    """
    expect("n features, n features, n", steps, spans, gaps)
    steps, spans, gaps = steps.double(), spans.double(), gaps.double()
    trend = gaps @ spans / gaps.square().sum()
    spans = spans - gaps.outer(trend)
    variances, axes = torch.linalg.eigh(steps.T @ steps / len(steps))
    whitening = axes / (variances.clamp(min=0) + floor**2).sqrt()
    whitened = spans @ whitening
    slowness, directions = torch.linalg.eigh(whitened.T @ whitened / len(spans))
    return (whitening @ directions * (slowness - 1).clamp(min=0).sqrt()).float()
