"""The salience factor of a bonus (DS-VIC, Eq. 7 and 8, and the baselines of Table 1)."""

from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.config.networks import BottleneckEncoderSettings
from dsr.envs.spec import EnvSpec
from dsr.methods.decision_states.bottleneck import BottleneckEncoder, BottleneckPolicy
from dsr.methods.decision_states.equations import mean_mixture_information, prior_information
from dsr.models.encoders import distinct_rows
from dsr.training.bonus import RunningMean

MIXTURE_SAMPLES = 4
"""The samples of z from which the KL to the mixture is estimated."""
RANDOM_OPTIONS = 8
"""The number of options of the untrained encoder."""
CACHED_ROWS = 2048
"""On a CPU, this many pairs of a state and an option are encoded at once, which fits its cache."""


def fixed_noise(like: Tensor) -> Tensor:
    """Antithetic noise for z. It is the same at every call, so that a state always gets the same salience."""
    noise = torch.randn(MIXTURE_SAMPLES // 2, *like.shape[-2:], generator=torch.Generator().manual_seed(0))
    return torch.cat([noise, -noise]).to(like.device)


def mean_information(mean: Tensor, log_std: Tensor, estimate: str) -> Tensor:
    """The encoder's KL, averaged over options (DS-VIC, Appendix A.5): [..., options, latent] -> [...]."""
    if estimate == "prior":
        return prior_information(mean, log_std).mean(-1)
    with torch.autocast(mean.device.type, enabled=False):
        return mean_mixture_information(mean, log_std, fixed_noise(mean)).clamp(min=0)


class Information(nn.Module):
    """A frozen encoder's KL, averaged over its conditions (DS-VIC, Appendix A.5)."""

    def __init__(
        self, encoder: BottleneckEncoder, estimate: str, normalize: bool, reads: str, usual: float
    ) -> None:
        super().__init__()
        self.encoder, self.estimate, self.reads = encoder.requires_grad_(False), estimate, reads
        self.normalize, self.relative = normalize, RunningMean(usual)
        self.latest = torch.zeros(1, 1)

    def conditions(self, states: TensorDict) -> Tensor:
        """[conditions, width] if all states share them, else [envs, time, 1, width]."""
        raise NotImplementedError

    def forward(self, batch: TensorDict, per_env: dict[str, Any]) -> Tensor:
        if self.reads == "view_before":
            information = self._of_single_views(batch)
        else:
            conditions = self.conditions(batch["next"])
            information = self._information(self._remember(batch, conditions, per_env), conditions)
        self.latest = relative = self.relative(information)
        if self.reads == "view_before" and not self.training:
            self.latest = self.relative(self._of_single_views(batch["next"]))
        return relative if self.normalize else information

    def of_states_reached(self, episode: TensorDict) -> Tensor:
        if self.reads == "history":
            return self(episode, {})
        information = self._of_single_views(episode["next"])
        return self.relative(information) if self.normalize else information

    def _of_single_views(self, batch: TensorDict) -> Tensor:
        encoder, conditions = self.encoder, self.conditions(batch)
        if conditions.ndim > 2:
            return self._information(encoder.first_memory(batch, conditions), conditions)
        # Thousands of steps hold a few hundred different views.
        views = {key: batch[key].flatten(0, 1) for key in encoder.features.shapes}
        as_bytes = [view.flatten(1).contiguous().view(torch.uint8) for view in views.values()]
        examples, which = distinct_rows(torch.cat(as_bytes, 1))
        memory = encoder.first_memory({key: view[examples] for key, view in views.items()}, conditions)
        return self._information(memory, conditions)[which].view(batch.batch_size)

    def _remember(self, batch: TensorDict, conditions: Tensor, per_env: dict[str, Any]) -> Tensor:
        """The memory of each state reached: [envs, time, copies, width]."""
        encoder, is_init = self.encoder, batch["is_init"]
        inputs = encoder.memory_input(encoder.features(batch["next"]).unsqueeze(-2), conditions)
        fresh = inputs.new_zeros(*inputs.shape[:-1], encoder.memory.width)
        if (first := is_init.squeeze(-1)).any():
            # An episode's memory begins with its first observation, which no step reached.
            opening = {key: batch[key][first] for key in encoder.features.shapes}
            told = conditions if conditions.ndim == 2 else self.conditions(batch)[first]
            fresh[first] = encoder.first_memory(opening, told)
        copies = inputs.shape[2]
        inputs, fresh = (each.transpose(1, 2).flatten(0, 1) for each in (inputs, fresh))
        carried = per_env.get("memory", fresh[:, 0]).to(fresh.device)
        memory = encoder.memory(inputs, carried, is_init.repeat_interleave(copies, 0), fresh)
        per_env["memory"] = memory[:, -1].clone()
        return memory.unflatten(0, (-1, copies)).transpose(1, 2)

    def _information(self, memory: Tensor, conditions: Tensor) -> Tensor:
        """Each state's mean KL.

        A CPU works in pieces, since a whole batch for every option can take 200 MB.
        """
        states, shared = memory.flatten(0, -3), conditions.ndim == 2
        size = max(1, CACHED_ROWS // len(conditions)) if shared and memory.is_cpu else len(states)
        conditions = conditions if shared else conditions.flatten(0, 1)
        encodings = (self.encoder(piece, conditions) for piece in states.split(size))
        pieces = [mean_information(mean, log_std, self.estimate) for mean, log_std in encodings]
        return torch.cat(pieces).view(memory.shape[:-2])

    def subgoal(self) -> int:
        """1 if the first env's state is more salient than the mean, and otherwise 0."""
        return int(self.latest[0, -1] > 1)


class UntrainedInformation(Information):
    def __init__(
        self, spec: EnvSpec, model: BottleneckEncoderSettings, estimate: str, normalize: bool, reads: str
    ) -> None:
        encoder = BottleneckEncoder(spec, model, RANDOM_OPTIONS)
        super().__init__(encoder, estimate, normalize, reads, usual=1.0)

    def conditions(self, states: TensorDict) -> Tensor:
        return torch.eye(RANDOM_OPTIONS, device=self.encoder.condition.weight.device)


class TrainedInformation(Information):
    def __init__(self, policy: BottleneckPolicy, estimate: str, normalize: bool, reads: str) -> None:
        super().__init__(policy.encoder, estimate, normalize, reads, float(policy.mean_information))
        self.policy = policy

    def conditions(self, states: TensorDict) -> Tensor:
        return self.policy.possible_conditions(states)
