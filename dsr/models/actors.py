"""Actors run a network on a batch of envs. They share its weights, and own what each env must remember.

Envs stay on the CPU; an actor moves what it reads to its network's device.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModuleBase
from torch import Tensor

from dsr.envs.actions import ACTION_MASK, ActionSpec
from dsr.errors import DsrError
from dsr.models.memory import next_trace

NOTHING = -1
"""In place of a subgoal's id: the policy is asked for none."""
NO_GOALS = (
    "This run cannot be given a goal. Give one of agent=reacher, which stage=skill_learning chooses for "
    "continuous actions."
)


def is_allowed(spec: ActionSpec, action: Tensor, step: TensorDict) -> Tensor:
    if ACTION_MASK not in step:
        return torch.ones(len(action), dtype=torch.bool)
    return (spec.encoded(action) <= step[ACTION_MASK]).all(-1)


class Actor(TensorDictModuleBase):
    """`reads` and `writes` are the keys that it uses, besides `is_init` and `action`."""

    def __init__(self, reads: Sequence[str] = (), writes: Sequence[str] = ()) -> None:
        super().__init__()
        self.in_keys, self.out_keys = [*reads, "is_init"], [*writes, "action"]
        self.per_env: dict[str, Tensor] = {}
        self.generator: torch.Generator | None = None
        """The random stream; `None` is torch's global one."""


class EarlyActor(Actor):
    """Wraps an actor, so that its next action can be chosen before the collector asks for it."""

    def __init__(self, actor: Actor) -> None:
        super().__init__()
        self.actor, self.in_keys, self.out_keys = actor, actor.in_keys, actor.out_keys
        self.decided: list[TensorDict] = []

    @torch.no_grad()
    def decide(self, step: TensorDict) -> Tensor:
        self.decided.append(self.actor(step.copy()))
        return self.decided[0]["action"]

    def forward(self, step: TensorDict) -> TensorDict:
        return step.update(self.decided.pop()) if self.decided else self.actor(step)


class SamplingActor(Actor):
    """Samples from a policy, and records what a loss needs to replay the step."""

    def __init__(self, network: Any, drawn: Sequence[str] = ()) -> None:
        """`drawn` names the inputs that a subclass provides."""
        writes = [*drawn, *network.step_outputs, "behaviour_logits", "action_log_prob"]
        if network.memory_width:
            writes += ["memory", "next_memory"]
        if network.trace_width:
            writes += ["trace", "next_trace"]
        if network.latent:
            writes.append("noise")
        self.observed = [key for key in network.step_keys if key not in drawn]
        super().__init__(self.observed, writes)
        self.network = network

    def forward(self, step: TensorDict) -> TensorDict:
        network = self.network
        device = network.head.weight.device
        own = self.own_inputs(step.get("is_init").to(device))
        outputs = network.step({key: step.get(key).to(device) for key in self.observed} | own)
        if network.memory_width:
            self.per_env["memory"] = outputs["next_memory"]
        outputs["behaviour_logits"] = outputs.pop("logits")
        distribution = network.head.distribution(outputs["behaviour_logits"])
        action = distribution.sample(self.generator)
        if network.trace_width:
            trace = next_trace(own["trace"], network.head.action.encoded(action))
            outputs["next_trace"] = self.per_env["trace"] = trace
        for key, value in (own | outputs).items():
            step.set(key, value)
        return step.set("action_log_prob", distribution.log_prob(action)).set("action", action.cpu())

    def own_inputs(self, is_init: Tensor) -> dict[str, Tensor]:
        network, envs, device = self.network, len(is_init), is_init.device
        inputs = {}
        for key, width in (("memory", network.memory_width), ("trace", network.trace_width)):
            if width:
                carried = self.per_env[key] if key in self.per_env else torch.zeros(envs, width)
                inputs[key] = carried.to(device).masked_fill(is_init, 0)
        if network.latent:
            inputs["noise"] = torch.randn(envs, network.latent, generator=self.generator).to(device)
        return inputs


class RandomActor(Actor):
    """Draws each action uniformly from those that are allowed."""

    def __init__(self, action: ActionSpec) -> None:
        super().__init__()
        self.action = action

    def forward(self, step: TensorDict) -> TensorDict:
        return step.set("action", self.action.uniform(len(step), self.generator, step.get(ACTION_MASK, None)))


class SkillActor(Actor):
    """An actor that can be asked for a subgoal, and that can tell which subgoals its steps reach."""

    plays_at_random = False
    """As a control, it takes uniform random actions, and still tells what they reach."""

    def ask_for(self, subgoals: Sequence[int]) -> None:
        """From now on want only one of the subgoals with these ids. There may be none."""
        raise NotImplementedError

    def aim_at(self, goals: Sequence[Mapping[str, Any]]) -> None:
        """From now on bring parts of the observation to these values: one goal for all envs, or one each."""
        raise DsrError(NO_GOALS)

    def notice(self, step: TensorDict) -> np.ndarray:
        """Which ids the last action reached, [envs, ids], given the state that it led to."""
        raise NotImplementedError
