"""The rewards that Q-learning stores. The paper only clips them; the unit and the fade are ours."""

import math
from collections.abc import Sequence

import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.methods.pellets.settings import PelletConfig
from dsr.methods.pellets.stage import PelletStage
from dsr.training.fading import BonusFade
from dsr.training.feedback import feedback_of_batch
from dsr.training.rewards import RewardUnit

FADE_LEVELS = 20
"""A bonus fades in this many steps, since each takes a pass over the replay."""


class StoredRewards(nn.Module):
    """When the unit grows or the bonus fades, the rewards that the replay already holds change too."""

    bonus_weight: Tensor
    """The weight that a fading bonus has in the replay's rewards."""

    def __init__(self, config: PelletConfig, fade: Sequence[float] | None) -> None:
        super().__init__()
        self.config = config
        # Pellets and the Huber loss are sized for single rewards of about 1, whatever their return.
        self.unit = RewardUnit(gamma=0) if config.reward_unit and not config.q.clip_reward else None
        self.fade = BonusFade(fade, config.steps) if fade else None
        self.register_buffer("bonus_weight", torch.tensor(1.0) if fade else None)

    @property
    def may_change(self) -> bool:
        return self.unit is not None or self.fade is not None

    def is_fading(self) -> bool:
        """Is a bonus on its way out? The average that is handed on must not keep weights from then."""
        return self.fade is not None and 0 < float(self.bonus_weight) < 1

    def forward(self, batch: TensorDict, stage: PelletStage) -> TensorDict:
        """Write `training_reward`. Pellets are left out, since they are valued when they are sampled."""
        reward, bonus = batch["next", "reward"], batch["next", "bonus"]
        reward = batch["next", "task_reward"] = reward.clamp(-1, 1) if self.config.q.clip_reward else reward
        if self.unit:
            before = self._task_scale()
            self.unit.update(reward, batch["next", "terminated"])
            if change := self._task_scale() - before:
                stage.replay.rescale(change)
        if self.fade:
            bonus = self._faded_weight(batch, self.fade, stage) * bonus
        reward = self._task_scale() * reward
        return batch.set(("next", "training_reward"), reward if "pellet" in batch else reward + bonus)

    def _task_scale(self) -> float:
        if not (self.unit and self.config.reward_unit):
            return self.config.reward_scale
        return self.config.reward_scale * self.config.reward_unit / self.unit.size(may_magnify=False)

    def _faded_weight(self, batch: TensorDict, fade: BonusFade, stage: PelletStage) -> float:
        fade.observe(feedback_of_batch(batch, stage.spec.action), stage.steps)
        scheduled = math.ceil(FADE_LEVELS * fade.scheduled(stage.steps)) / FADE_LEVELS
        if scheduled < (before := float(self.bonus_weight)) - 1e-6:
            stage.replay.scale_bonuses(scheduled / before, self._task_scale())
        self.bonus_weight.fill_(scheduled)
        weight = 0.0 if fade.is_dense else scheduled
        stage.meter.add("bonus_weight", weight)
        return weight
