"""The part of `bonus=subgoals` that keeps the control features learning while the agent does."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr import ranks
from dsr.config.shipped import shipped_files
from dsr.methods.subgoals.model import PAIR_KEYS, SubgoalModel
from dsr.methods.subgoals.novelty.losses import InverseLoss
from dsr.methods.subgoals.novelty.ruler import Ruler
from dsr.models.precision import full_precision
from dsr.training.bonus import Bonus, BuildLoss
from dsr.training.loss import loss_settings, total_loss

UPDATE_STEPS = 256
"""An update of the features reads this many of the agent's steps, and as many of random play."""
UPDATES_FOR_A_VERSION = 16
"""The trained features come into use at most this often, since their lengths must then be measured again."""


def feature_readings(batch: TensorDict, ruler: Ruler) -> dict[str, np.ndarray]:
    """The `Readings` that come from the features, of a batch that lies on the ruler's device."""
    features, is_init = ruler.features, batch["is_init"].squeeze(-1)
    after = ruler.project(features.embed(features.single(batch["next"])).float())
    before = torch.zeros_like(after)
    if is_init.any():
        starts = {key: value[is_init] for key, value in features.single(batch).items()}
        before[is_init] = ruler.project(features.embed(starts).float())
    return {
        "is_init": is_init.cpu().numpy().copy(),
        "before": before.cpu().numpy(),
        "after": after.cpu().numpy(),
        "radius": np.full(batch.batch_size, ruler.radius),
    }


class FeatureBonus(Bonus):
    """A bonus with two `versions` of the features, and a `learner` that becomes the next.

    An episode keeps the version that it began with. Otherwise the drift of the features would make old states
    look new.
    """

    newest: Tensor
    updates: Tensor

    def __init__(
        self, scale: float, model: SubgoalModel, keep_learning: bool, loss: dict[str, Any] | None
    ) -> None:
        super().__init__(scale)
        self.model, self.chosen_loss = model, loss
        self.versions: Any = nn.ModuleList([self.model.ruler, deepcopy(self.model.ruler)])
        self.learner = deepcopy(self.model.ruler.features).requires_grad_(True) if keep_learning else None
        self.register_buffer("newest", torch.tensor(0))
        self.register_buffer("updates", torch.tensor(0))

    def prepare_to_learn(self, build_loss: BuildLoss) -> None:
        if self.learner is not None:
            settings = loss_settings(self.chosen_loss or shipped_files("loss")["inverse"], InverseLoss)
            offered = {"network": self.learner, "on_policy": True}
            self.loss_module = build_loss(PAIR_KEYS, settings, **offered)

    @property
    def ruler(self) -> Ruler:
        return self.versions[int(self.newest)]

    def feature_readings(self, batch: TensorDict) -> dict[str, np.ndarray]:
        """Read each step with the version of the features that its episode began with."""
        newest = int(self.newest)
        version = self.per_env.setdefault("version", torch.full((len(batch),), newest))
        has_begun_anew = batch["is_init"].squeeze(-1).cpu().cumsum(1) > 0
        is_older = (version != newest)[:, None] & ~has_begun_anew
        version[has_begun_anew[:, -1]] = newest
        readings = feature_readings(batch, self.ruler)
        if len(rows := is_older[:, 0].nonzero().flatten()):
            older = feature_readings(batch[rows.to(batch["is_init"].device)], self.versions[1 - newest])
            for name, column in readings.items():
                column[is_older.numpy()] = older[name][is_older[rows].numpy()]
        return readings

    def loss(self, batch: TensorDict) -> Tensor | None:
        """Inverse dynamics on the agent's own steps, and on as many of random play."""
        if self.loss_module is None:
            return None
        self._publish_when_due()
        return total_loss(self.loss_module(self._steps_to_learn_from(batch)))

    def _steps_to_learn_from(self, batch: TensorDict) -> TensorDict:
        """Pairs of states that are one step apart, under the keys that discovery's batches have."""
        rehearsed, device = self.model.random_steps, self.newest.device
        size = min(UPDATE_STEPS, batch.numel())
        own = torch.randperm(batch.numel())[:size].to(device)
        old = torch.randint(len(rehearsed.before), (size,)).to(device)

        def joined(recent: Tensor, random: Tensor) -> Tensor:
            return torch.cat([recent.to(device).flatten(0, 1)[own], random])

        sides = []
        for recent, random in ((batch, rehearsed.before), (batch["next"], rehearsed.after)):
            states = self.ruler.features.single(recent)
            sides.append({key: joined(states[key], rows) for key, rows in random.rows(old).items()})
        pair = {key: torch.stack([side[key] for side in sides], 1) for key in sides[0]}
        goes_on = torch.zeros(size, dtype=torch.bool, device=device)
        columns = {
            "pair": TensorDict(pair, [2 * size]),
            "length": torch.ones(2 * size, dtype=torch.int64, device=device),
            "action": joined(batch["action"], rehearsed.actions[old]),
            "terminated": joined(batch["next", "terminated"].squeeze(-1), goes_on),
        }
        return TensorDict(columns, [2 * size])

    def _publish_when_due(self) -> None:
        """Copy the trained features into the older version, once no episode of any rank uses that."""
        assert self.learner
        self.updates += 1
        is_in_use = bool((self.per_env["version"] != int(self.newest)).any())
        if self.updates < UPDATES_FOR_A_VERSION or ranks.on_any(is_in_use):
            return
        self.updates.zero_()
        self.newest.copy_(1 - self.newest)
        self.ruler.features.load_state_dict(self.learner.state_dict())
        with full_precision(self.newest.device):
            self.ruler.calibrate(self.model.random_steps)

    def calibrate(self, frames: Tensor) -> None:
        """The features keep the input statistics of their discovery."""
