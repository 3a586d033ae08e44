"""A goal-conditioned actor and critic, in the form that TorchRL's off-policy losses take."""

from typing import Any

import torch
from tensordict.nn import InteractionType, TensorDictModule
from torch import Tensor, nn
from torchrl.data import Bounded
from torchrl.modules import ProbabilisticActor, TanhNormal
from torchrl.objectives import DDPGLoss, TD3Loss, TQCLoss

from dsr import ranks
from dsr.config.networks import DenseSettings
from dsr.envs.spec import EnvSpec
from dsr.methods.subgoals.reaching.atlas import Atlas
from dsr.models.layers import linear, mlp
from dsr.models.precision import has_bf16

INPUTS = "inputs"
"""The key of what the actor and the critic read: the observation in standard units, and the goal."""
SATURATION, EFFORT = 0.005, 0.1
"""Weights of the mean square of the actor's outputs before their tanh.

The first keeps it able to learn. The second is added along a heading, and keeps its gait gentle.
"""
QUANTILES, LOG_SCALES = 25, (-5, 1)
LEAST_SPREAD = 0.1
"""An entry's standard deviation counts as at least this share of the median one's."""
LARGE_BATCH = 64
"""From this many rows on, bfloat16 saves more time than its conversions cost."""


class Dense(nn.Module):
    """Hidden layers, and a last one that is always in float32, since two actions differ little in value."""

    def __init__(self, inputs: int, outputs: int, model: DenseSettings) -> None:
        super().__init__()
        widths = [inputs, *model.hidden]
        self.hidden, self.bf16 = mlp(*widths, layer_norm=model.layer_norm), model.bf16
        self.last = linear(widths[-1], outputs, gain=0.1)

    def forward(self, *parts: Tensor) -> Tensor:
        inputs = torch.cat(parts, -1) if len(parts) > 1 else parts[0]
        is_fast = self.bf16 and len(inputs) >= LARGE_BATCH and has_bf16(inputs.device)
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=is_fast, cache_enabled=False):
            features = self.hidden(inputs)
        with torch.autocast(inputs.device.type, enabled=False):
            return self.last(features.float())


class _Deterministic(nn.Module):
    def __init__(self, policy: Dense) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, inputs: Tensor) -> Tensor:
        drive, _ = self.policy(inputs).chunk(2, -1)
        if drive.requires_grad:
            # TorchRL's losses see only the action, so the gradient of the penalty is added here.
            is_heading = inputs[..., -1:]
            penalty = drive.detach() * (2 * (SATURATION + EFFORT * is_heading) / drive.numel())
            drive.register_hook(lambda gradient: gradient + penalty)
        return drive.tanh()


class _Gaussian(nn.Module):
    def __init__(self, policy: Dense) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        drive, log_scale = self.policy(inputs).chunk(2, -1)
        return drive, log_scale.clamp(*LOG_SCALES).exp()


class Standardiser(nn.Module):
    """Puts each entry in units of its standard deviation over all play so far, and compresses outliers."""

    sums: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("sums", torch.zeros(3, width, dtype=torch.float64))

    def count(self, vectors: Tensor) -> None:
        """All ranks call this together."""
        values = vectors.to(self.sums)
        self.sums += ranks.total(torch.stack([torch.ones_like(values), values, values**2]).sum(1))

    def forward(self, vectors: Tensor) -> Tensor:
        mean, mean_square = self.sums[1:] / self.sums[0].clamp(min=1)
        spread = (mean_square - mean**2).clamp(min=1e-12).sqrt()
        spread = spread.maximum(LEAST_SPREAD * spread.median())
        return 2 * ((vectors - mean.float()) / (2 * spread.float())).asinh()


class Reacher(nn.Module):
    """The actor, with all that it needs to act. The critics belong to the loss."""

    def __init__(self, spec: EnvSpec, model: DenseSettings, hidden_entries: list[int]) -> None:
        """It never reads the `hidden_entries` of `vector`."""
        super().__init__()
        self.atlas, self.model, self.actions = Atlas(spec), model, spec.action.width
        self.read = sorted(set(range(spec.shapes["vector"][0])) - set(hidden_entries))
        self.standardiser = Standardiser(len(self.read))
        self.width = len(self.read) + self.atlas.shown_width
        self.policy = Dense(self.width, 2 * self.actions, model)

    def inputs(self, vectors: Tensor, goals: Tensor) -> Tensor:
        device = self.standardiser.sums.device
        return torch.cat([self.standardiser(vectors[:, self.read].to(device)), goals.to(device)], 1)

    def forward(self, inputs: Tensor) -> Tensor:
        """The best action."""
        return self.policy(inputs)[:, : self.actions].float().tanh()

    def parts_for(self, loss: type) -> dict[str, Any]:
        """The arguments for one of TorchRL's losses. Any but DDPG's and TD3's gets a Gaussian policy."""
        bounds = Bounded(-1, 1, (self.actions,))
        values = Dense(self.width + self.actions, QUANTILES if issubclass(loss, TQCLoss) else 1, self.model)
        critic = TensorDictModule(values, [INPUTS, "action"], ["state_action_value"])
        if issubclass(loss, DDPGLoss | TD3Loss):
            actor = TensorDictModule(_Deterministic(self.policy), [INPUTS], ["action"])
        else:
            actor = ProbabilisticActor(
                TensorDictModule(_Gaussian(self.policy), [INPUTS], ["loc", "scale"]),
                in_keys=["loc", "scale"],
                spec=bounds,
                distribution_class=TanhNormal,
                default_interaction_type=InteractionType.RANDOM,
                return_log_prob=True,
            )
        critics = {"value_network" if issubclass(loss, DDPGLoss) else "qvalue_network": critic}
        return {"actor_network": actor, "action_spec": bounds, **critics}
