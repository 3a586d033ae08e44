"""Counting an env's own achievements, such as Crafter's, over all training episodes."""

import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr import ranks
from dsr.analysis.statistics import achievement_score
from dsr.training.log import Meter


class Achievements(nn.Module):
    episodes: Tensor
    counts: Tensor

    def __init__(self, names: list[str]) -> None:
        super().__init__()
        self.names = names
        self.register_buffer("episodes", torch.zeros(()))
        self.register_buffer("counts", torch.zeros(len(names)))

    def update(self, batch: TensorDict, meter: Meter) -> None:
        """Count the episodes that end in this batch. All ranks call this together."""
        ended = batch["next", "achievements"][batch["next", "done"].squeeze(-1)].to(self.counts)
        counts, episodes = ended.sum(0), len(ended)
        totals = ranks.total(torch.cat([counts, counts.new_tensor([episodes])]))
        self.counts += totals[:-1]
        self.episodes += totals[-1]
        if episodes:
            for name, count in zip(self.names, counts.tolist(), strict=True):
                meter.add(f"achieved_{name}", count, episodes)

    def gauges(self) -> dict[str, float]:
        if not self.episodes:
            return {}
        return {"achievement_score": achievement_score((self.counts / self.episodes).cpu().numpy())}
