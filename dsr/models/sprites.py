"""The first convolution on frames that share backgrounds: each is convolved once, and the sprites added.

Kernels are two strides wide, so each pixel feeds two neighbouring outputs in each of two rows.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dsr.compiled import compiled

STRIDE, WORD = 4, 8
FEWEST_FRAMES, LARGEST_SHARE = 16, 0.2
"""With fewer frames, or with sprites in more of a frame's words, the plain convolution is as fast."""
GLANCE = 11
"""To choose a frame's background, one word in this many is compared."""


class Sprites(NamedTuple):
    """The pixels that differ from each frame's background, frame after frame."""

    owners: np.ndarray
    """Each frame's background."""
    ends: np.ndarray
    places: np.ndarray
    """Within a frame that is flattened with its channels last."""
    values: np.ndarray


@compiled
def _choose_backgrounds(rows: np.ndarray, backgrounds: np.ndarray, owners: np.ndarray) -> int:
    """Give each frame a background; a frame unlike all of them becomes one.

    Returns the number of backgrounds, or -1 if there would be too many.
    """
    count = 1
    for row in range(len(rows)):
        glance = rows[row].view(np.uint64)[::GLANCE]
        owners[row], least = count, LARGEST_SHARE * len(glance)
        for i in range(count):
            differing = float(np.count_nonzero(glance != backgrounds[i].view(np.uint64)[::GLANCE]))
            if differing < least:
                owners[row], least = i, differing
        if owners[row] == count:
            if count == len(backgrounds):
                return -1
            backgrounds[count] = rows[row]
            count += 1
    return count


@compiled
def _differing(rows: np.ndarray, backgrounds: np.ndarray, sprites: Sprites) -> int:
    """Compares eight pixels at a time. Returns how many differ."""
    count = 0
    for row, owner in enumerate(sprites.owners):
        frame, background = rows[row], backgrounds[owner]
        own, words = frame.view(np.uint64), background.view(np.uint64)
        for word in range(len(words)):
            if own[word] != words[word]:
                for place in range(WORD * word, WORD * word + WORD):
                    sprites.places[np.uint64(count)] = place
                    count += frame[np.uint64(place)] != background[np.uint64(place)]
        sprites.ends[row] = count
    return count


