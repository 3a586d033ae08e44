"""The base class of learnt distances between observations."""

import torch
from torch import Tensor, nn

from dsr.envs.spec import EnvSpec
from dsr.models.encoders import Observation
from dsr.models.pixels import calibrate


class Distance(nn.Module):
    """A distance between single observations. By default it is Euclidean in `embed`."""

    def __init__(self, spec: EnvSpec) -> None:
        super().__init__()
        self.shapes = spec.single_frame().shapes
        self.stacked = spec.frame_stack > 1

    def single(self, observation: Observation) -> dict[str, Tensor]:
        """What a distance reads of an observation: of a frame stack, only the newest frame."""
        parts = {key: observation[key] for key in self.shapes}
        if self.stacked:
            parts["pixels"] = parts["pixels"][..., -1:, :, :]
        return parts

    def calibrate(self, frames: Tensor) -> None:
        """Fit its input statistics to some early frames."""
        calibrate(self, frames)

    def embed(self, observation: Observation) -> Tensor:
        """Each state's embedding."""
        raise NotImplementedError

    def pairwise(self, a: Tensor, b: Tensor) -> Tensor:
        """The distance from every row of `a` to every row of `b`."""
        return torch.cdist(a, b)

    def paired(self, a: Tensor, b: Tensor) -> Tensor:
        """The distance from each row of `a` to the same row of `b`."""
        return torch.linalg.vector_norm(a - b, dim=-1)
