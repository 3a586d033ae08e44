"""The objectives that discover options. A batch is [envs, horizon], one option to a row."""

from dataclasses import dataclass
from typing import Annotated

import torch
from pydantic import Field
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.config.types import Share
from dsr.methods.decision_states.equations import empowerment_bound
from dsr.methods.decision_states.option_policy import OptionPolicy
from dsr.models.distributions import pick
from dsr.training.loss import CriticCoeff, EntropyCoeff, Key, KeyedLoss, NormalizeAdvantage
from dsr.training.policy_gradient import advantages


def option_log_probs(
    network: OptionPolicy, option: Tensor, position: Tensor, reached: Tensor, alive: Tensor, every_step: bool
) -> tuple[Tensor, Tensor]:
    """Returns log q of the true option, and a mask of the steps at which it counts. Each is [envs, time].

    DIAYN judges every step, and the other objectives only the last.
    """
    if every_step:
        return pick(network.classifier(None, reached, network.options), option) * alive, alive
    last = last_step(alive)
    log_prob = pick(network.classifier(position[:, 0], reached[last], network.options), option[:, 0])
    return log_prob.unsqueeze(1) * last, last


def last_step(alive: Tensor) -> Tensor:
    return alive & ~nn.functional.pad(alive[:, 1:], (0, 1))


class VICLoss(KeyedLoss):
    """Empowerment alone, paid at an option's end (DS-VIC, Eq. 1; Gregor et al. 2016)."""

    @dataclass
    class _AcceptedKeys:
        action: Key = "action"
        option: Key = "option"
        position: Key = "position"
        reached: Key = ("next", "position")
        alive: Key = "alive"

    default_keys = _AcceptedKeys
    every_step = False

    def __init__(
        self,
        network: OptionPolicy,
        entropy_coeff: EntropyCoeff,
        critic_coeff: CriticCoeff,
        normalize_advantage: NormalizeAdvantage,
        gamma: Annotated[Share, Field(description="Discount within an option.")],
        gae_lambda: Annotated[Share, Field(description="GAE's lambda within an option.")],
    ) -> None:
        super().__init__(network)
        self.entropy_coeff, self.critic_coeff = entropy_coeff, critic_coeff
        self.normalize_advantage, self.gamma, self.gae_lambda = normalize_advantage, gamma, gae_lambda

    def penalty(self, information: Tensor) -> Tensor:
        """The cost of each step's information about the option."""
        return torch.zeros_like(information)

    def _judge(self, batch: TensorDict) -> tuple[Tensor, Tensor]:
        keys = self.tensor_keys
        inputs = (batch[key] for key in (keys.option, keys.position, keys.reached, keys.alive))
        return option_log_probs(self.network, *inputs, every_step=self.every_step)  # type: ignore[misc]

    def classifier_loss(self, batch: TensorDict) -> Tensor:
        log_prob, judged = self._judge(batch)
        return -log_prob.sum() / judged.sum()

    def forward(self, batch: TensorDict) -> TensorDict:
        keys, network = self.tensor_keys, self.network
        alive = batch[keys.alive]
        last, weight = last_step(alive), alive / alive.sum()
        outputs = network(batch)
        policy = self.network.head.distribution(outputs["logits"])
        log_prob, entropy = policy.log_prob(batch[keys.action]), policy.entropy()
        option_log_prob, judged = self._judge(batch)
        value = network.value(batch, batch[keys.position], batch[keys.option], self.every_step)
        penalty = self.penalty(outputs["information"])

        with torch.no_grad():
            empowerment = empowerment_bound(option_log_prob, network.options) * judged
            # The penalty counts twice: here as a cost of the states that the policy visits, and below as a
            # loss on the encoder.
            reward = empowerment - penalty
            advantage, target = advantages(
                reward, value, value.roll(-1, 1), last, last, self.gamma, self.gae_lambda
            )
            # Dividing the objective and the penalty by the same spread keeps beta's meaning.
            spread: Tensor | float = 1
            if self.normalize_advantage:
                spread = (weight * advantage.square()).sum().sqrt().clamp(min=1e-6)
        return TensorDict(
            loss_objective=-(weight * log_prob * advantage).sum() / spread,
            loss_information=(weight * penalty).sum() / spread,
            loss_entropy=-self.entropy_coeff * (weight * entropy).sum(),
            loss_critic=self.critic_coeff * (weight * (value - target).square()).sum(),
            loss_classifier=-option_log_prob.sum() / judged.sum(),
            empowerment=empowerment[last].mean(),
            information=(outputs["information"].detach() * alive).sum(1).mean(),
            confidence=option_log_prob.detach()[last].exp().mean(),
            entropy=(weight * entropy.detach()).sum(),
        )


class DSVICLoss(VICLoss):
    """Empowerment, less beta times the information that z holds about the option (DS-VIC, Eq. 6)."""

    def penalty(self, information: Tensor) -> Tensor:
        return self.network.beta * information


class DIAYNLoss(DSVICLoss):
    """Every state should give the option away (Eysenbach et al. 2018), with the bottleneck of footnote 3."""

    every_step = True
