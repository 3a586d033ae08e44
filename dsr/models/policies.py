"""The networks of the on-policy stages.

Each has `step`, which acts on one observation of every env, and `forward`, which replays a batch.
"""

import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.config.sections import ModelSettings, OptionSettings
from dsr.envs.spec import EnvSpec
from dsr.functional.decision_states import empowerment_bound, prior_information
from dsr.functional.policy_gradient import pick
from dsr.models.encoders import GOAL_SCALE, Memory, Observation, ObservationEncoder, PositionFeatures
from dsr.models.layers import linear, mlp, orthogonal

Outputs = dict[str, Tensor]
HEAD_WIDTH = 128


class ActorCritic(nn.Module):
    """The transfer policy, feed-forward or recurrent, and its critic."""

    latent = 0

    def __init__(self, spec: EnvSpec, model: ModelSettings) -> None:
        super().__init__()
        self.encoder = ObservationEncoder(spec, model)
        self.memory = Memory(self.encoder.width, model.memory) if model.recurrent else None
        if self.memory is not None:
            orthogonal(self.memory, gain=1)
        self.memory_width = model.memory if model.recurrent else 0
        self.policy = linear(self.encoder.width + self.memory_width, spec.actions, gain=0.01)
        self.critic = linear(self.encoder.width + self.memory_width, 1, gain=0.01)
        self.step_keys = list(spec.shapes)
        self.in_keys = [*spec.shapes, *(("memory", "is_init") if model.recurrent else ())]

    def step(self, inputs: Observation) -> Outputs:
        features = self.encoder(inputs)
        if self.memory is None:
            return self._heads(features)
        memory = self.memory.step(features, inputs["memory"])
        return self._heads(features, memory) | {"next_memory": memory}

    def forward(self, batch: TensorDict) -> Outputs:
        features = self.encoder(batch)
        if self.memory is None:
            return self._heads(features)
        return self._heads(features, self.memory(features, batch["memory"][:, 0], batch["is_init"]))

    def _heads(self, features: Tensor, memory: Tensor | None = None) -> Outputs:
        # The critic soon turns the GRU into a clock, so the heads also get the present view directly.
        state = features if memory is None else torch.cat([features, memory], -1)
        return {"logits": self.policy(state).float(), "state_value": self.critic(state).float()}


