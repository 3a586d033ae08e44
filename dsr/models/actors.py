"""Actors run a network on a batch of envs. They share its weights, and own what each env must remember.

Envs stay on the CPU; an actor moves what it reads to its network's device.
"""

from collections.abc import Callable

import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModuleBase
from torch import Tensor, nn

from dsr.functional.policy_gradient import pick
from dsr.models.effort import QNet
from dsr.models.policies import ActorCritic, BottleneckPolicy, OptionPolicy


class Actor(TensorDictModuleBase):
    def __init__(self, network: nn.Module | None) -> None:
        super().__init__()
        self.in_keys, self.out_keys = ["is_init"], ["action"]
        self.network = network
        self.per_env: dict[str, Tensor] = {}
        self.generator: torch.Generator | None = None
        """The random stream; `None` is torch's global one."""


class SamplingActor(Actor):
    """Samples from a policy, and records what a loss needs to replay the step."""

    network: ActorCritic | BottleneckPolicy

    def __init__(self, network: ActorCritic | BottleneckPolicy, option: int | None = None) -> None:
        super().__init__(network)
        self.option = option
        """The option that an option policy follows; `None` draws one for each episode."""

    def forward(self, step: TensorDict) -> TensorDict:
        network, device = self.network, next(self.network.parameters()).device
        own = self._own_inputs(step.get("is_init").to(device))
        outputs = network.step(
            {key: step.get(key).to(device) for key in network.step_keys if key not in own} | own
        )
        if network.memory_width:
            self.per_env["memory"] = outputs["next_memory"]
        log_probs = outputs.pop("logits").log_softmax(-1)
        # The Gumbel trick, with noise from the CPU so that one saved stream serves every device.
        noise = torch.rand(log_probs.shape, generator=self.generator).log_().neg_().log_()
        action = (log_probs - noise.to(device)).argmax(-1)
        for key, value in (own | outputs).items():
            step.set(key, value)
        return step.set("action_log_prob", pick(log_probs, action)).set("action", action.cpu())

    def _own_inputs(self, is_init: Tensor) -> dict[str, Tensor]:
        network, envs, device = self.network, len(is_init), is_init.device
        inputs = {}
        if network.memory_width:
            memory = self.per_env.get("memory")
            if memory is None:
                memory = torch.zeros(envs, network.memory_width)
            inputs["memory"] = memory.to(device).masked_fill(is_init, 0)
        if network.latent:
            inputs["noise"] = torch.randn(envs, network.latent, generator=self.generator).to(device)
        if isinstance(network, OptionPolicy):
            if is_init.any():
                drawn = torch.randint(network.options, (envs,), generator=self.generator).to(device)
                if self.option is not None:
                    drawn.fill_(self.option)
                self.per_env["option"] = drawn.where(
                    is_init[:, 0], self.per_env.get("option", drawn).to(device)
                )
            inputs["option"] = self.per_env["option"].to(device)
        return inputs


class EpsilonGreedyActor(Actor):
    """Records its greedy action and epsilon, which together are the behaviour policy."""

    network: QNet | None

    def __init__(
        self,
        network: QNet | None,
        actions: int,
        epsilon: Callable[[], float],
        patience: float = float("inf"),
        pellet_values: Callable[[TensorDict], Tensor] | None = None,
        spell: int | None = None,
    ) -> None:
        super().__init__(network)
        self.actions, self.epsilon, self.pellet_values = actions, epsilon, pellet_values
        self.patience, self.spell = patience, spell or float("inf")

    def forward(self, step: TensorDict) -> TensorDict:
        envs = len(step)
        epsilon = torch.full((envs,), self.epsilon())
        if "idle" in self.per_env:
            epsilon[self.per_env["idle"] >= self.patience] = 1
        greedy = torch.zeros(envs, dtype=torch.int64)
        values = {"pellet_values": self.pellet_values(step)} if self.pellet_values else {}
        if self.network is not None and epsilon.min() < 1:
            device = self.network.advantage.weight.device
            inputs = {key: step.get(key) for key in self.network.encoder.shapes} | values
            greedy = self.network({key: value.to(device) for key, value in inputs.items()}).argmax(-1).cpu()
        explore = torch.rand(envs, generator=self.generator) < epsilon
        action = torch.randint(self.actions, (envs,), generator=self.generator).where(explore, greedy)
        return step.set("greedy", greedy).set("epsilon", epsilon).set("action", action)

    def note(self, rewarded: Tensor, done: Tensor) -> None:
        """The 500-step rule: count steps without reward. Past `patience`, rewards no longer reset it."""
        idle = self.per_env.get("idle", torch.zeros(len(done), dtype=torch.int64))
        afresh = done | (rewarded & (idle < self.patience)) | (idle + 1 >= self.patience + self.spell)
        self.per_env["idle"] = (idle + 1).masked_fill(afresh, 0)
