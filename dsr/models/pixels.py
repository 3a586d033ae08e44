"""The part of an encoder that reads frames."""

import math
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from dsr import ranks
from dsr.compiled import compiled
from dsr.config.networks import EncoderSettings
from dsr.envs.spec import EnvSpec
from dsr.models.layers import convolutions
from dsr.models.sprites import Sprites, convolve_sprites, find_sprites, suits

SMALLEST_NATURE_IMAGE = 36
"""A smaller image is too small for the convolutions of Mnih et al., and gets 3x3 ones."""
SATURATION = 2.0
"""With `model.saturate`, frames are clipped at this many standard deviations."""


@compiled
def _standard(pixel: int, mean: Any, scale: float, limit: float) -> Any:
    bound = np.float32(limit)
    return min(max((np.float32(pixel) - mean) * np.float32(scale), -bound), bound)


@compiled
def _one_pass(rows: np.ndarray, mean: np.ndarray, scale: float, limit: float, out: np.ndarray) -> None:
    for row in range(len(rows)):
        for i in range(len(mean)):
            out[row, i] = _standard(rows[row, i], mean[i], scale, limit)


@compiled
def _one_pass_bf16(rows: np.ndarray, mean: np.ndarray, scale: float, limit: float, out: np.ndarray) -> None:
    """Numba has no bfloat16, which is the upper half of a float32, rounded to even."""
    for row in range(len(rows)):
        for i in range(len(mean)):
            bits = np.float32(_standard(rows[row, i], mean[i], scale, limit)).view(np.uint32)
            out[row, i] = np.uint32(bits + 0x7FFF + (bits >> 16 & 1)) >> 16


@compiled
def _standard_sprites(
    rows: np.ndarray, mean: np.ndarray, scale: float, limit: float, backgrounds: np.ndarray, sprites: Sprites
) -> None:
    start = np.uint64(0)
    for row, end in enumerate(sprites.ends):
        background = backgrounds[sprites.owners[row]]
        for entry in range(start, end):
            i = sprites.places[entry]
            sprites.values[entry] = _standard(rows[row, i], mean[i], scale, limit) - background[i]
        start = end


def _flat(frames: Tensor) -> np.ndarray:
    """One row for each frame, with channels last. OpenCV interleaves them several times faster than torch."""
    if frames.permute(0, 2, 3, 1).is_contiguous():
        return frames.permute(0, 2, 3, 1).flatten(1).numpy()
    rows = np.empty((len(frames), *frames.shape[2:], frames.shape[1]), frames.numpy().dtype)
    for planes, row in zip(frames.numpy(), rows, strict=True):
        cv2.merge(list(planes), row)
    return rows.reshape(len(rows), -1)


def _is_plain(pixels: Tensor) -> bool:
    """Can the compiled kernels read these frames?"""
    return pixels.is_cpu and pixels.dtype == torch.uint8 and not torch.compiler.is_compiling()


def standardize(pixels: Tensor, mean: Tensor, scale: Tensor, limit: float) -> Tensor:
    """(pixels - mean) * scale, within the limit, with channels last in memory."""
    device = pixels.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else torch.float32
    if not _is_plain(pixels) or dtype == torch.half:
        # Rounded last: in bfloat16 the mean frame is off by as much as a dim sprite differs from it.
        frames = pixels.to(torch.float32, memory_format=torch.channels_last, copy=True)
        return frames.sub_(mean).mul_(scale).clamp_(-limit, limit).to(dtype)
    # A batch is far larger than the cache, and the four passes above take a fifth of an update.
    rows, centre = _flat(pixels), _flat(mean)
    frames = torch.empty(pixels.permute(0, 2, 3, 1).shape, dtype=dtype)
    if dtype == torch.bfloat16:
        _one_pass_bf16(rows, centre[0], scale.item(), limit, frames.flatten(1).view(torch.uint16).numpy())
    else:
        _one_pass(rows, centre[0], scale.item(), limit, frames.flatten(1).numpy())
    return frames.permute(0, 3, 1, 2)