def find_sprites(rows: np.ndarray) -> tuple[np.ndarray, Sprites] | None:
    """Split flat frames into backgrounds and sprites, whose values are left unset.

    Returns `None` if the frames have too little in common.
    """
    backgrounds, owners = np.empty_like(rows[: len(rows) // 3]), np.empty(len(rows), np.int64)
    a, b, c = rows[0], rows[len(rows) // 2], rows[-1]
    backgrounds[0] = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))  # Their median.
    if (count := _choose_backgrounds(rows, backgrounds, owners)) < 0:
        return None
    ends, places = np.empty(len(rows), np.uint64), np.empty(rows.size, np.uint32)
    entries = _differing(rows, backgrounds, Sprites(owners, ends, places, np.empty(0, np.float32)))
    return backgrounds[:count], Sprites(owners, ends, places[:entries], np.empty(entries, np.float32))


@cache
def _routes(channels: int, height: int, width: int) -> np.ndarray:
    """For each place in a frame: its row of weights, and the first of its outputs in a map with a border."""
    y, x, channel = np.indices((height, width, channels)).reshape(3, -1)
    weights = (y % STRIDE * STRIDE + x % STRIDE) * channels + channel
    outputs = y // STRIDE * (width // STRIDE + 1) + x // STRIDE
    return np.stack([weights, outputs], 1).astype(np.uint32)


@compiled
def _spread(
    sprites: Sprites, routes: np.ndarray, weights: np.ndarray, shared: np.ndarray, maps: np.ndarray
) -> None:
    """Shapes: weights [rows, 2, 2 * units], shared and maps [backgrounds or frames, y, x * units]."""
    units, (height, width) = np.uint64(weights.shape[2] // 2), shared.shape[1:]
    line, start = np.uint64(width) + units + units, np.uint64(0)
    for frame, end in enumerate(sprites.ends):
        bordered = np.zeros((height + 2) * np.int64(line), np.float32)
        for entry in range(start, end):
            place, value = sprites.places[entry], sprites.values[entry]
            row, first = routes[place, 0], routes[place, 1] * units
            for down in range(np.uint64(2)):
                for unit in range(units + units):
                    bordered[first + down * line + unit] += value * weights[row, down, unit]
        owner = sprites.owners[frame]
        for y in range(height):
            inner = bordered[np.uint64(y + 1) * line + units :]
            for i in range(width):
                maps[frame, y, i] = shared[owner, y, i] + inner[i]
        start = end


@compiled
def _gather(
    sprites: Sprites, routes: np.ndarray, weights: np.ndarray, shared: np.ndarray, errors: np.ndarray
) -> None:
    """The transpose of `_spread`: it adds to the gradients of `weights` and `shared`."""
    units, (height, width) = np.uint64(weights.shape[2] // 2), shared.shape[1:]
    line, start = np.uint64(width) + units + units, np.uint64(0)
    bordered = np.zeros((height + 2) * np.int64(line), np.float32)
    for frame, end in enumerate(sprites.ends):
        owner = sprites.owners[frame]
        for y in range(height):
            inner = bordered[np.uint64(y + 1) * line + units :]
            for i in range(width):
                inner[i] = errors[frame, y, i]
                shared[owner, y, i] += errors[frame, y, i]
        for entry in range(start, end):
            place, value = sprites.places[entry], sprites.values[entry]
            row, first = routes[place, 0], routes[place, 1] * units
            for down in range(np.uint64(2)):
                for unit in range(units + units):
                    weights[row, down, unit] += value * bordered[first + down * line + unit]
        start = end


def _lines(maps: Tensor) -> np.ndarray:
    """[..., y, x, units] -> [..., y, x * units]."""
    return maps.detach().contiguous().flatten(-2).numpy()


class _Spread(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, shared: Tensor, sprites: Sprites, routes: np.ndarray) -> Tensor:
        ctx.arguments, ctx.shapes = (sprites, routes), (weights.shape, shared.shape)
        _, height, width, units = shared.shape
        maps = torch.empty(len(sprites.ends), units, height, width, memory_format=torch.channels_last)
        _spread(sprites, routes, weights.detach().numpy(), _lines(shared), _lines(maps.permute(0, 2, 3, 1)))
        return maps

    @staticmethod
    def backward(ctx: Any, errors: Tensor) -> tuple[Tensor, Tensor, None, None]:  # type: ignore[override]
        weights, shared = map(torch.zeros, ctx.shapes)
        sprites, routes = ctx.arguments
        _gather(sprites, routes, weights.numpy(), _lines(shared), _lines(errors.permute(0, 2, 3, 1)))
        return weights, shared, None, None


def suits(layer: nn.Conv2d, pixels: Tensor) -> bool:
    is_tiled = layer.stride[0] == STRIDE and not any(side % STRIDE for side in pixels.shape[2:])
    return is_tiled and len(pixels) >= FEWEST_FRAMES


def convolve_sprites(layer: nn.Conv2d, backgrounds: Tensor, sprites: Sprites) -> Tensor:
    """`layer` on each frame: one of `backgrounds` [count, channels, y, x], plus its sprites' values."""
    # A pixel lies in the far half of its first output's kernel, and in the near half of its second's.
    halves = layer.weight.unflatten(3, (2, STRIDE)).unflatten(2, (2, STRIDE)).flip(2, 4)
    weights = halves.permute(3, 5, 1, 2, 4, 0).reshape(-1, 2, 2 * layer.out_channels).contiguous()
    shared = layer(backgrounds).permute(0, 2, 3, 1).float()
    return _Spread.apply(weights, shared, sprites, _routes(*backgrounds.shape[1:]))
