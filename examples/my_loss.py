"""A loss and a bonus of your own."""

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
