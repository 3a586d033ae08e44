"""The policy that plays during discovery."""

import torch
from tensordict import TensorDict

from dsr.envs.actions import ACTION_MASK
from dsr.envs.present import Present
from dsr.envs.spec import EnvSpec
from dsr.models.actors import Actor, is_allowed


class HoldingActor(Actor):
    """Random play that repeats each action for a zeta(2) number of steps (Dabney et al. 2020).

    It stops repeating an action as soon as that leaves the observation unchanged.
    """

    def __init__(self, spec: EnvSpec, longest_hold: int) -> None:
        super().__init__(list(spec.shapes))
        self.action, self.observed, self.present = spec.action, list(spec.shapes), Present(spec)
        tail = torch.arange(1, longest_hold, dtype=torch.float32) ** -2 * (6 / torch.pi**2)
        self.hold_probs = torch.cat([tail, 1 - tail.sum(0, keepdim=True)])

    def forward(self, step: TensorDict) -> TensorDict:
        envs, state = len(step), self.per_env
        action = self.action.uniform(envs, self.generator, step.get(ACTION_MASK, None))
        left = torch.multinomial(self.hold_probs, envs, replacement=True, generator=self.generator)
        present = self.present.of({key: step.get(key) for key in self.observed})
        seen = torch.cat([part.flatten(1) for part in present.values()], 1)
        if state:
            holds = (state["left"] > 0) & (seen != state["seen"]).any(1) & ~step["is_init"][:, 0]
            holds &= is_allowed(self.action, state["action"], step)
            action[holds], left[holds] = state["action"][holds], state["left"][holds] - 1
        state.update(action=action, left=left, seen=seen)
        return step.set("action", action)
