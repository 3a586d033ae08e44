"""Scenes: backgrounds, such as a game's rooms, that many frames share apart from their sprites."""

import numpy as np
import torch
from torch import Tensor, nn

from dsr import ranks
from dsr.compiled import compiled
from dsr.methods.pellets.player.differences import as_array, count_differences

MOST_SCENES, MOST_VOTES, UNKNOWN = 48, 10_000, -1
"""Further scenes all count as unknown. Votes are capped, so that a background can still change."""
LEAST_SHARE, MARGIN = 0.075, 3
"""Sprites may cover this share of a frame, or this many times what they usually do, if that is more."""


@compiled
def _scene_of(frame: np.ndarray, backgrounds: np.ndarray, tolerance: int) -> int:
    scene, least = UNKNOWN, tolerance + 1
    for i in range(len(backgrounds)):
        count = count_differences(frame, backgrounds[i])
        if count < least:
            scene, least = i, count
    return scene


@compiled
def _vote(frame: np.ndarray, background: np.ndarray, votes: np.ndarray) -> None:
    """One turn of Boyer and Moore's majority vote, for each pixel."""
    frame, background, votes = frame.ravel(), background.ravel(), votes.ravel()
    for i in range(len(frame)):
        background[i] = background[i] if votes[i] else frame[i]
        votes[i] = min(votes[i] + 1, MOST_VOTES) if background[i] == frame[i] else votes[i] - 1


@compiled
def _observe(
    before: np.ndarray,
    frames: np.ndarray,
    backgrounds: np.ndarray,
    votes: np.ndarray,
    count: int,
    tolerance: int,
) -> int:
    for i, frame in enumerate(frames):
        scene = _scene_of(frame, backgrounds[:count], tolerance)
        # A frame on the way from one room to the next shows both, and is unlike the frame before it.
        if scene == UNKNOWN and count < len(backgrounds) and count_differences(frame, before[i]) <= tolerance:
            scene, count = count, count + 1
        if scene != UNKNOWN:
            _vote(frame, backgrounds[scene], votes[scene])
    return count


class Scenes(nn.Module):
    backgrounds: Tensor
    votes: Tensor
    count: Tensor
    tolerance: Tensor
    """The most values in which a frame may differ from its scene's background."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.register_buffer("backgrounds", torch.zeros(MOST_SCENES, *shape, dtype=torch.uint8))
        self.register_buffer("votes", torch.zeros(MOST_SCENES, *shape, dtype=torch.int32))
        self.register_buffer("count", torch.tensor(0))
        self.register_buffer("tolerance", torch.tensor(0))

    def calibrate(self, frames: Tensor) -> None:
        """The first scene is the median of some early frames."""
        frames = torch.cat(ranks.gather(frames))
        background = frames.median(0).values
        usual = (frames != background).flatten(1).sum(1).median().item()
        self.tolerance.fill_(int(max(MARGIN * usual, LEAST_SHARE * background.numel())))
        self.backgrounds[0] = background
        self.votes[0] = min(len(frames), MOST_VOTES)
        self.count.fill_(1)

    def observe(self, before: Tensor, frames: Tensor) -> None:
        """Let each frame vote on its scene's background, or start a new scene."""
        if not (known := int(self.count)):
            return
        steps = ranks.concatenated(torch.stack([before, frames], 1))
        earlier, later = (as_array(side.contiguous()) for side in steps.unbind(1))
        # A step starts at most one new scene, so only these need copying from a GPU.
        used = slice(known + 1)
        backgrounds, votes = self.backgrounds[used].cpu(), self.votes[used].cpu()
        count = _observe(earlier, later, backgrounds.numpy(), votes.numpy(), known, int(self.tolerance))
        self.backgrounds[used], self.votes[used] = backgrounds, votes
        self.count.fill_(count)

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """Each frame's scene, and its background on the CPU.

        A frame of no known scene is its own background.
        """
        known, tolerance = as_array(self.backgrounds[: int(self.count)]), int(self.tolerance)
        backgrounds = as_array(frames).copy()
        scenes = np.array([_scene_of(frame, known, tolerance) for frame in backgrounds])
        backgrounds[scenes != UNKNOWN] = known[scenes[scenes != UNKNOWN]]
        return torch.from_numpy(scenes).to(frames.device), torch.from_numpy(backgrounds)
