"""The behaviour policy of Q-learning."""

from collections.abc import Callable

import torch
from tensordict import TensorDict
from torch import Tensor

from dsr.envs.actions import ACTION_MASK, ActionSpec
from dsr.envs.base import running_rows
from dsr.methods.pellets.q_network import QNet
from dsr.models.actors import Actor, is_allowed

FREE = -1
"""In place of a dictated action: the actor chooses."""


class EpsilonGreedyActor(Actor):
    """Epsilon-greedy play. It records its greedy action and epsilon, which give the behaviour policy.

    With no network it plays at random. `pellet_values` gives the network's input of that name. After
    `patience` steps without reward it acts at random, for at most `burst` steps.
    """

    def __init__(
        self,
        action: ActionSpec,
        network: QNet | None = None,
        epsilon: float = 1.0,
        pellet_values: Callable[[TensorDict], Tensor] | None = None,
        patience: int | None = None,
        burst: int | None = None,
    ) -> None:
        self.observed = [key for key in network.in_keys if key != "pellet_values"] if network else []
        super().__init__(self.observed, ["greedy", "epsilon"])
        self.action, self.network = action, network
        self.epsilon, self.pellet_values = epsilon, pellet_values
        self.patience = patience or float("inf")
        self.burst = burst or float("inf")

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
            is_free = (dictated == FREE) | ~is_allowed(self.action, dictated.clamp(min=0), step)
            action, greedy = action.where(is_free, dictated), greedy.where(is_free, dictated)
            epsilon *= is_free
        return step.set("greedy", greedy).set("epsilon", epsilon).set("action", action)

    def note(self, rewarded: Tensor, done: Tensor) -> None:
        """Count the steps since the last reward, for the paper's 500-step rule.

        Once random play has begun, a reward no longer ends it.
        """
        idle = self.per_env.get("idle", torch.zeros(len(done), dtype=torch.int64))
        in_time = rewarded & (idle < self.patience)
        burst_is_over = idle + 1 >= self.patience + self.burst
        self.per_env["idle"] = (idle + 1).masked_fill(done | in_time | burst_is_over, 0)

    def dictate(self, actions: Tensor, explores: Tensor) -> None:
        """Call it after `note`. The envs take these actions next, unless they are `FREE`.

        Those in `explores` begin a burst of random play.
        """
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