def spatial_moments(maps: Tensor) -> Tensor:
    """Each map's sums under a half cosine across, down, and both: [batch, y, x, maps] -> [batch, 3, maps].

    What a network learns of a sprite in one place then holds in places where it has never seen it.
    """
    down, across = (
        torch.cos(torch.pi * (torch.arange(side, device=maps.device) + 0.5) / side)
        for side in maps.shape[1:3]
    )
    down, across = torch.meshgrid(down, across, indexing="ij")
    return torch.stack([across, down, across * down]).flatten(1).to(maps.dtype) @ maps.flatten(1, 2)


class PixelFeatures(nn.Module):
    """The convolutions of Mnih et al. (2015), on frames less the mean frame."""

    mean: Tensor
    scale: Tensor

    def __init__(self, spec: EnvSpec, model: EncoderSettings) -> None:
        super().__init__()
        channels, height, width = spec.shapes["pixels"]
        large = min(height, width) >= SMALLEST_NATURE_IMAGE
        geometry = [(8, 4, 0), (4, 2, 0), (3, 1, 0)] if large else [(3, 1, 1), (3, 2, 1), (3, 2, 1)]
        self.cnn = convolutions(channels, model.channels, geometry)
        self.saturate, self.moments, self.layer_norm = model.saturate, model.moments, model.layer_norm
        self.has_background = not spec.layout_varies
        self.register_buffer("mean", torch.zeros(1, height, width, channels).permute(0, 3, 1, 2))
        self.register_buffer("scale", torch.tensor(1 / 255))

    def calibrate(self, frames: Tensor) -> None:
        """Measure the mean frame and the deviation.

        Without them, a small sprite is lost beside the background.
        """
        frames = frames.to(self.mean)
        mean = ranks.mean(frames.mean(0))
        variance = ranks.mean((frames - mean).square().mean())
        self.mean.copy_(mean)
        if variance > 0:  # Frames that never changed say nothing of how large a change will be.
            self.scale.copy_(1 / (2 * variance.sqrt()).clamp(min=1))

    def forward(self, pixels: Tensor) -> Tensor:
        first, *rest = self.cnn
        maps = self._first_maps(first, pixels)
        for layer in rest:
            maps = layer(maps)
        maps = maps.permute(0, 2, 3, 1)
        features = (spatial_moments(maps) if self.moments and min(maps.shape[1:3]) > 1 else maps).flatten(1)
        return nn.functional.layer_norm(features, features.shape[1:]) if self.layer_norm else features

    def _first_maps(self, layer: Any, pixels: Tensor) -> Tensor:
        # `scale` is one over twice the deviation.
        scale, limit = (2 * self.scale, SATURATION) if self.saturate else (self.scale, math.inf)
        # In bfloat16 the plain convolution is as fast as the one that skips backgrounds.
        is_float32 = not torch.is_autocast_enabled("cpu")
        if self.has_background and is_float32 and _is_plain(pixels) and suits(layer, pixels):
            rows = _flat(pixels)
            if found := find_sprites(rows):
                backgrounds, sprites = found
                standard = torch.empty(len(backgrounds), *pixels.shape[2:], pixels.shape[1])
                mean, flat = _flat(self.mean)[0], standard.flatten(1).numpy()
                _one_pass(backgrounds, mean, scale.item(), limit, flat)
                _standard_sprites(rows, mean, scale.item(), limit, flat, sprites)
                return convolve_sprites(layer, standard.permute(0, 3, 1, 2), sprites)
        return layer(standardize(pixels, self.mean, scale, limit))


def calibrate(network: nn.Module, frames: Tensor) -> None:
    """Fit the input statistics of every part of a network that reads frames."""
    for module in network.modules():
        if isinstance(module, PixelFeatures):
            module.calibrate(frames)
