"""The player's distance: how far the sprite that actions move has gone, and whether to another scene."""

from typing import Self

import torch
from torch import Tensor, nn

from dsr.envs.actions import Choice
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError
from dsr.methods.pellets.distance import PartitionDistance
from dsr.methods.pellets.player.differences import Patches, differing_patches
from dsr.methods.pellets.player.loss import PlayerLoss
from dsr.methods.pellets.player.scenes import Scenes
from dsr.models.encoders import Observation

WIDTH = 32
"""The width of the two networks' hidden layers."""
MOVE_SIDE, MOST_MOVED = 5, 96
"""The side of the mover's patches, and the most that it reads of a frame. Chosen on Venture."""
SPRITE_SIDE, MOST_IN_SPRITES = 7, 384
"""The same for the finder."""
DIAGONAL, SCENES_APART = 2**0.5, 1.5
"""A scene's side is 1, so any two of its places are nearer than another scene."""
NOWHERE = -1.0
"""The y and x of a player that cannot be seen, as when it flickers or a monster covers it."""
LEAST_LOG_ODDS = -2.0
"""Below these log odds the player counts as hidden.

They are under 0 because the loss hides the player in half of its examples, and games seldom do.
"""
NEVER = -30.0


def _reader(channels: int, side: int, outputs: int) -> nn.Sequential:
    first = nn.Linear(2 * channels * side * side, WIDTH)
    return nn.Sequential(first, nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, outputs))


def _read(reader: nn.Module, patches: Patches) -> tuple[Tensor, Tensor]:
    """The first output, a logit among each frame's pixels, and the other outputs."""
    outputs = reader(patches.values).float()
    return outputs[..., 0].masked_fill(~patches.is_real, NEVER), outputs[..., 1:]


def is_seen(points: Tensor) -> Tensor:
    """Whether the player was found in each embedded frame."""
    return points[..., 1] != NOWHERE


class PlayerDistance(PartitionDistance):
    """The distance between the player's positions in two frames.

    The mover predicts the action from the pixels that a step changed. The finder learns from it which sprite
    is the player. Both see only small patches, so what they learn holds anywhere, and in new scenes.
    """

    default_loss = PlayerLoss
    spacing = 0.15
    steady_steps = 3
    """The finder can take something that blinks for the player, but seldom three times in a row."""

    def __init__(self, spec: EnvSpec) -> None:
        super().__init__(spec)
        if "pixels" not in self.shapes or not isinstance(spec.action, Choice):
            raise DsrError("The player's distance needs images and Discrete actions. Give loss=effort.")
        shape = self.shapes["pixels"]
        self.scenes = Scenes(shape)
        self.mover = _reader(shape[0], MOVE_SIDE, 1 + spec.action.count)
        self.finder = _reader(shape[0], SPRITE_SIDE, 1)

    def calibrate(self, frames: Tensor) -> None:
        self.scenes.calibrate(frames)

    def observe(self, before: Observation, after: Observation) -> None:
        shape, known = self.shapes["pixels"], int(self.scenes.count)
        self.scenes.observe(*(self.single(side)["pixels"].reshape(-1, *shape) for side in (before, after)))
        self.loads += int(self.scenes.count) - known

    def copy_to_train(self) -> Self:
        copy = super().copy_to_train()
        copy.scenes = self.scenes
        return copy

    def moves(self, frames: Tensor, following: Tensor) -> tuple[Patches, Tensor, Tensor]:
        """The pixels that a step changed, each one's log weight, and each one's log odds for the actions."""
        changed = differing_patches(frames, following, MOVE_SIDE, MOST_MOVED)
        trust, logits = _read(self.mover, changed)
        return changed, trust.log_softmax(-1), (logits * changed.is_real.unsqueeze(-1)).log_softmax(-1)

    def sprites(self, frames: Tensor) -> tuple[Tensor, Patches, Tensor]:
        """Each frame's scene, the pixels of its sprites, and the log odds of each being the player's."""
        scene, backgrounds = self.scenes(frames)
        sprites = differing_patches(frames, backgrounds, SPRITE_SIDE, MOST_IN_SPRITES)
        return scene, sprites, _read(self.finder, sprites)[0]

    def embed(self, observation: Observation) -> Tensor:
        """The scene, and the player's y and x as shares of the frame: [frames, 3]."""
        frames = self.single(observation)["pixels"]
        scene, sprites, logits = self.sprites(frames)
        pixel = sprites.places.take_along_dim(logits.argmax(-1).view(-1, 1, 1), 1).squeeze(1)
        is_hidden = logits.logsumexp(-1, keepdim=True) < LEAST_LOG_ODDS
        place = (pixel / max(frames.shape[2:])).masked_fill(is_hidden, NOWHERE)
        return torch.cat([scene.unsqueeze(1), place], 1)

    def pairwise(self, a: Tensor, b: Tensor) -> Tensor:
        return self.paired(a.unsqueeze(1), b)

    def paired(self, a: Tensor, b: Tensor) -> Tensor:
        within = super().paired(a[..., 1:], b[..., 1:]).clamp(max=DIAGONAL)
        return within.masked_fill(a[..., 0] != b[..., 0], SCENES_APART)
