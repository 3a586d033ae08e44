"""What partitions need of a distance."""

from copy import deepcopy
from typing import Self

from torch import Tensor
from torchrl.objectives import LossModule

from dsr.envs.spec import EnvSpec
from dsr.models.distance import Distance
from dsr.models.encoders import Observation


class PartitionDistance(Distance):
    default_loss: type[LossModule]
    """The loss that trains it, unless the config names another."""
    spacing = 0.01
    """The least distance between representatives. It keeps rounding errors from counting as distance."""
    steady_steps = 1
    """For how many steps in a row a candidate's distance must stay the same, to within `spacing`."""

    def __init__(self, spec: EnvSpec) -> None:
        super().__init__(spec)
        self.loads = 0
        """Counts the changes to its weights or scenes, each of which makes cached embeddings stale."""
        self.register_load_state_dict_post_hook(_count_load)

    def observe(self, before: Observation, after: Observation) -> None:
        """Learn whatever needs no gradient from the steps just taken."""

    def copy_to_train(self) -> Self:
        """A copy with weights of its own. It shares whatever `observe` learns."""
        return deepcopy(self).requires_grad_(True)

    def locate(self, embeddings: Tensor, references: Tensor) -> Tensor:
        """The points that `pairwise` compares. A distance may measure from some reference embeddings."""
        return embeddings


def _count_load(distance: PartitionDistance, _: object) -> None:
    distance.loads += 1
