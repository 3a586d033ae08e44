"""A user's own loss for a distance, and a user's own encoder."""

import torch
from tensordict import TensorDict
from torchrl.objectives import LossModule

from dsr import ranks
from dsr.training.goal_transfer import GoalTransfer


class NearIsNear(LossModule):
    """States one step apart are 1 apart."""

    in_keys = ("pair",)

    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, batch):
        first, second = self.network.embed(batch["pair"]).flatten(2).unbind(1)
        moved = (batch["pair", "vector"].diff(dim=1) != 0).flatten(1).any(1).float()
        return TensorDict(loss_near=((first - second).abs().sum(-1) - moved).square().mean())


class Waves(torch.nn.Module):
    def __init__(self, spec):
        super().__init__()
        self.layer = torch.nn.Linear(spec.shapes["vector"][0], 5)

    def forward(self, observation):
        return self.layer(observation["vector"]).sin()


class AgreeingRanks(GoalTransfer):
    """It fails unless every rank knows the same events after every batch."""

    def learn(self, batch):
        first, *others = ranks.gather(repr(self.bonus.model.events.known))
        assert all(other == first for other in others)
        super().learn(batch)
