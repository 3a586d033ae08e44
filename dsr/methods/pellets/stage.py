"""What `ee_pretrain` and `pellet_q` share."""

from typing import Any

from dsr.data.storage import Layout
from dsr.methods.pellets.bonus import Pellets
from dsr.methods.pellets.distance_learner import DistanceLearner
from dsr.methods.pellets.replay import PelletReplay
from dsr.methods.pellets.storage import pellet_layout
from dsr.training.off_policy import OffPolicyStage


class PelletStage(OffPolicyStage):
    replay: PelletReplay

    @property
    def pellets(self) -> Pellets | None:
        """The bonus, unless another has taken the pellets' place."""
        return self.bonus if isinstance(self.bonus, Pellets) else None

    @property
    def pellet_count(self) -> int:
        return self.pellets.partitions.limit if self.pellets else 0

    def replay_options(self) -> dict[str, Any]:
        """The keyword arguments of `PelletReplay`."""
        raise NotImplementedError

    def replay_layout(self) -> Layout:
        return pellet_layout(self.stored_spec(), self.pellet_count)

    def make_replay(self, envs: int, capacity: int, seed: int) -> PelletReplay:
        return PelletReplay(self.stored_spec(), envs, capacity, seed, **self.replay_options())

    def learn_distance(self, learner: DistanceLearner, optimizer: str) -> None:
        settings = learner.settings
        for size in self.updates_due(settings.batch, settings.every):
            pairs = self.replay.sample_pairs(size, settings.horizon)
            self.descent.update(learner.loss, pairs, optimizer)
