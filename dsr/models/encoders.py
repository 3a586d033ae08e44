"""The pieces that read observations."""

from collections.abc import Mapping
from functools import cache

import torch
from torch import Tensor, nn

from dsr.config.components import build
from dsr.config.networks import EncoderSettings
from dsr.config.sections import Component
from dsr.envs.spec import FULL_VIEW, EnvSpec
from dsr.models.layers import RELU_GAIN, convolutions, convolve_patches, mlp, orthogonal
from dsr.models.pixels import PixelFeatures
from dsr.models.precision import has_bf16
from dsr.models.sparse import SparseLinear
from dsr.models.symbols import IdFeatures, WordFeatures, nearness

Observation = Mapping[str, Tensor]
MANY_VIEWS = 256
"""From this many views in a batch, finding the distinct ones saves more time than it costs."""
LINEAR_RANGE = 3
"""Scaled entries are expected within 1 of zero. Beyond this, they grow only logarithmically."""


@cache
def _hash_weights(width: int, device: torch.device) -> Tensor:
    return torch.randint(2**62, (width,), generator=torch.Generator().manual_seed(0)).to(device)


@torch.compiler.disable
def distinct_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Group equal rows by a 64-bit hash. Returns one row's index for each group, and each row's group."""
    hashes = (rows.flatten(1) * _hash_weights(rows[0].numel(), rows.device)).sum(1)
    kinds, which = hashes.unique(return_inverse=True)
    examples = torch.empty_like(kinds).scatter_(0, which, torch.arange(len(rows), device=rows.device))
    return examples, which


def _distances_in_a_view(shape: tuple[int, ...]) -> Tensor:
    """How far each cell [x, y] of a MiniGrid view lies from the agent."""
    across, ahead = torch.arange(shape[0]) - shape[0] // 2, torch.arange(shape[1]).flip(0)
    return across.abs()[:, None] + ahead


class GridFeatures(nn.Module):
    """A MiniGrid view as one-hot planes, read flat or by the paper's CNN (DS-VIC, Appendix A.8)."""

    planes: Tensor
    weights: Tensor | None

    def __init__(self, spec: EnvSpec, model: EncoderSettings) -> None:
        super().__init__()
        kind, colour, state = torch.cartesian_prod(torch.arange(11), torch.arange(6), torch.arange(4)).T
        if model.full_one_hot:
            parts = ((kind, 11), (colour, 6), (state, 3))
            masks = [part == value for part, values in parts for value in range(values)]
        elif spec.only_rooms:
            door = kind == 4
            masks = [kind == 1, kind == 2, kind == 8, door & (state == 0), door & (state > 0)]
        else:
            masks = [kind == k for k in range(1, 11)] + [state == 1, state == 2]
            masks += [model.colour_gain * ((colour == c) & (kind > 2)) for c in range(6) if model.colour_gain]
        self.register_buffer("planes", torch.stack(masks, -1).float(), persistent=False)
        is_egocentric = FULL_VIEW not in (spec.wrappers or ())
        weights = (
            nearness(_distances_in_a_view(spec.shapes["grid"]), model.focus)
            if model.focus and is_egocentric
            else None
        )
        self.register_buffer("weights", weights, persistent=False)
        geometry = [(3, 1, 1), (2, 1, 0), (2, 1, 0)]
        self.cnn = convolutions(len(masks), model.channels, geometry) if model.grid_cnn else None
        if self.cnn is not None:
            orthogonal(self.cnn, RELU_GAIN)

    def forward(self, view: Tensor) -> Tensor:
        kind, colour, state = view.int().unbind(-1)
        tiles = state.add(colour, alpha=4).add_(kind, alpha=24)
        fixed_shapes = tiles.is_cuda and torch.cuda.is_current_stream_capturing()
        if self.cnn is None or len(tiles) < MANY_VIEWS or fixed_shapes:
            return self._features(tiles)
        # A batch of thousands holds a few hundred different views, and each needs the CNN only once.
        examples, which = distinct_rows(tiles)
        return self._features(tiles[examples]).index_select(0, which)

    def _features(self, tiles: Tensor) -> Tensor:
        planes = nn.functional.embedding(tiles, self.planes)
        if self.weights is not None:
            planes *= self.weights
        for layer in self.cnn or ():
            planes = convolve_patches(layer, planes) if isinstance(layer, nn.Conv2d) else planes.relu()
        return planes.flatten(1)


