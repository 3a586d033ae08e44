"""Actors run a network on a batch of envs. They share its weights, and own what each env must remember.

Envs stay on the CPU; an actor moves what it reads to its network's device.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModuleBase
from torch import Tensor

from dsr.envs.actions import ACTION_MASK, ActionSpec
from dsr.envs.base import running_rows
from dsr.models.memory import next_trace
from dsr.models.q import QNet

FREE = -1
"""In place of a dictated action: the actor chooses."""


def _is_allowed(spec: ActionSpec, action: Tensor, step: TensorDict) -> Tensor:
    if ACTION_MASK not in step:
        return torch.ones(len(action), dtype=torch.bool)
    return (spec.encoded(action) <= step[ACTION_MASK]).all(-1)


class Actor(TensorDictModuleBase):
    """`reads` and `writes` are its keys beside `is_init` and `action`."""

    def __init__(self, reads: Sequence[str] = (), writes: Sequence[str] = ()) -> None:
        super().__init__()
        self.in_keys, self.out_keys = [*reads, "is_init"], [*writes, "action"]
        self.per_env: dict[str, Tensor] = {}
        self.generator: torch.Generator | None = None
        """The random stream; `None` is torch's global one."""


class EarlyActor(Actor):
    """Lets another actor decide a step before the collector asks for it."""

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
        writes = [*drawn, *network.step_outputs, "action_log_prob"]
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
        distribution = network.head.distribution(outputs.pop("logits"))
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


class EpsilonGreedyActor(Actor):
    """Records its greedy action and epsilon, which together are the behaviour policy.

    With no network it plays at random. `pellet_values` gives the network's input of that name.
    """

    def __init__(
        self,
        action: ActionSpec,
        network: QNet | None = None,
        epsilon: float = 1.0,
        pellet_values: Callable[[TensorDict], Tensor] | None = None,
        patience: int | None = None,
        spell: int | None = None,
    ) -> None:
        self.observed = [key for key in network.in_keys if key != "pellet_values"] if network else []
        super().__init__(self.observed, ["greedy", "epsilon"])
        self.action, self.network = action, network
        self.epsilon, self.pellet_values = epsilon, pellet_values
        self.patience = patience or float("inf")
        self.spell = spell or float("inf")

    def forward(self, step: TensorDict) -> TensorDict:
        inputs = {key: step.get(key) for key in self.observed}
        if self.pellet_values:
            inputs["pellet_values"] = self.pellet_values(step)
        if "last_reward" in step:
            self._note_last_step(step, inputs.get("pellet_values"))
        envs = len(step)
        epsilon = torch.full((envs,), self.epsilon)
        if "idle" in self.per_env:
            epsilon[self.per_env["idle"] >= self.patience] = 1
        greedy = torch.zeros(envs, dtype=torch.int64)
        if self.network is not None and epsilon.min() < 1:
            device, rows = self.network.advantage.weight.device, running_rows(step)
            q = self.network({key: value[rows].to(device) for key, value in inputs.items()})
            greedy[rows] = q.argmax(-1).cpu()
        explore = torch.rand(envs, generator=self.generator) < epsilon
        action = self.action.uniform(envs, self.generator, step.get(ACTION_MASK, None))
        if self.network is not None:
            action = action.where(explore, greedy)
        if (dictated := self.per_env.get("dictated")) is not None:
            is_free = (dictated == FREE) | ~_is_allowed(self.action, dictated.clamp(min=0), step)
            action, greedy = action.where(is_free, dictated), greedy.where(is_free, dictated)
            epsilon *= is_free
        return step.set("greedy", greedy).set("epsilon", epsilon).set("action", action)

    def note(self, rewarded: Tensor, done: Tensor) -> None:
        """The 500-step rule: count steps without reward. Past `patience`, rewards no longer reset it."""
        idle = self.per_env.get("idle", torch.zeros(len(done), dtype=torch.int64))
        in_time = rewarded & (idle < self.patience)
        spell_is_over = idle + 1 >= self.patience + self.spell
        self.per_env["idle"] = (idle + 1).masked_fill(done | in_time | spell_is_over, 0)

    def dictate(self, actions: Tensor, explores: Tensor) -> None:
        """After `note`: take these actions next, but for `FREE` ones, and begin spells of random play."""
        self.per_env["dictated"] = actions
        self.per_env["idle"][actions != FREE] = 0
        self.per_env["idle"][explores] = self.patience

    def _note_last_step(self, step: TensorDict, pellet_values: Tensor | None) -> None:
        """A trained policy has no stage to call `note`, so it counts its own pellets."""
        rewarded = step["last_reward"] != 0
        if pellet_values is not None:
            pellets = pellet_values.count_nonzero(-1)
            rewarded |= pellets > self.per_env.get("pellets", pellets)
            self.per_env["pellets"] = pellets
        self.note(rewarded, step["is_init"].squeeze(-1))


class HoldingActor(Actor):
    """Random play that holds each action for a zeta(2) time, or until it changes nothing that it can see."""

    def __init__(self, action: ActionSpec, observed: Sequence[str], longest_hold: int) -> None:
        super().__init__(observed)
        self.action, self.observed = action, list(observed)
        tail = torch.arange(1, longest_hold, dtype=torch.float32) ** -2 * (6 / torch.pi**2)
        self.hold_probs = torch.cat([tail, 1 - tail.sum(0, keepdim=True)])

    def forward(self, step: TensorDict) -> TensorDict:
        envs, state = len(step), self.per_env
        action = self.action.uniform(envs, self.generator, step.get(ACTION_MASK, None))
        left = torch.multinomial(self.hold_probs, envs, replacement=True, generator=self.generator)
        seen = torch.cat([step.get(key).flatten(1) for key in self.observed], 1)
        if state:
            holds = (state["left"] > 0) & (seen != state["seen"]).any(1) & ~step["is_init"][:, 0]
            holds &= _is_allowed(self.action, state["action"], step)
            action[holds], left[holds] = state["action"][holds], state["left"][holds] - 1
        state.update(action=action, left=left, seen=seen)
        return step.set("action", action)
