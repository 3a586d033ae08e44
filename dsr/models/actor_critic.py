"""The transfer policy. `step` acts on one observation of every env, and `forward` replays a batch."""

import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.config.networks import PolicySettings
from dsr.envs.spec import EnvSpec
from dsr.models.distributions import masked
from dsr.models.encoders import Observation, ObservationEncoder
from dsr.models.heads import ActionHead
from dsr.models.layers import RELU_GAIN, linear, orthogonal
from dsr.models.memory import TRACE_DECAYS, Memory
from dsr.models.sparse import SparseLinear

Outputs = dict[str, Tensor]
FIRST_LAYER = "encoder.dense.0.weight"


class ActorCritic(nn.Module):
    """The transfer policy, feed-forward or recurrent, and its critic."""

    latent = 0
    step_outputs: tuple[str, ...] = ("state_value",)

    def __init__(self, spec: EnvSpec, model: PolicySettings) -> None:
        super().__init__()
        self.trace_width = len(TRACE_DECAYS) * spec.action.width if model.action_trace else 0
        self.encoder = ObservationEncoder(spec, model, extra_inputs=self.trace_width)
        self.memory = Memory(self.encoder.width, model.memory) if model.recurrent else None
        if self.memory is not None:
            orthogonal(self.memory, gain=1)
        self.memory_width = model.memory if model.recurrent else 0
        self.towers = None
        if model.towers:
            self.towers = linear(self.memory_width or self.encoder.width, 2 * model.towers)
        width = model.towers or self.encoder.width + self.memory_width
        self.policy = ActionHead(width, spec.action, gain=0.01)
        self.critic = linear(width, 1, gain=RELU_GAIN if model.towers else 0.01)
        self.bonus_critic: nn.Linear | None = None
        self.requests: nn.Linear | None = None
        self.step_keys = [*spec.shapes, *spec.mask_keys]
        self.in_keys = [*self.step_keys, *(("memory", "is_init") if model.recurrent else ())]
        self.in_keys += ["trace"] if self.trace_width else []

    def add_bonus_critic(self, request_width: int = 0) -> None:
        """A second critic, for a bonus that fades. The first one then values only the task's reward.

        If the bonus makes requests, the network reads them, and that critic's second output values them.
        """
        self.bonus_critic = linear(self.critic.in_features, 2 if request_width else 1, gain=0.01)
        self.step_outputs = ("state_value", "bonus_value")
        if request_width:
            # With weights of zero, a request that is new to the policy means at first what no request means.
            self.requests = linear(request_width, self.encoder.first_width, gain=0, kind=SparseLinear)
            self.step_keys.append("request")
            self.in_keys.append("request")

    def make_room_for(self, weights: dict[str, Tensor]) -> None:
        """Add the critic and the requests that these saved weights have."""
        if "bonus_critic.weight" in weights:
            self.add_bonus_critic(weights["requests.weight"].shape[1] if "requests.weight" in weights else 0)

    def start_from(self, other: "ActorCritic") -> None:
        """Take the weights of a policy with the same layers. Those of a mission that it lacked are zero."""
        weights = other.state_dict()
        if self.encoder.words is not None and other.encoder.words is None:
            part = list(self.encoder.shapes).index("words")
            start, width = sum(self.encoder.part_widths[:part]), self.encoder.part_widths[part]
            before, after = weights[FIRST_LAYER].tensor_split([start], 1)
            weights[FIRST_LAYER] = torch.cat([before, before.new_zeros(len(before), width), after], 1)
        self.load_state_dict(weights)

    @property
    def head(self) -> ActionHead:
        return self.policy

    def step(self, inputs: Observation) -> Outputs:
        features = self._features(inputs)
        if self.memory is None:
            return self._heads(inputs, features)
        memory = self.memory.step(features, inputs["memory"])
        return self._heads(inputs, features, memory) | {"next_memory": memory}

    def forward(self, batch: TensorDict) -> Outputs:
        features = self._features(batch)
        if self.memory is None:
            return self._heads(batch, features)
        return self._heads(batch, features, self.memory(features, batch["memory"][:, 0], batch["is_init"]))

    def _features(self, inputs: Observation) -> Tensor:
        trace = inputs["trace"] if self.trace_width else None
        if self.requests is None:
            return self.encoder(inputs, trace)
        return self.encoder(inputs, trace, self.requests(inputs["request"].flatten(0, -2).float()))

    def _heads(self, inputs: Observation, features: Tensor, memory: Tensor | None = None) -> Outputs:
        if self.towers is not None:
            acting, judging = self.towers(features if memory is None else memory).tanh().chunk(2, -1)
        else:
            # The critic's gradients make the GRU count time, so the heads also read the present view
            # directly.
            acting = judging = features if memory is None else torch.cat([features, memory], -1)
        logits = masked(self.policy(acting).float(), inputs)
        outputs = {"logits": logits, "state_value": self.critic(judging).float()}
        if self.bonus_critic is not None:
            outputs["bonus_value"] = self.bonus_critic(judging).float()
        return outputs
