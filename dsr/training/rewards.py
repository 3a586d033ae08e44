"""The unit of reward, which brings a task's rewards of any size into the range that networks learn well."""

from typing import Any

import torch
from torch import Tensor, nn

from dsr import ranks

LEAST_ENDINGS = 1e-3
"""With no discount and no termination, a return counts as 1,000 steps long."""
RUNNING_WEIGHT = 3
"""A return of running rewards is the critic's target in every state, and a prize only near the goal."""


class RewardUnit(nn.Module):
    """The largest reward so far, or a multiple of the mean size of a discounted return if that is larger.

    So a prize is one unit, and the whole return of a task that pays at every step is a third of one. Unlike
    clipping, a unit keeps the ratios between rewards. With `gamma=0` it is just the largest reward.
    """

    largest: Tensor
    totals: Tensor
    """Summed over all batches: the mean size of running rewards, and the chance that a return ends."""

    def __init__(self, gamma: float) -> None:
        super().__init__()
        self.gamma = gamma
        self.register_buffer("largest", torch.zeros(()))
        self.register_buffer("totals", torch.zeros(2))

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *arguments: Any) -> None:
        """A run that was saved without some of these measures them anew."""
        for name, buffer in self.named_buffers():
            state.setdefault(prefix + name, buffer)
        super()._load_from_state_dict(state, prefix, *arguments)

    def update(self, reward: Tensor, terminated: Tensor) -> None:
        """All ranks call this together."""
        sizes = reward.abs()
        endings = (terminated.float().mean() + 1 - self.gamma).clamp(min=LEAST_ENDINGS)
        running = (sizes * ~terminated).mean()
        own = torch.stack([sizes.max(), running, endings])
        of_each_rank = ranks.concatenated(own.unsqueeze(0)).to(self.totals)
        self.largest.clamp_(min=of_each_rank[:, 0].max())
        if self.gamma:
            self.totals += of_each_rank[:, 1:].mean(0)

    def size(self, may_magnify: bool) -> float:
        """The unit. It is at least 1 unless small rewards `may_magnify`.

        A bonus is sized for a prize of about 1, so small costs that were magnified would drown it.
        """
        rewards, endings = self.totals.tolist()
        size = max(float(self.largest), RUNNING_WEIGHT * rewards / endings if endings else 0.0)
        return size if may_magnify and size else max(size, 1.0)