class BottleneckEncoder(nn.Module):
    """p(z | s, condition), where s is a GRU's summary of the observations (DS-VIC, Section 2.4).

    The condition joins after the GRU, so one pass over an episode serves every option.
    """

    def __init__(self, spec: EnvSpec, model: ModelSettings, conditions: int) -> None:
        super().__init__()
        shapes = {key: shape for key, shape in spec.shapes.items() if key != "goal"}
        # Only the heading tells a room's corners apart, and at its own size it is lost beside the view.
        louder = {"vector_centre": [0.0] * 4, "vector_scale": [0.25] * 4} if spec.has_compass else {}
        self.features = ObservationEncoder(spec.model_copy(update={"shapes": shapes, **louder}), model)
        self.memory = Memory(self.features.width, model.memory)
        self.state = linear(model.memory, HEAD_WIDTH)
        self.condition = nn.Linear(conditions, HEAD_WIDTH, bias=False)
        nn.init.normal_(self.condition.weight, std=0.5)
        self.gaussian = linear(HEAD_WIDTH, 2 * model.latent, gain=1)

    def forward(self, memory: Tensor, condition: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and log deviation of z."""
        hidden = (self.state(memory) + self.condition(condition)).relu_()
        mean, log_std = self.gaussian(hidden).float().chunk(2, -1)
        return mean, (0.1 * log_std).clamp(-5, 2)


class BottleneckPolicy(nn.Module):
    """A reactive policy that learns of its option, or goal, only through z."""

    beta: Tensor
    noise_scale: Tensor
    mean_information: Tensor
    condition_key: str

    def __init__(self, spec: EnvSpec, model: ModelSettings, conditions: int) -> None:
        super().__init__()
        self.encoder = BottleneckEncoder(spec, model, conditions)
        self.policy = nn.Sequential(
            mlp(self.encoder.features.width + model.latent, HEAD_WIDTH),
            linear(HEAD_WIDTH, spec.actions, gain=1),
        )
        self.memory_width, self.latent = model.memory, model.latent
        self.step_keys = [*self.encoder.features.shapes, self.condition_key]
        self.in_keys = [*self.step_keys, "memory", "noise", "is_init"]
        self.register_buffer("beta", torch.tensor(0.0))
        self.register_buffer("noise_scale", torch.tensor(0.0))
        self.register_buffer("mean_information", torch.tensor(1.0))

    def condition(self, inputs: Observation) -> Tensor:
        """What the policy is told to do, as a vector."""
        raise NotImplementedError

    def possible_conditions(self, inputs: Observation) -> Tensor:
        """The conditions over which salience is averaged, along the second last dimension."""
        raise NotImplementedError

    def step(self, inputs: Observation) -> Outputs:
        features = self.encoder.features(inputs)
        memory = self.encoder.memory.step(features, inputs["memory"])
        return self._heads(inputs, features, memory) | {"next_memory": memory}

    def forward(self, batch: TensorDict) -> Outputs:
        features = self.encoder.features(batch)
        memory = self.encoder.memory(features, batch["memory"][:, 0], batch["is_init"])
        return self._heads(batch, features, memory, replay=True)

    def logits(self, features: Tensor, z: Tensor) -> Tensor:
        return self.policy(torch.cat([features, z], -1)).float()

    def _heads(self, inputs: Observation, features: Tensor, memory: Tensor, replay: bool = False) -> Outputs:
        mean, log_std = self.encoder(memory, self.condition(inputs))
        outputs = {"logits": self.logits(features, mean + self.noise_scale * log_std.exp() * inputs["noise"])}
        return outputs | {"information": prior_information(mean, log_std)} if replay else outputs


class GoalPolicy(BottleneckPolicy):
    """InfoBot's policy: the vector to the goal passes through the bottleneck (Goyal et al. 2019)."""

    condition_key = "goal"

    def __init__(self, spec: EnvSpec, model: ModelSettings) -> None:
        super().__init__(spec, model, conditions=2)
        self.critic = nn.Sequential(mlp(model.memory + 2, HEAD_WIDTH), linear(HEAD_WIDTH, 1, gain=0.01))

    def condition(self, inputs: Observation) -> Tensor:
        return GOAL_SCALE * inputs["goal"]

    def possible_conditions(self, inputs: Observation) -> Tensor:
        return self.condition(inputs).unsqueeze(-2)

    def _heads(self, inputs: Observation, features: Tensor, memory: Tensor, replay: bool = False) -> Outputs:
        value = self.critic(torch.cat([memory, self.condition(inputs)], -1)).float()
        return super()._heads(inputs, features, memory, replay=True) | {"state_value": value}


class OptionClassifier(nn.Module):
    """q(option | first position, last position), over the active options (DS-VIC, Eq. 1)."""

    def __init__(self, position: PositionFeatures, model: ModelSettings, options: int) -> None:
        super().__init__()
        self.position = position
        widths = [2 * position.width + len(position.low), *model.hidden]
        self.layers = nn.Sequential(mlp(*widths), linear(widths[-1], options, gain=0.01))

    def forward(self, first: Tensor | None, last: Tensor, options: int) -> Tensor:
        """Log-probabilities. With no `first`, the guess is from the last position alone."""
        end = self.position(last)
        start = torch.zeros_like(end) if first is None else self.position(first)
        moved = torch.zeros_like(last) if first is None else self.position.displacement(first, last)
        return self.layers(torch.cat([start, end, moved], -1)).float()[..., :options].log_softmax(-1)


class OptionPolicy(BottleneckPolicy):
    """All that discovery trains: encoder, policy, option classifier and a privileged critic."""

    condition_key = "option"
    active_options: Tensor
    one_hots: Tensor

    def __init__(self, spec: EnvSpec, model: ModelSettings, options: OptionSettings) -> None:
        super().__init__(spec, model, conditions=options.max)
        assert spec.position
        self.position = PositionFeatures(spec.position)
        self.classifier = OptionClassifier(self.position, model, options.max)
        self.has_compass = spec.has_compass
        widths = [
            self.position.width + len(spec.position.low) + 4 * self.has_compass + options.max + 2,
            *model.hidden,
        ]
        self.critic = nn.Sequential(mlp(*widths), linear(widths[-1], 1, gain=0.01))
        self.register_buffer("active_options", torch.tensor(options.initial))
        self.register_buffer("one_hots", torch.eye(options.max), persistent=False)

    @property
    def options(self) -> int:
        return int(self.active_options)

    def condition(self, inputs: Observation) -> Tensor:
        return self.one_hots[inputs["option"]]

    def possible_conditions(self, inputs: Observation) -> Tensor:
        return self.one_hots[: self.options]

    def value(self, batch: TensorDict, position: Tensor, option: Tensor, every_step: bool = False) -> Tensor:
        """The critic sees where the option began, where it is, which way it faces, and the time.

        It learns a correction to the classifier's verdict on stopping here, which gives each step
        its credit long before the critic has learnt. A classifier that judges `every_step` never
        sees the start. Shapes: [envs, time, ...].
        """
        here = self.position(position)
        time = torch.linspace(-1, 1, here.shape[1], device=here.device).expand(len(here), -1).unsqueeze(-1)
        moved = self.position.displacement(position[:, :1], position)
        compass = [batch["vector"]] if self.has_compass else []
        with torch.no_grad():
            first = None if every_step else position[:, :1].expand_as(position)
            log_probs = self.classifier(first, position, self.options)
            verdict = empowerment_bound(pick(log_probs, option), self.options).clamp(min=-3).unsqueeze(-1)
        inputs = torch.cat([here, moved, *compass, self.one_hots[option], time, verdict], -1)
        return (self.critic(inputs).float() + verdict * (time + 1) / 2).squeeze(-1)
