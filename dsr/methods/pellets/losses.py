"""The two mixed Monte Carlo losses of Dann et al., Algorithm 1."""

from dataclasses import dataclass
from typing import Annotated

import torch
from pydantic import Field
from tensordict import TensorDict
from torch import nn

from dsr.config.types import Positive, Share
from dsr.methods.pellets.equations import auxiliary_return, auxiliary_reward, clipped_return, mixed_target
from dsr.methods.pellets.q_network import QNet
from dsr.methods.pellets.settings import MetricSettings
from dsr.models.distributions import pick
from dsr.training.loss import Key, KeyedLoss


class EffortLoss(KeyedLoss):
    """The paper's EELearn, on pairs s(t) and s(t + k) with the k actions between them."""

    @dataclass
    class _AcceptedKeys:
        pair: Key = "pair"
        next_pair: Key = "next_pair"
        length: Key = "length"
        actions: Key = "actions"
        action_probs: Key = "action_probs"

    default_keys = _AcceptedKeys

    def __init__(self, network: nn.Module, lagged: nn.Module, metric: MetricSettings) -> None:
        super().__init__(network)
        self.lagged, self.settings = lagged, metric

    def forward(self, batch: TensorDict) -> TensorDict:
        keys, settings = self.tensor_keys, self.settings
        effort = self.network(batch[keys.pair])
        with torch.no_grad():
            length = batch[keys.length]
            rewards = auxiliary_reward(batch[keys.actions], batch[keys.action_probs], settings.reward_scale)
            target = clipped_return(auxiliary_return(rewards, length, settings.gamma), effort, settings.clip)
            if (share := settings.monte_carlo_share) < 1:
                # At k = 1 the next state is the destination, and no effort is left.
                rest = self.lagged(batch[keys.next_pair]) * (length > 1).unsqueeze(-1)
                target = mixed_target(rewards[:, 0] + settings.gamma * rest, target, share)
        return TensorDict(loss_effort=nn.functional.mse_loss(effort, target))


class MixedQLoss(KeyedLoss):
    """The paper's QLearn.

    The replay gives each return, and the discount on the value of the state after it.
    """

    @dataclass
    class _AcceptedKeys:
        action: Key = "action"
        reward: Key = "reward"
        discount: Key = "discount"
        next: Key = "next"
        monte_carlo_return: Key = "monte_carlo_return"
        cut_discount: Key = "cut_discount"
        cut: Key = "cut"

    default_keys = _AcceptedKeys

    def __init__(
        self,
        network: QNet,
        lagged: QNet,
        monte_carlo_share: Annotated[
            Share, Field(description="Share of the Monte Carlo return in the Q-target (eta).")
        ],
        double: Annotated[bool, Field(description="Double Q-learning.")],
        huber: Annotated[Positive, Field(description="The error from which the loss grows linearly.")] = 1.0,
    ) -> None:
        super().__init__(network)
        self.lagged, self.monte_carlo_share, self.double = lagged, monte_carlo_share, double
        self.huber = huber

    def forward(self, batch: TensorDict) -> TensorDict:
        keys = self.tensor_keys
        with torch.no_grad():
            next_q = self.lagged(batch[keys.next])
            best = (self.network(batch[keys.next]) if self.double else next_q).argmax(-1)
            temporal_difference = batch[keys.reward] + batch[keys.discount] * pick(next_q, best)
            # A return that a time-out or the replay's newest step cuts short bootstraps too.
            monte_carlo, cut_discount = batch[keys.monte_carlo_return].clone(), batch[keys.cut_discount]
            # On a GPU, computing every row is faster than selecting some.
            if cut_discount.is_cuda:
                monte_carlo += cut_discount * self.lagged(batch[keys.cut]).amax(-1)
            elif (is_cut := cut_discount > 0).any():
                monte_carlo[is_cut] += cut_discount[is_cut] * self.lagged(batch[keys.cut][is_cut]).amax(-1)
            target = mixed_target(temporal_difference, monte_carlo, self.monte_carlo_share)
        q = pick(self.network(batch), batch[keys.action])
        batch.set("td_error", (target - q.detach()).abs())  # Where TorchRL's losses leave their priorities.
        error = nn.functional.huber_loss(q, target, delta=self.huber)
        return TensorDict(loss_q=error, q=q.detach().mean())
