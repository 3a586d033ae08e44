"""What `ee_pretrain` and `pellet_q` share."""

from typing import Any

from dsr.data.storage import Layout
from dsr.methods.pellets.distance_learner import DistanceLearner
from dsr.methods.pellets.replay import PelletReplay
from dsr.methods.pellets.slots import PrizeSlots
from dsr.methods.pellets.storage import pellet_layout
from dsr.training.off_policy import OffPolicyStage


class PelletStage(OffPolicyStage):
    replay: PelletReplay

    def replay_options(self) -> dict[str, Any]:
        """The keyword arguments of `PelletReplay`."""
        raise NotImplementedError

    def replay_layout(self) -> Layout:
        return pellet_layout(self.stored_spec(), PrizeSlots(self.bonus).count)

    def make_replay(self, envs: int, capacity: int, seed: int) -> PelletReplay:
        return PelletReplay(self.stored_spec(), envs, capacity, seed, **self.replay_options())

    def learn_distance(self, learner: DistanceLearner, optimizer: str) -> None:
        for pairs in learner.batches(self.replay, self.crossed(learner.settings.every)):
            self.descent.update(learner.loss, pairs, optimizer)
