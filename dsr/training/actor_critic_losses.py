"""A2C and PPO. They equal TorchRL's, but run the shared trunk once: see docs/architecture.md."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.config.types import Positive, Weight
from dsr.training.loss import CriticCoeff, EntropyCoeff, Key, KeyedLoss, NormalizeAdvantage
from dsr.training.policy_gradient import clipped_surrogate

BarrierCoeff = Annotated[
    Weight, Field(description="Weight of KL(uniform, policy), which keeps rare actions alive.")
]


def bonus_critic_error(outputs: dict[str, Tensor], batch: TensorDict) -> Tensor:
    """The squared error of the bonus's critic. It fades with the bonus, which frees the shared layers."""
    errors = (outputs["bonus_value"] - batch["bonus_target"]).square()
    return (batch["bonus_weight"] * errors).sum(-1).mean()


class A2CLoss(KeyedLoss):
    @dataclass
    class _AcceptedKeys:
        action: Key = "action"
        sample_log_prob: Key = "action_log_prob"
        advantage: Key = "advantage"
        value_target: Key = "value_target"

    default_keys = _AcceptedKeys

    def __init__(
        self,
        network: nn.Module,
        entropy_coeff: EntropyCoeff,
        critic_coeff: CriticCoeff,
        normalize_advantage: NormalizeAdvantage,
        reward_unit: float = 1,
        barrier_coeff: BarrierCoeff = 0.0,
    ) -> None:
        super().__init__(network)
        self.entropy_coeff, self.critic_coeff = entropy_coeff, critic_coeff
        self.normalize_advantage, self.reward_unit = normalize_advantage, reward_unit
        self.barrier_coeff = barrier_coeff

    def objective(self, log_prob: Tensor, sample_log_prob: Tensor, advantage: Tensor) -> Tensor:
        """What the policy maximises, for each step."""
        return log_prob * advantage

    def forward(self, batch: TensorDict) -> TensorDict:
        keys, outputs = self.tensor_keys, self.network(batch)
        policy = self.network.head.distribution(outputs["logits"])
        log_prob, entropy = policy.log_prob(batch[keys.action]), policy.entropy()
        advantage = batch[keys.advantage].squeeze(-1)
        spread: Tensor | float = 1
        if self.normalize_advantage and advantage.numel() > 1:
            spread = advantage.std().clamp(min=1e-6)
            advantage = (advantage - advantage.mean()) / spread
        entropy = entropy.mean()
        error = nn.functional.mse_loss(outputs["state_value"], batch[keys.value_target])
        terms = {
            "loss_objective": -self.objective(log_prob, batch[keys.sample_log_prob], advantage).mean(),
            "loss_critic": self.critic_coeff * error,
            "loss_entropy": -self.entropy_coeff * entropy,
            "entropy": entropy.detach(),
        }
        if "bonus_target" in batch:
            terms["loss_bonus_critic"] = self.critic_coeff * bonus_critic_error(outputs, batch)
        if self.barrier_coeff:
            terms["loss_barrier"] = self.barrier_coeff * policy.barrier().mean()
        if "information" in outputs:
            # A network with a bottleneck pays for its information. It is scaled as the advantages are, so
            # that beta is still the cost of a nat in units of reward.
            cost = self.network.beta * outputs["information"].mean()
            terms["loss_information"] = self.reward_unit * cost / spread
        return TensorDict(terms)


class PPOLoss(A2CLoss):
    def __init__(
        self,
        network: nn.Module,
        entropy_coeff: EntropyCoeff,
        critic_coeff: CriticCoeff,
        normalize_advantage: NormalizeAdvantage,
        clip_epsilon: Annotated[Positive, Field(description="PPO's clipping range.")],
        reward_unit: float = 1,
        barrier_coeff: BarrierCoeff = 0.0,
    ) -> None:
        super().__init__(
            network, entropy_coeff, critic_coeff, normalize_advantage, reward_unit, barrier_coeff
        )
        self.clip_epsilon = clip_epsilon

    def objective(self, log_prob: Tensor, sample_log_prob: Tensor, advantage: Tensor) -> Tensor:
        return clipped_surrogate(log_prob - sample_log_prob, advantage, self.clip_epsilon)
