"""Bringing rewards of any size into the range that networks learn well."""

import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr import ranks
from dsr.envs.actions import ActionSpec

LEAST_ENDINGS = 1e-3
"""With no discount and no termination, a return counts as 1,000 steps long."""
LEAST_VARIANCE = 1e-10
"""Rewards with less variance than this count as constant."""
FAINT_REWARD = 0.05
"""Scaled rewards that vary by less than this are no larger than a bonus."""
RECENT_BATCHES = 50
"""The size of rewards is a moving average over about this many batches that had one."""


class RewardUnit(nn.Module):
    """The unit of rewards: the largest reward so far, or 1 if that is larger.

    In this unit a prize is about 1, as bonuses and the Huber loss expect. Unlike clipping, it keeps the
    ratios between rewards.
    """

    largest: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("largest", torch.tensor(1.0))

    def update(self, reward: Tensor) -> tuple[float, float]:
        """The unit before and after this batch."""
        before, seen = self.largest.item(), ranks.maximum(reward.abs().max()).item()
        if not seen > before:
            return before, before
        self.largest.fill_(seen)
        return before, seen


class RewardSize(nn.Module):
    """The size of a typical recent reward.

    It is the mean of the absolute rewards, each weighted by itself. So steps without a reward do not count,
    and a rare prize counts for more than many small costs.
    """

    moments: Tensor
    largest_prize: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("moments", torch.zeros(2))
        self.register_buffer("largest_prize", torch.zeros(()))

    def update(self, reward: Tensor, exploring: float = 0.0) -> float:
        """Returns the size, which is 1 until there has been a reward. All ranks call this together.

        To magnify small costs would stop the search for a prize. So as far as the agent is still `exploring`,
        from 0 to 1, the size is raised to that of the largest prize, or to 1 if there has been none.
        """
        self.largest_prize.copy_(ranks.maximum(reward.max()).maximum(self.largest_prize))
        moments = ranks.mean(torch.stack([reward.abs().mean(), reward.square().mean()]))
        if moments[0] > 0:
            self.moments += (moments - self.moments) / RECENT_BATCHES
        first, second = self.moments.tolist()
        size, prize = second / first if second else 1.0, min(float(self.largest_prize) or 1.0, 1.0)
        return size * max(1.0, prize / size) ** exploring


class ReturnSize(nn.Module):
    """Estimates the mean size of a discounted return.

    That is the mean absolute reward, divided by the chance that a return ends at a step, by discount or
    termination.
    """

    totals: Tensor

    def __init__(self, gamma: float) -> None:
        super().__init__()
        self.gamma = gamma
        self.register_buffer("totals", torch.zeros(2))

    def update(self, reward: Tensor, terminated: Tensor) -> float:
        endings = (terminated.float().mean() + 1 - self.gamma).clamp(min=LEAST_ENDINGS)
        self.totals += ranks.mean(torch.stack([reward.abs().mean(), endings]))
        rewards, all_endings = self.totals.tolist()
        return rewards / all_endings


class ActionCosts(nn.Module):
    """The part of the reward that is only a price on actions, such as the fuel that a force burns.

    An agent that has yet to find the goal learns from such a price to keep still. The price is a
    least-squares fit of all rewards so far to the squares of the encoded action. For a choice, that is
    its one-hot.
    """

    def __init__(self, action: ActionSpec) -> None:
        super().__init__()
        self.action = action
        self.moments = torch.zeros(action.width + 2, action.width + 2, dtype=torch.float64)
        """A weighted sum over steps of the outer product of [1, squared action, reward] with itself."""

    # The moments are no buffer, since they must stay on the CPU: some devices have no float64.
    def get_extra_state(self) -> Tensor:
        return self.moments

    def set_extra_state(self, state: Tensor) -> None:
        self.moments = state.cpu().clone()

    def refund(self, batch: TensorDict) -> Tensor:
        """What makes every action as cheap as the cheapest: [envs, time, 1]. All ranks call this together.

        It is weighted by the share of the reward's variance that the price explains. So a reward that tells
        the agent where to go is left nearly as it is.
        """
        moments = self._moments_of(batch)
        # Weigh each batch by the inverse of its rewards' variance, or one rare prize would swamp the fit.
        variance = _covariance(moments)[-1, -1]
        self.moments += ranks.mean(moments / variance if variance > LEAST_VARIANCE else 0 * moments)
        prices, explained = _fit(self.moments)
        fitted = (self._effort(batch) @ prices).unsqueeze(-1)
        refund = explained * (fitted.max() - fitted) * ~batch["next", "terminated"].cpu()
        return refund.float().to(batch["next", "reward"].device)

    def guidance(self, batch: TensorDict, scale: float = 1.0) -> float:
        """How densely this batch's rewards tell the agent where to go, from 0 to 1.

        It fits a price to this batch alone, and divides the square of the mean absolute error by the rewards'
        variance. That is about 0.7 for a shaped reward, and near 0 for a rare prize, a constant or a price.
        Rewards that are faint even at this `scale` guide less.
        """
        moments = self._moments_of(batch)
        if (variance := _covariance(moments)[-1, -1]) <= LEAST_VARIANCE:
            return 0.0
        errors = batch["next", "reward"].cpu().squeeze(-1) - self._effort(batch) @ _fit(moments)[0]
        errors = errors[~batch["next", "terminated"].cpu().squeeze(-1)]
        density = min(1.0, float((errors - errors.mean()).abs().mean().square() / variance))
        return density * min(1.0, scale * float(variance.sqrt()) / FAINT_REWARD)

    def _effort(self, batch: TensorDict) -> Tensor:
        return self.action.encoded(batch["action"].cpu()).square().double()

    def _moments_of(self, batch: TensorDict) -> Tensor:
        """Steps that terminate are left out, since their rewards are prizes."""
        reward, goes_on = batch["next", "reward"].cpu(), ~batch["next", "terminated"].cpu()
        rows = (torch.cat([torch.ones_like(reward), self._effort(batch), reward], -1) * goes_on).flatten(0, 1)
        return rows.T @ rows


def _covariance(moments: Tensor) -> Tensor:
    """The covariance of [squared action, reward]."""
    products = moments / moments[0, 0] if moments[0, 0] else moments
    means = products[0, 1:]
    return products[1:, 1:] - torch.outer(means, means)


def _fit(moments: Tensor) -> tuple[Tensor, Tensor]:
    """The least-squares prices, and the share of the reward's variance that they explain."""
    covariance = _covariance(moments)
    with_reward, variance = covariance[:-1, -1], covariance[-1, -1]
    prices = torch.linalg.pinv(covariance[:-1, :-1], atol=1e-9, hermitian=True) @ with_reward
    return prices, (prices @ with_reward / variance.clamp(min=LEAST_VARIANCE)).clamp(0, 1)
