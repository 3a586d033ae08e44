"""All that option discovery trains."""

import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.config.sections import ModelSettings, OptionSettings
from dsr.envs.spec import EnvSpec
from dsr.functional.decision_states import empowerment_bound
from dsr.functional.policy_gradient import pick
from dsr.models.bottleneck import BottleneckPolicy
from dsr.models.classifier import OptionClassifier, PositionFeatures
from dsr.models.encoders import Observation
from dsr.models.layers import linear, mlp


class OptionPolicy(BottleneckPolicy):
    """Encoder, policy, option classifier and a privileged critic."""

    condition_key = "option"
    active_options: Tensor
    one_hots: Tensor

    def __init__(self, spec: EnvSpec, model: ModelSettings, options: OptionSettings) -> None:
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
