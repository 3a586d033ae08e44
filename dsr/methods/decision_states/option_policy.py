"""The networks that option discovery trains, and the actor that runs them."""

from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.config.networks import BottleneckPolicySettings
from dsr.envs.spec import EnvSpec
from dsr.methods.decision_states.bottleneck import BottleneckPolicy
from dsr.methods.decision_states.classifier import OptionClassifier, PositionFeatures
from dsr.methods.decision_states.equations import empowerment_bound
from dsr.methods.decision_states.settings import OptionSettings
from dsr.models.actors import SamplingActor
from dsr.models.distributions import pick
from dsr.models.encoders import Observation
from dsr.models.layers import linear, mlp


class OptionPolicy(BottleneckPolicy):
    """Encoder, policy, option classifier and a privileged critic."""

    condition_key = "option"
    active_options: Tensor
    one_hots: Tensor

    def __init__(self, spec: EnvSpec, model: BottleneckPolicySettings, options: OptionSettings) -> None:
        super().__init__(spec, model, conditions=options.max)
        assert spec.position
        self.position = PositionFeatures(spec.position)
        self.classifier = OptionClassifier(self.position, model, options)
        self.has_compass = spec.has_compass
        whereabouts = self.position.width + len(spec.position.low) + 4 * self.has_compass
        widths = [whereabouts + options.max + 2, *model.hidden]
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
        """The critic's value of each step. Shapes: [envs, time, ...].

        It sees the position, the displacement since the option began, the heading, the option and the time.
        It learns a correction to the empowerment that stopping here would earn, so its values are useful from
        the start. If the classifier judges `every_step`, it is not shown the first position.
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


class OptionActor(SamplingActor):
    """Follows `option`, or draws one for each episode."""

    def __init__(self, network: Any, option: int | None = None) -> None:
        super().__init__(network, drawn=["option"])
        self.option = option

    def own_inputs(self, is_init: Tensor) -> dict[str, Tensor]:
        inputs, device = super().own_inputs(is_init), is_init.device
        if is_init.any():
            drawn = torch.randint(self.network.options, (len(is_init),), generator=self.generator).to(device)
            if self.option is not None:
                drawn.fill_(self.option)
            followed = self.per_env.get("option", drawn).to(device)
            self.per_env["option"] = torch.where(is_init[:, 0], drawn, followed)
        return inputs | {"option": self.per_env["option"].to(device)}
