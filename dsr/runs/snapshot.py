"""A trained run as data: enough to rebuild its networks with no env and no other folder."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from dsr.config.schema import Config
from dsr.envs.spec import EnvSpec


@dataclass
class Snapshot:
    config: Config
    spec: EnvSpec
    weights: dict[str, Tensor]
    source: "Snapshot | None" = None
    """The run that this one was pretrained from."""
    caveats: list[str] = field(default_factory=list)
    """Reasons to doubt that it learnt anything."""
    trust: bool = False
    """The code that its config names may be imported."""
    handed_bonus: dict[str, Any] | None = None
    """For a pre-training run: the settings of its bonus, as `goal_transfer` had them when the run began."""

    def part(self, name: str) -> dict[str, Tensor]:
        prefix = f"{name}."
        return {
            key.removeprefix(prefix): value for key, value in self.weights.items() if key.startswith(prefix)
        }

    def network(self) -> Any:
        """The trained network, frozen."""
        with torch.random.fork_rng(devices=[]):
            network = self.config.stage_class.blank_network(self)
        network.load_state_dict(self.part("network"))
        return network.requires_grad_(False)

    def plain(self) -> dict[str, Any]:
        """Only types that `torch.load(weights_only=True)` accepts."""
        return {
            "config": self.config.plain(),
            "spec": self.spec.model_dump(),
            "weights": self.weights,
            "source": self.source and self.source.plain(),
            "caveats": self.caveats,
        }
