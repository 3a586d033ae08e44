"""Prizes that an episode collects once each, as pellets are. The Q-network is told which it has."""

from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor

from dsr.errors import DsrError
from dsr.training.bonus import Bonus


class PrizeSlots:
    """Reads the prizes of any bonus. A bonus has none unless it defines `slots`, their number.

    It may also define `collected(envs)`, `values()` and `collected_values(collected)`, as `Pellets` does.
    If its `forward` writes the slot that each step collects, or -1, under `pellet`, then the replay pays
    each prize at the value that it has when the step is sampled.
    """

    def __init__(self, bonus: Any) -> None:
        self.bonus, self.count = bonus, getattr(bonus, "slots", 0)

    def values(self) -> Tensor:
        """What each prize is worth now, on the CPU."""
        return self.bonus.values() if hasattr(self.bonus, "values") else torch.ones(self.count)

    def collected_values(self, collected: Tensor) -> Tensor:
        if hasattr(self.bonus, "collected_values"):
            return self.bonus.collected_values(collected)
        return collected * self.values()

    def network_input(self, step: TensorDict) -> Tensor:
        """The values of the prizes that each env's episode has collected so far."""
        if not hasattr(self.bonus, "collected"):
            return torch.zeros(len(step), self.count)
        return self.collected_values(self.bonus.collected(len(step)) & ~step["is_init"])


class SlotFollower:
    """Shows a bonus with `slots` the steps of a trained policy, whose network reads what it has collected."""

    def __init__(self, bonus: Bonus) -> None:
        self.bonus, self.slots = bonus, PrizeSlots(bonus)
        self.previous: TensorDict | None = None

    def __call__(self, step: TensorDict) -> torch.Tensor:
        if missing := [key for key in self.bonus.in_keys if isinstance(key, str) and key not in step]:
            raise DsrError(f"This run's bonus reads {', '.join(missing)}, which a policy is not shown.")
        is_init = step["is_init"]
        if self.previous is not None and not is_init.all():
            reward = step.get("last_reward", torch.zeros(len(step))).unsqueeze(-1)
            ending = {"done": is_init, "terminated": is_init, "truncated": torch.zeros_like(is_init)}
            reached = step.exclude("is_init").update(ending | {"reward": reward})
            self.bonus(self.previous.copy().set("next", reached).unsqueeze(1))
        self.previous = step  # The actor has yet to add its action.
        return self.slots.network_input(step)
