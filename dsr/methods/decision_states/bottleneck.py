"""Policies that learn their option or goal only through a bottleneck. They have `ActorCritic`'s interface."""

import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.config.networks import (
    BottleneckEncoderSettings,
    BottleneckPolicySettings,
    EncoderSettings,
)
from dsr.envs.spec import EnvSpec
from dsr.methods.decision_states.equations import prior_information
from dsr.models.actor_critic import Outputs
from dsr.models.distributions import masked
from dsr.models.encoders import Observation, ObservationEncoder
from dsr.models.heads import ActionHead
from dsr.models.layers import linear, mlp
from dsr.models.memory import Memory

HEAD_WIDTH = 128
"""The width of the encoder's and the policy's hidden layers. The paper has 64."""


def goalless_encoder(spec: EnvSpec, model: EncoderSettings) -> ObservationEncoder:
    shapes = {key: shape for key, shape in spec.shapes.items() if key != "goal"}
    # Amplify the heading four times. Only it tells a room's corners apart, and it has 4 inputs beside the
    # view's hundreds.
    louder = {"vector_centre": [0.0] * 4, "vector_scale": [0.25] * 4} if spec.has_compass else {}
    return ObservationEncoder(spec.model_copy(update={"shapes": shapes, **louder}), model)


class BottleneckEncoder(nn.Module):
    """p(z | s, condition), where s is a GRU's summary of the observations (DS-VIC, Section 2.4).

    If the condition joins after the GRU, one pass over an episode serves every option.
    """

    def __init__(self, spec: EnvSpec, model: BottleneckEncoderSettings, conditions: int) -> None:
        super().__init__()
        self.features = goalless_encoder(spec, model)
        self.joins_first = first = model.option_first
        self.memory = Memory(HEAD_WIDTH if first else self.features.width, model.memory)
        self.state = linear(self.features.width if first else model.memory, HEAD_WIDTH)
        self.condition = nn.Linear(conditions, HEAD_WIDTH, bias=False)
        nn.init.normal_(self.condition.weight, std=0.5)
        self.gaussian = linear(model.memory if first else HEAD_WIDTH, 2 * model.latent, gain=1)

    def _join(self, state: Tensor, condition: Tensor) -> Tensor:
        return (self.state(state) + self.condition(condition)).relu_()

    def memory_input(self, features: Tensor, condition: Tensor) -> Tensor:
        return self._join(features, condition) if self.joins_first else features

    def forward(self, memory: Tensor, condition: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and log deviation of z."""
        hidden = memory if self.joins_first else self._join(memory, condition)
        mean, log_std = self.gaussian(hidden).float().chunk(2, -1)
        return mean, (0.1 * log_std).clamp(-5, 2)

    # The next two methods take conditions along the second last dimension. If the condition joins before the
    # GRU, the memory has one copy for each condition. Otherwise it has a single copy.

    def first_memory(self, states: Observation, conditions: Tensor) -> Tensor:
        """After one observation: [..., copies, width]."""
        inputs = self.memory_input(self.features(states).unsqueeze(-2), conditions)
        rows = inputs.flatten(0, -2)
        memory = self.memory.step(rows, rows.new_zeros(len(rows), self.memory.width))
        return memory.unflatten(0, inputs.shape[:-1])

    def memories(self, episodes: Observation, conditions: Tensor) -> Tensor:
        """After each observation of episodes that begin together: [episodes, time, copies, width]."""
        inputs = self.memory_input(self.features(episodes).unsqueeze(-2), conditions).transpose(0, 1)
        memory, _ = self.memory.gru(inputs.flatten(1, 2))
        return memory.unflatten(1, inputs.shape[1:3]).transpose(0, 1)


class BottleneckPolicy(nn.Module):
    """A reactive policy that learns of its option, or goal, only through z."""

    beta: Tensor
    noise_scale: Tensor
    mean_information: Tensor
    condition_key: str
    step_outputs: tuple[str, ...] = ()
    trace_width = 0

    def __init__(self, spec: EnvSpec, model: BottleneckPolicySettings, conditions: int) -> None:
        super().__init__()
        self.encoder = BottleneckEncoder(spec, model, conditions)
        self.sight = goalless_encoder(spec, model) if model.separate_policy else None
        self.policy = nn.Sequential(
            mlp(self.encoder.features.width + model.latent, HEAD_WIDTH),
            ActionHead(HEAD_WIDTH, spec.action, gain=1),
        )
        self.memory_width, self.latent = model.memory, model.latent
        self.step_keys = [*self.encoder.features.shapes, *spec.mask_keys, self.condition_key]
        self.in_keys = [*self.step_keys, "memory", "noise", "is_init"]
        self.register_buffer("beta", torch.tensor(0.0))
        self.register_buffer("noise_scale", torch.tensor(0.0))
        self.register_buffer("mean_information", torch.tensor(1.0))

    @property
    def head(self) -> nn.Module:
        return self.policy[-1]

    def condition(self, inputs: Observation) -> Tensor:
        """What the policy is told to do, as a vector."""
        raise NotImplementedError

    def possible_conditions(self, inputs: Observation) -> Tensor:
        """The conditions over which salience is averaged, along the second last dimension."""
        raise NotImplementedError

    def step(self, inputs: Observation) -> Outputs:
        features = self.encoder.features(inputs)
        seen = self.encoder.memory_input(features, self.condition(inputs))
        memory = self.encoder.memory.step(seen, inputs["memory"])
        return self._heads(inputs, features, memory) | {"next_memory": memory}

    def forward(self, batch: TensorDict) -> Outputs:
        features = self.encoder.features(batch)
        seen = self.encoder.memory_input(features, self.condition(batch))
        memory = self.encoder.memory(seen, batch["memory"][:, 0], batch["is_init"])
        return self._heads(batch, features, memory, replay=True)

    def logits(self, features: Tensor, z: Tensor) -> Tensor:
        return self.policy(torch.cat([features, z], -1)).float()

    def _heads(self, inputs: Observation, features: Tensor, memory: Tensor, replay: bool = False) -> Outputs:
        mean, log_std = self.encoder(memory, self.condition(inputs))
        z = mean + self.noise_scale * log_std.exp() * inputs["noise"]
        logits = self.logits(features if self.sight is None else self.sight(inputs), z)
        outputs = {"logits": masked(logits, inputs)}
        if replay:
            outputs["information"] = prior_information(mean, log_std)
        return outputs


class GoalPolicy(BottleneckPolicy):
    """InfoBot's policy: the vector to the goal passes through the bottleneck (Goyal et al. 2019)."""

    condition_key = "goal"
    step_outputs = ("information", "state_value")

    def __init__(self, spec: EnvSpec, model: BottleneckPolicySettings) -> None:
        super().__init__(spec, model, conditions=2)
        self.critic = nn.Sequential(mlp(model.memory + 2, HEAD_WIDTH), linear(HEAD_WIDTH, 1, gain=0.01))

    def condition(self, inputs: Observation) -> Tensor:
        return self.encoder.features.goal_scale * inputs["goal"]

    def possible_conditions(self, inputs: Observation) -> Tensor:
        return self.condition(inputs).unsqueeze(-2)

    def _heads(self, inputs: Observation, features: Tensor, memory: Tensor, replay: bool = False) -> Outputs:
        value = self.critic(torch.cat([memory, self.condition(inputs)], -1)).float()
        return super()._heads(inputs, features, memory, replay=True) | {"state_value": value}
