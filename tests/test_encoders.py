"""The encoders' short cuts give what the plain layers give, in values and in gradients."""

import pytest
import torch
from helpers import tiny
from torch.testing import assert_close

import dsr
from dsr.envs.actions import Choice
from dsr.envs.observations import vector_slices
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrWarning
from dsr.models.encoders import MANY_VIEWS
from dsr.models.layers import FoldedConv2d
from dsr.models.memory import Memory
from dsr.models.pixels import PixelFeatures, spatial_moments, standardize
from dsr.models.sparse import SparseLinear
from dsr.models.sprites import FEWEST_FRAMES


def assert_same_function(ours, plain, module):
    assert_close(ours, plain)
    weights, parameters = torch.randn_like(plain), list(module.parameters())
    gradients = (torch.autograd.grad((each * weights).mean(), parameters) for each in (ours, plain))
    assert_close(*gradients)


@pytest.mark.parametrize(("side", "views"), [(3, 5), (3, 2 * MANY_VIEWS), (5, 2 * MANY_VIEWS)])
def test_the_grid_cnn_equals_its_convolutions(side, views):
    torch.manual_seed(0)
    config = dsr.configure(*tiny("goal_transfer", f"bonus=none model.grid_cnn=true env.view_size={side}"))
    features = dsr.build_stage(config).network.encoder.grid
    kind = torch.randint(1, 3, (40, side, side))[torch.randint(40, (views,))]
    view = torch.stack([kind, 0 * kind, 0 * kind], -1).byte()
    plain = features.cnn(features.planes[24 * kind].permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(1)
    assert_same_function(features(view), plain, features)


def test_memory_over_a_batch_equals_single_steps():
    torch.manual_seed(0)
    memory, features, state = Memory(3, 4), torch.randn(2, 9, 3), torch.randn(2, 4)
    is_init = torch.zeros(2, 9, 1, dtype=torch.bool)
    is_init[0, 3] = is_init[1, 4] = is_init[0, 8] = True
    ours, plain = memory(features, state, is_init), []
    for t in range(9):
        state = memory.gru(features[None, :, t], (state * ~is_init[:, t])[None])[1][0]
        plain.append(state)
    assert_same_function(ours, torch.stack(plain, 1), memory)


def test_moments_say_where_a_map_fires():
    """On 2 x 3 cells the half cosines are +-0.707 down, and 0.866, 0, -0.866 across."""
    maps = torch.zeros(1, 2, 3, 2)
    maps[0, 1, 0, 0], maps[0, :, :, 1] = 2, 5
    expected = torch.tensor([[[1.732, 0], [-1.414, 0], [-1.225, 0]]])
    assert_close(spatial_moments(maps), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("saturate", [True, False])
def test_a_dim_sprite_looks_like_a_bright_one_only_when_saturated(saturate):
    config = dsr.configure("stage=ee_pretrain", f"model.saturate={saturate}")
    spec = EnvSpec(action=Choice(count=2), shapes={"pixels": (1, 84, 84)}, fields=[], extras=[])
    features, frames = PixelFeatures(spec, config.model), torch.zeros(2, 1, 84, 84, dtype=torch.uint8)
    features.scale.fill_(1 / 20)  # A deviation of 10.
    frames[:, 0, 20, 20] = torch.tensor([25, 200])
    assert torch.allclose(*features(frames)) == saturate


@pytest.mark.parametrize("limit", [2.0, float("inf")])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_standardized_frames_equal_the_formula(dtype, limit):
    torch.manual_seed(0)
    pixels, mean = torch.randint(256, (3, 4, 5, 6)).to(dtype), 255 * torch.rand(1, 4, 5, 6)
    frames = standardize(pixels, mean, torch.tensor(0.03), limit)
    assert_close(frames, (0.03 * (pixels - mean)).clamp(-limit, limit))


@pytest.mark.parametrize("layout", [torch.channels_last, torch.contiguous_format])
@pytest.mark.parametrize("shape", [(4, 84, 84), (1, 84, 84), (3, 41, 60), (3, 40, 50)])
def test_a_folded_convolution_equals_a_plain_one(shape, layout):
    torch.manual_seed(0)
    layer = FoldedConv2d(shape[0], 5, 8, 4).to(memory_format=layout)
    images = torch.randn(2, *shape).to(memory_format=layout)
    assert_same_function(layer(images), torch.conv2d(images, layer.weight, layer.bias, stride=4), layer)


def test_frames_in_bf16_are_rounded_as_torch_rounds():
    torch.manual_seed(0)
    inputs = (
        torch.randint(256, (9, 4, 84, 84)).byte(),
        255 * torch.rand(1, 4, 84, 84),
        torch.tensor(0.03),
        2.0,
    )
    with torch.autocast("cpu", torch.bfloat16):
        halved = standardize(*inputs)
    assert torch.equal(halved, standardize(*inputs).bfloat16())


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_the_path_that_a_gpu_takes_rounds_only_once_too(dtype):
    """Float frames take that path on a CPU. In bfloat16 the mean of 170.4 is 170, a fifth of the signal."""
    pixels, mean = torch.full((1, 1, 4, 4), 172.0), torch.full((1, 1, 4, 4), 170.4)
    with torch.autocast("cpu", dtype):
        frames = standardize(pixels, mean, torch.tensor(0.5), 2.0)
    assert torch.equal(frames, torch.full_like(frames, 0.8))


@pytest.mark.parametrize(
    ("shape", "saturate"), [((4, 84, 84), True), ((1, 40, 52), False), ((3, 36, 44), False)]
)
def test_sprites_on_a_background_equal_whole_frames(shape, saturate):
    torch.manual_seed(0)
    config = dsr.configure("stage=ee_pretrain", f"model.saturate={saturate}")
    features = PixelFeatures(
        EnvSpec(action=Choice(count=2), shapes={"pixels": shape}, fields=[], extras=[]), config.model
    )
    noise = torch.randint(256, (FEWEST_FRAMES, *shape), dtype=torch.uint8)
    frames = torch.where(torch.rand(noise.shape) < 0.01, noise, noise[torch.arange(len(noise)) // 12])
    frames[1] = 0
    features.calibrate(frames)
    layer = features.cnn[0]
    ours, plain = (features._first_maps(layer, each) for each in (frames, frames.float()))
    assert (
        "Spread" in ours.grad_fn.name() and "Spread" not in features._first_maps(layer, noise).grad_fn.name()
    )
    assert_same_function(ours, plain, layer)


def test_the_sparse_layer_equals_a_dense_one():
    torch.manual_seed(0)
    layer = SparseLinear(50, 7)
    inputs = torch.randn(64, 50) * (torch.rand(64, 50) < 0.1)
    inputs[0], inputs[1] = 0, 1
    results = []
    for outputs in (layer(inputs), torch.nn.Linear.forward(layer, inputs)):
        results.append([outputs, *torch.autograd.grad(outputs.sin().sum(), list(layer.parameters()))])
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("centred", [True, False])
def test_a_view_around_the_agent_is_weighted_by_nearness_and_an_empty_slot_is_no_input(centred):
    words = f"bonus=none model.focus=1 env.kwargs.centred={centred}"
    stage = dsr.build_stage(dsr.configure(*tiny("goal_transfer", words, "env=gym env.id=toys:Tiles-v0")))
    (codes,) = stage.network.encoder.ids.codes.values()
    sizes = codes(torch.ones(1, 15)).view(3, 5, -1).norm(dim=-1)
    assert (sizes[1, 1] / sizes[0, 0]).item() == pytest.approx(3 if centred else 1)
    (wood,) = [entries.start for field, entries in vector_slices(stage.spec.fields) if field.name == "wood"]
    assert (stage.spec.vector_centre[wood], stage.spec.vector_scale[wood]) == (0, 1.6)


def test_focus_is_said_to_be_idle_on_an_env_with_no_view():
    with pytest.warns(DsrWarning, match="no use for model.focus"):
        dsr.configure("stage=goal_transfer", "env=gym", "env.id=CartPole-v1", "model.focus=1")
