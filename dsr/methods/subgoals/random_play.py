"""The policy that plays during discovery."""

from collections.abc import Sequence

import torch
from tensordict import TensorDict

from dsr.envs.actions import ACTION_MASK, ActionSpec
from dsr.models.actors import Actor, is_allowed


class HoldingActor(Actor):
    """Random play that repeats each action for a zeta(2) number of steps (Dabney et al. 2020).

    It stops repeating an action as soon as that leaves the observation unchanged.
    """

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
            holds &= is_allowed(self.action, state["action"], step)
            action[holds], left[holds] = state["action"][holds], state["left"][holds] - 1
        state.update(action=action, left=left, seen=seen)
        return step.set("action", action)
