"""The salience factor of a bonus (DS-VIC, Eq. 7 and 8, and the baselines of Table 1)."""

from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor

from dsr.bonuses.base import RunningMean
from dsr.bonuses.factor import Factor
from dsr.config.sections import ModelSettings
from dsr.envs.spec import EnvSpec
from dsr.functional.decision_states import mean_mixture_information, prior_information
from dsr.models.bottleneck import BottleneckEncoder, BottleneckPolicy

MIXTURE_SAMPLES = 4
RANDOM_OPTIONS = 8
CACHED_ROWS = 2048


def fixed_noise(like: Tensor) -> Tensor:
    """Antithetic samples for z, the same every time, so that a state's score is too."""
    noise = torch.randn(MIXTURE_SAMPLES // 2, *like.shape[-2:], generator=torch.Generator().manual_seed(0))
    return torch.cat([noise, -noise]).to(like.device)


def mean_information(mean: Tensor, log_std: Tensor, estimate: str) -> Tensor:
    """The encoder's KL, averaged over options (DS-VIC, Appendix A.5): [..., options, latent] -> [...]."""
    if estimate == "prior":
        return prior_information(mean, log_std).mean(-1)
    with torch.autocast(mean.device.type, enabled=False):
        return mean_mixture_information(mean, log_std, fixed_noise(mean)).clamp(min=0)


class CornersAndDoors(Factor):
    in_keys = ("landmark",)

    def __init__(self, weight: float) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, batch: TensorDict, per_env: dict[str, Any]) -> Tensor:
        return 1 + (self.weight - 1) * batch["next", "landmark"]


class Information(Factor):
    """A frozen encoder's KL, averaged over its conditions (DS-VIC, Appendix A.5)."""

    finds_subgoals = True

    def __init__(self, encoder: BottleneckEncoder, estimate: str, normalize: bool, usual: float) -> None:
        super().__init__()
        self.encoder, self.estimate = encoder.requires_grad_(False), estimate
        self.normalize, self.relative = normalize, RunningMean(usual)
        self.latest = torch.zeros(1, 1)

    def conditions(self, reached: TensorDict) -> Tensor:
        raise NotImplementedError

    def forward(self, batch: TensorDict, per_env: dict[str, Any]) -> Tensor:
        encoder, is_init, reached = self.encoder, batch["is_init"], batch["next"]
        fresh = torch.zeros(*batch.batch_size, encoder.memory.width, device=is_init.device)
        if (first := is_init.squeeze(-1)).any():
            # An episode's memory begins with its first observation, which no step reached.
            opening = encoder.features({key: batch[key][first] for key in encoder.features.shapes})
            fresh[first] = encoder.memory.step(opening, fresh[first])
        carried = per_env.get("memory", fresh[:, 0]).to(fresh.device)
        memory = encoder.memory(encoder.features(reached), carried, is_init, fresh)
        per_env["memory"] = memory[:, -1].clone()
        information = self._information(memory, self.conditions(reached))
        self.latest = self.relative(information)
        return self.latest if self.normalize else information

    def _information(self, memory: Tensor, conditions: Tensor) -> Tensor:
        """On a CPU, in pieces that fit its cache: a whole batch for every option can take 200 MB."""
        states, shared = memory.flatten(0, 1).unsqueeze(-2), conditions.ndim == 2
        size = max(1, CACHED_ROWS // len(conditions)) if shared and memory.is_cpu else len(states)
        conditions = conditions if shared else conditions.flatten(0, 1)
        encodings = (self.encoder(piece, conditions) for piece in states.split(size))
        pieces = [mean_information(mean, log_std, self.estimate) for mean, log_std in encodings]
        return torch.cat(pieces).view(memory.shape[:2])

    def subgoal(self) -> int:
        """1 in a decision state, that is one more salient than the mean, and 0 elsewhere."""
        return int(self.latest[0, -1] > 1)


class UntrainedInformation(Information):
    def __init__(self, spec: EnvSpec, model: ModelSettings, estimate: str, normalize: bool) -> None:
        super().__init__(BottleneckEncoder(spec, model, RANDOM_OPTIONS), estimate, normalize, usual=1.0)

    def conditions(self, reached: TensorDict) -> Tensor:
        return torch.eye(RANDOM_OPTIONS, device=reached["done"].device)


class TrainedInformation(Information):
    is_pretrained = True

    def __init__(self, policy: BottleneckPolicy, estimate: str, normalize: bool) -> None:
        super().__init__(policy.encoder, estimate, normalize, float(policy.mean_information))
        self.policy = policy

    def conditions(self, reached: TensorDict) -> Tensor:
        return self.policy.possible_conditions(reached)
