"""Dense and convolutional layers."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from dsr.errors import DsrError

RELU_GAIN = 2**0.5
LARGEST_LAYER = 200_000_000


def linear(
    inputs: int, outputs: int, gain: float = RELU_GAIN, kind: type[nn.Linear] = nn.Linear
) -> nn.Linear:
    if inputs * outputs > LARGEST_LAYER:
        raise DsrError(
            f"A layer of {inputs:,} by {outputs:,} is past the limit of {LARGEST_LAYER:,} weights. "
            "Lower model.hidden or model.channels."
        )
    layer = kind(inputs, outputs)
    orthogonal(layer, gain)
    return layer


def orthogonal(module: nn.Module, gain: float) -> None:
    """Orthogonal weights.

    PyTorch's default ones shrink the signal in each layer, which slows a deep policy.
    """
    for name, parameter in module.named_parameters():
        if "bias" in name:
            nn.init.zeros_(parameter)
        else:
            with torch.no_grad():
                parameter.copy_(nn.init.orthogonal_(torch.empty(parameter.shape), gain))


def mlp(*widths: int, first: type[nn.Linear] = nn.Linear, layer_norm: bool = False) -> nn.Sequential:
    """Dense layers, each followed by a ReLU."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers.append(linear(inputs, outputs, kind=nn.Linear if layers else first))
        layers += [nn.LayerNorm(outputs), nn.ReLU()] if layer_norm else [nn.ReLU(True)]
    return nn.Sequential(*layers)


class FoldedConv2d(nn.Conv2d):
    """The same convolution, with each stride's worth of pixels along a row taken as one pixel's channels.

    With channels last that moves no data, and some CPUs' backward pass is then several times faster.
    """

    def forward(self, input: Tensor) -> Tensor:
        down, across = self.stride
        if not input.is_cpu or any(self.padding) or input.shape[-1] % across or self.kernel_size[1] % across:
            return super().forward(input)
        return nn.functional.conv2d(_fold(input, across), _fold(self.weight, across), self.bias, (down, 1))


def _fold(images: Tensor, across: int) -> Tensor:
    """[n, channels, y, x] -> [n, across * channels, y, x / across]."""
    groups = images.movedim(1, -1).unflatten(2, (-1, across))
    return groups.flatten(3).movedim(-1, 1)


def convolutions(
    inputs: int, channels: Sequence[int], geometry: Sequence[tuple[int, int, int]]
) -> nn.Sequential:
    """`geometry` gives each layer's kernel, stride and padding."""
    layers: list[nn.Module] = []
    for widths, shape in zip(pairwise([inputs, *channels]), geometry, strict=True):
        kind = FoldedConv2d if not layers and shape[1] > 1 else nn.Conv2d
        layers += [kind(*widths, *shape), nn.ReLU(True)]
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def convolve_patches(layer: nn.Conv2d, image: Tensor) -> Tensor:
    """`layer` on [batch, x, y, channels] as one matrix product, which on tiny images is far faster."""
    if padding := int(layer.padding[0]):
        image = nn.functional.pad(image, (0, 0, *[padding] * 4))
    side = layer.kernel_size[0]
    patches = image.unfold(1, side, 1).unfold(2, side, 1).movedim(3, -1).flatten(3)
    return nn.functional.linear(patches, layer.weight.movedim(1, -1).flatten(1), layer.bias)
