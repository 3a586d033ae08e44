"""The equations of ICM (Pathak et al. 2017), and of ETD's temporal distance (Jiang et al. 2025)."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from dsr.shapes import expect


def forward_error(predicted: Tensor, reached: Tensor) -> Tensor:
    """Half the squared distance between the predicted and the true next features (ICM, Eq. 5 and 6)."""
    expect("... features, ... features", predicted, reached)
    return (predicted - reached).square().sum(-1) / 2


def quasimetric(a: Tensor, b: Tensor) -> Tensor:
    """The distance from each row of `a` to each row of `b` (the metric residual network that ETD uses).

    It is the largest positive difference in the first half of the entries, plus the Euclidean distance in the
    rest.
    """
    expect("... n d, ... m d", a, b)
    (a_directed, a_plain), (b_directed, b_plain) = a.chunk(2, -1), b.chunk(2, -1)
    with torch.no_grad():  # The gradient needs one coordinate of each pair, not all.
        widest = (a_directed.unsqueeze(-2) - b_directed.unsqueeze(-3)).max(-1).indices
    directed = a_directed.gather(-1, widest) - b_directed.mT.gather(-2, widest)
    return directed.relu() + torch.cdist(a_plain, b_plain)


def contrastive_error(distance: Tensor, potential: Tensor) -> Tensor:
    """Symmetric InfoNCE on the logits c(y) - d(x, y), where each x belongs with the y of its own row."""
    expect("n n, n", distance, potential)
    logits, partner = potential - distance, torch.arange(len(distance), device=distance.device)
    return (cross_entropy(logits, partner) + cross_entropy(logits.T, partner)) / 2
