"""`bonus=icm`: a forward model's error, in the features of an inverse model (Pathak et al. 2017)."""

from dataclasses import dataclass
from typing import Annotated

import torch
from pydantic import Field
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.config.networks import EncoderSettings
from dsr.config.types import Positive
from dsr.envs.spec import EnvSpec
from dsr.methods.baselines.equations import forward_error
from dsr.models.distributions import inverse_error
from dsr.models.encoders import ObservationEncoder
from dsr.models.layers import linear, mlp
from dsr.training.bonus import Bonus, BonusLoss, BuildLoss, RunningMean, Scale
from dsr.training.loss import Key, KeyedLoss, loss_settings, total_loss

FEATURES, HEAD_WIDTH = 64, 256


class Dynamics(nn.Module):
    """The features, the inverse model that trains them, and the forward model that predicts them."""

    def __init__(self, spec: EnvSpec, model: EncoderSettings) -> None:
        super().__init__()
        encoder, self.action = ObservationEncoder(spec, model), spec.action
        self.features = nn.Sequential(encoder, linear(encoder.width, FEATURES))
        self.inverse_model = nn.Sequential(
            mlp(2 * FEATURES, HEAD_WIDTH), linear(HEAD_WIDTH, sum(spec.action.sizes), gain=0.1)
        )
        self.forward_model = nn.Sequential(
            mlp(FEATURES + spec.action.width, HEAD_WIDTH), linear(HEAD_WIDTH, FEATURES)
        )

    def surprise(self, before: Tensor, action: Tensor, after: Tensor) -> Tensor:
        """`before` and `after` are features. No gradient reaches them, or they would shrink to a point."""
        predicted = self.forward_model(torch.cat([before.detach(), self.action.encoded(action)], -1))
        return forward_error(predicted.float(), after.detach().float())

    def action_error(self, before: Tensor, action: Tensor, after: Tensor) -> Tensor:
        logits = self.inverse_model(torch.cat([before, after], -1))
        return inverse_error(logits.float(), self.action.labels(action), self.action.sizes)


class CuriosityLoss(KeyedLoss):
    """The terms of ICM's Eq. 7 that train its models. They share no weights, so they need no beta."""

    @dataclass
    class _AcceptedKeys:
        action: Key = "action"
        next: Key = "next"

    default_keys = _AcceptedKeys

    def forward(self, batch: TensorDict) -> TensorDict:
        network, keys = self.network, self.tensor_keys
        step = network.features(batch), batch[keys.action], network.features(batch[keys.next])
        return TensorDict(
            loss_inverse=network.action_error(*step).mean(),
            loss_forward=network.surprise(*step).mean(),
        )


class ICM(Bonus):
    """Pays `scale` times the forward model's error (ICM, Eq. 6), in units of its running mean."""

    def __init__(
        self,
        scale: Scale,
        lr: Annotated[Positive, Field(description="Adam's learning rate for the bonus's own networks.")],
        spec: EnvSpec,
        model: EncoderSettings,
        loss: BonusLoss = None,
    ) -> None:
        super().__init__(scale)
        self.dynamics, self.normalize = Dynamics(spec, model), RunningMean()
        self.lr, self.chosen_loss = lr, loss

    def forward(self, batch: TensorDict) -> Tensor:
        before, after = self.dynamics.features(batch), self.dynamics.features(batch["next"])
        return self.scale * self.normalize(self.dynamics.surprise(before, batch["action"], after))

    def prepare_to_learn(self, build_loss: BuildLoss) -> None:
        settings = loss_settings(self.chosen_loss, CuriosityLoss)
        self.loss_module = build_loss(["action", "next"], settings, network=self.dynamics)

    def loss(self, batch: TensorDict) -> Tensor | None:
        return None if self.loss_module is None else total_loss(self.loss_module(batch))
