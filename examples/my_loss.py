"""A loss and two bonuses of your own."""

import torch
from tensordict import TensorDict
from torchrl.objectives import LossModule

from dsr.subgoals import Bonus


class Reinforce(LossModule):
    in_keys = ("action", "advantage", "value_target")

    def __init__(self, network, critic_coeff):
        super().__init__()
        self.network, self.critic_coeff = network, critic_coeff

    def forward(self, batch):
        outputs = self.network(batch)
        log_prob = outputs["logits"].log_softmax(-1).gather(-1, batch["action"].unsqueeze(-1))
        error = outputs["state_value"] - batch["value_target"]
        return TensorDict(
            loss_policy=-(log_prob * batch["advantage"]).mean(),
            loss_critic=self.critic_coeff * error.square().mean(),
        )


class NewRoom(Bonus):
    """Pays for going on into the next room, and charges for going back."""

    in_keys = ("room",)

    def forward(self, batch):
        return self.scale * (batch["next", "room"] - batch["room"])


class Restless(Bonus):
    """Pays for going farther from the episode's start than ever before."""

    def forward(self, batch):
        position, paid = batch["position"].float(), []
        start = self.per_env.get("start", position[:, 0])
        record = self.per_env.get("record", torch.zeros_like(position[:, 0, 0]))
        for t in range(batch.shape[1]):
            is_init = batch["is_init"][:, t]
            start, record = position[:, t].where(is_init, start), record * ~is_init[:, 0]
            distance = (batch["next", "position"][:, t] - start).norm(dim=-1)
            paid.append((distance - record).clamp(min=0))
            record = record.maximum(distance)
        self.per_env.update(start=start, record=record)
        return self.scale * torch.stack(paid, 1)
