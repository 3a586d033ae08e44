"""What control features and the arrow of time minimise."""

from torch import Tensor
from torch.nn.functional import cross_entropy, softplus

from dsr.functional.shapes import expect


def inverse_error(logits: Tensor, action: Tensor) -> Tensor:
    """How badly two states tell the first action between them (multi-step inverse dynamics)."""
    expect("n actions, n", logits, action)
    return cross_entropy(logits, action, reduction="none")


def order_error(earlier: Tensor, later: Tensor) -> Tensor:
    """The logistic loss of telling which state came later, with the difference of two ages as the logit.

    At its minimum, that difference is the log odds of a step against its reverse.
    """
    expect("n, n", earlier, later)
    return softplus(earlier - later)