def _users_encoder(spec: EnvSpec, model: EncoderSettings) -> nn.Module:
    component = Component(name="", _target_=model.target or "")
    return build("model", component, nn.Module, spec=spec, model=model)


class ObservationEncoder(nn.Module):
    """Maps any observation, with any leading dimensions, to `width` features."""

    centre: Tensor
    scale: Tensor

    def __init__(self, spec: EnvSpec, model: EncoderSettings, extra_inputs: int = 0) -> None:
        super().__init__()
        self.shapes, self.goal_scale = spec.shapes, model.goal_scale
        self.bf16 = model.bf16 and "pixels" in spec.shapes
        self.users_encoder = _users_encoder(spec, model) if model.target else None
        ours = () if model.target else spec.shapes
        has_ids = "vector" in ours and any(field.kind == "ids" for field in spec.fields)
        self.grid = GridFeatures(spec, model) if "grid" in ours else None
        self.pixels = PixelFeatures(spec, model) if "pixels" in ours else None
        self.words = WordFeatures(spec) if "words" in ours else None
        self.ids = IdFeatures(spec, model.focus) if has_ids else None
        self.rescale, self.compresses_outliers = bool(spec.vector_scale), spec.compresses_outliers
        self.register_buffer("centre", torch.tensor(spec.vector_centre))
        self.register_buffer("scale", torch.tensor(spec.vector_scale))
        blank = {key: torch.zeros(2, *shape) for key, shape in spec.shapes.items()}
        self.part_widths = [part.shape[-1] for part in self._parts(blank)]
        widths = [sum(self.part_widths) + extra_inputs, *model.hidden]
        is_sparse = (has_ids or (self.grid is not None and self.grid.cnn is None)) and self.pixels is None
        self.dense = mlp(*widths, first=SparseLinear if is_sparse else nn.Linear, layer_norm=model.layer_norm)
        self.first_width, self.width = widths[:2][-1], widths[-1]

    def _parts(self, observation: Observation) -> list[Tensor]:
        rows = {key: observation[key].reshape(-1, *shape) for key, shape in self.shapes.items()}
        if self.users_encoder is not None:
            return [self.users_encoder({key: value.float() for key, value in rows.items()}).flatten(1)]
        parts = []
        for key, value in rows.items():
            if key == "vector":
                parts.append(self._vector_features(value))
            else:
                parts.append(self.goal_scale * value if key == "goal" else getattr(self, key)(value))
        return parts

    def _vector_features(self, vector: Tensor) -> Tensor:
        scaled = (vector - self.centre) / self.scale if self.rescale else vector
        if self.compresses_outliers:
            within = scaled.clamp(-LINEAR_RANGE, LINEAR_RANGE)
            scaled = within + (scaled - within).asinh()
        return scaled if self.ids is None else self.ids(vector, scaled)

    def _encode(self, observation: Observation, extra: Tensor | None, shift: Tensor | None) -> Tensor:
        parts = self._parts(observation)
        if extra is not None:
            parts.append(extra.reshape(len(parts[0]), -1).to(parts[0].dtype))
        features = torch.cat(parts, -1) if len(parts) > 1 else parts[0]
        first, *rest = self.dense or [nn.Identity()]
        features = first(features) if shift is None else first(features) + shift
        for layer in rest:
            features = layer(features)
        return features

    def forward(
        self, observation: Observation, extra: Tensor | None = None, shift: Tensor | None = None
    ) -> Tensor:
        """`extra` joins the first dense layer's inputs, and `shift` [rows, units] is added to its sums."""
        key, shape = next(iter(self.shapes.items()))
        first = observation[key]
        if self.bf16 and has_bf16(first.device):
            with torch.autocast(first.device.type, torch.bfloat16):
                features = self._encode(observation, extra, shift)
        else:
            features = self._encode(observation, extra, shift)
        return features.float().view(*first.shape[: -len(shape)], self.width)
