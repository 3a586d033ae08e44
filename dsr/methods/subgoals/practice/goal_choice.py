"""The callback that chooses which subgoals the policy is asked for."""

from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from torch import Tensor

FREE, FREE_WITH_A_PRIZE = 0.3, 0.1
"""The odds of asking for nothing, which leaves the policy to the rest of its rewards."""
LEAST_ODDS, SHARPNESS = 0.02, 4
"""The subgoal that serves the task best has odds of 1, and the others their relative worth to this power."""
HARMFUL = 3
"""Where no subgoal earns anything, one is harmful if it costs this many times what the cheapest does."""
TRIALS = 10
"""The episodes after which an ending that has earned nothing is no longer asked for."""


def odds_by_worth(worth: Tensor) -> Tensor:
    """They are even, until the task's reward shows that some subgoals serve it or harm it."""
    best = worth.nan_to_num(-torch.inf).max()
    if best <= 0:
        return torch.where(worth < HARMFUL * best, LEAST_ODDS, 1.0)
    return ((worth.nan_to_num().clamp(min=0) / best) ** SHARPNESS).clamp(min=LEAST_ODDS)


class ChooseGoals(Callback):
    """After each batch, it sets the `odds` with which the actor draws each subgoal."""

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        self.choose(pl_module)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        self.choose(pl_module)

    def choose(self, stage: Any) -> None:
        bonus, practice = stage.bonus, stage.bonus.practice
        odds = odds_by_worth(worth := practice.worth(bonus.ignored))
        odds[len(bonus.model) :] = 0
        odds[bonus.ignored] = 0
        if stage.has_task:
            # An ending that has been learnt as a skill is tried until the task's reward can judge it.
            is_on_trial = (practice.earnings[1] < TRIALS) & bool(practice.first_policy)
            odds[[id for id in practice.unwanted_endings() if not is_on_trial[id]]] = 0
        # With one subgoal there is no choice to learn, and N6S25 is learnt sooner without requests.
        is_needless = stage.has_task and odds.count_nonzero() < 2 and not practice.first_policy
        practice.odds[0] = FREE_WITH_A_PRIZE if (worth > 0).any() else FREE
        practice.odds[1:] = 0 if is_needless or not practice.reward else odds
