"""What every distance is."""

from copy import deepcopy

import torch
from torch import Tensor, nn

from dsr.envs.spec import EnvSpec
from dsr.models.encoders import Observation
from dsr.models.pixels import calibrate


class Distance(nn.Module):
    """A distance between single observations. By default it is Euclidean in `embed`."""

    default_loss: str
    """The class that trains it."""
    spacing = 0.01
    """The least distance between representatives. Rounding must not make one its own candidate."""
    steady_steps = 1
    """For how many steps in a row a candidate's distance must hold, to within `spacing`."""

    def __init__(self, spec: EnvSpec) -> None:
        super().__init__()
        self.shapes = spec.single_frame().shapes
        self.stacked = spec.frame_stack > 1
        self.loads = 0
        """How often it has been given new weights or scenes, which outdates any cache of its embeddings."""
        self.register_load_state_dict_post_hook(_count_load)

    def single(self, observation: Observation) -> dict[str, Tensor]:
        """What a distance reads of an observation: of a frame stack, only the newest frame."""
        parts = {key: observation[key] for key in self.shapes}
        if self.stacked:
            parts["pixels"] = parts["pixels"][..., -1:, :, :]
        return parts

    def calibrate(self, frames: Tensor) -> None:
        """Fit its input statistics to some early frames."""
        calibrate(self, frames)

    def observe(self, before: Observation, after: Observation) -> None:
        """Learn whatever needs no gradient from the steps just taken."""

    def copy_to_train(self) -> "Distance":
        """A copy with weights of its own. It shares whatever `observe` learns."""
        return deepcopy(self).requires_grad_(True)

    def embed(self, observation: Observation) -> Tensor:
        """All that the distance needs to know of each state."""
        raise NotImplementedError

    def locate(self, embeddings: Tensor, references: Tensor) -> Tensor:
        """The points that `pairwise` compares. A distance may measure from some reference embeddings."""
        return embeddings

    def pairwise(self, a: Tensor, b: Tensor) -> Tensor:
        """From every point of `a` to every point of `b`."""
        return torch.cdist(a, b)

    def paired(self, a: Tensor, b: Tensor) -> Tensor:
        """The same, row by row."""
        return torch.linalg.vector_norm(a - b, dim=-1)


def _count_load(distance: Distance, _: object) -> None:
    distance.loads += 1
