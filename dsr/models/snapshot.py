"""A trained run as data: enough to rebuild its networks with no env and no other folder."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from dsr.config.schema import Config, DiscoveryConfig, InfoBotConfig, PelletConfig, TransferConfig, validate
from dsr.envs.spec import EnvSpec
from dsr.models.effort import EffortNet, QNet
from dsr.models.policies import ActorCritic, GoalPolicy, OptionPolicy


def build_network(config: Config, spec: EnvSpec, pellets: bool = False) -> nn.Module:
    """The network that a stage trains."""
    if isinstance(config, DiscoveryConfig):
        return OptionPolicy(spec, config.model, config.options)
    if isinstance(config, InfoBotConfig):
        return GoalPolicy(spec, config.model)
    if isinstance(config, TransferConfig):
        return ActorCritic(spec, config.model)
    if isinstance(config, PelletConfig):
        return QNet(spec, config.model, config.partitions.max if pellets else 0)
    return EffortNet(spec, config.model)


@dataclass
class Snapshot:
    config: Config
    spec: EnvSpec
    weights: dict[str, Tensor]
    source: "Snapshot | None" = None
    """The run that this one was pretrained from."""

    def part(self, name: str) -> dict[str, Tensor]:
        prefix = f"{name}."
        return {
            key.removeprefix(prefix): value for key, value in self.weights.items() if key.startswith(prefix)
        }

    @property
    def has_pellets(self) -> bool:
        return "bonus.partitions.count" in self.weights

    def network(self) -> Any:
        """The trained network, frozen."""
        with torch.random.fork_rng(devices=[]):
            network = build_network(self.config, self.spec, self.has_pellets)
        network.load_state_dict(self.part("network"))
        return network.requires_grad_(False)

    def plain(self) -> dict[str, Any]:
        """Only types that `torch.load(weights_only=True)` accepts."""
        source = self.source and self.source.plain()
        spec = self.spec.model_dump()
        return {"config": self.config.plain(), "spec": spec, "weights": self.weights, "source": source}

    @classmethod
    def from_plain(cls, saved: dict[str, Any]) -> "Snapshot":
        source = saved["source"] and cls.from_plain(saved["source"])
        return cls(validate(saved["config"]), EnvSpec.model_validate(saved["spec"]), saved["weights"], source)
