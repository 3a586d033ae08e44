"""What TorchRL's own `DQNLoss` needs: its modules, and copies to its target network."""

from typing import Any

from tensordict import TensorDict
from torch import nn
from torchrl.modules import QValueActor
from torchrl.objectives import DQNLoss, HardUpdate, LossModule

from dsr.models.torchrl_modules import Output


class TorchRLTargets:
    """Does nothing for a loss that takes the stage's `lagged` network."""

    def __init__(self, loss: LossModule, modules: dict[str, nn.Module], gamma: float) -> None:
        self.loss = loss if isinstance(loss, DQNLoss) else None
        self.network = modules["value_network"]
        if self.loss is not None:
            # Made now: one that is made at the first update cannot load a checkpoint.
            loss.make_value_estimator(gamma=gamma)
            self.updater = HardUpdate(loss) if loss.delay_value else None

    def copy(self) -> None:
        if self.loss is None:
            return
        # On a device, the loss has copies of the network's buffers, such as its input statistics.
        self.loss.value_network_params.data.update_(TensorDict.from_module(self.network).data)
        if self.updater:
            self.updater.init_()


def q_value_modules(network: nn.Module) -> dict[str, Any]:
    """The arguments of `DQNLoss`."""
    values = Output(network, "action_value")
    actor = QValueActor(values, in_keys=values.in_keys, action_space="categorical")
    return {"value_network": actor, "action_space": "categorical"}
