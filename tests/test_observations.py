"""An observation is read by what it is."""

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import FlattenObservation, FrameStackObservation, NormalizeObservation
from helpers import CORRIDOR, fit, tiny
from minigrid import wrappers

import dsr
from dsr.envs import backend_for
from dsr.envs.observations import read


def described(env):
    return backend_for(dsr.configure("env=gym", *f"env.id={env}".split()).env).describe()


def showing(low, high, shape, dtype="float32"):
    return f"toys:Showing-v0 env.kwargs={{low:{low},high:{high},shape:{shape},dtype:{dtype}}}"


@pytest.mark.parametrize(
    ("wrapper", "shapes"),
    [
        ("OneHotPartialObsWrapper", {"vector": (4 + 3 * 3 * 20,)}),
        ("RGBImgPartialObsWrapper", {"vector": (4,), "pixels": (3, 24, 24)}),
        ("FullyObsWrapper", {"vector": (4,), "grid": (5, 5, 3)}),
        ("ImgObsWrapper", {"grid": (3, 3, 3)}),
    ],
)
def test_minigrids_views(wrapper, shapes):
    env = f"env=gym env.id=toys:Wrapped-v0 env.kwargs.wrapper={wrapper} env.kwargs.agent_view_size=3"
    stage = fit(tiny("goal_transfer", "bonus=count steps=32", env))
    assert stage.spec.shapes == shapes and set(stage.spec.vector_scale) <= {1}


@pytest.mark.parametrize(
    ("low", "high", "shape", "pixels"),
    [
        (0, 1, "[84,84,3]", (3, 84, 84)),
        (-1, 1, "[3,32,32]", (3, 32, 32)),
        (0, 255, "[2,20,20,3]", (6, 20, 20)),
    ],
)
def test_a_float_image_is_an_image(low, high, shape, pixels):
    spec = described(showing(low, high, shape))
    assert spec.shapes == {"pixels": pixels} and len(spec.position.low) == 36
    grey = np.full(spec.fields[0].shape, low + 0.2 * (high - low), np.float32)
    assert (read(spec.fields, grey)["pixels"] == 51).all()


def test_a_small_table_of_floats_is_a_vector_and_a_huge_vector_is_refused(cli):
    assert described(showing(0, 1, "[5,5]")).shapes == {"vector": (25,)}
    assert "limit is 100,000" in cli("env=gym", *f"env.id={showing(0, 1, '[200000]')}".split())[0]
    assert "env.position_key" in cli("env=gym", *f"env.id={showing(0, 1, '[2000]')}".split())[0]


@pytest.mark.parametrize(("dtype", "cell"), [("int64", 1), ("uint8", 1), ("float32", 4.95)])
def test_an_integer_box_has_cells_of_one(dtype, cell):
    assert described(showing(0, 99, "[2]", dtype)).position.cell_size == pytest.approx([cell] * 2)


def bonuses(env, actions):
    env.reset(seed=0)
    return [env.step(action)[4]["bonus"] for action in actions]


@pytest.mark.parametrize("wrapper", ["FullyObsWrapper", "OneHotPartialObsWrapper", "RGBImgObsWrapper"])
def test_the_wrapper_pays_the_same_outside_minigrids_wrappers(wrapper, tmp_path):
    """On this level the full view has the shape of the agent's own."""
    fit(
        tiny(
            "option_discovery",
            "steps=32 env.kwargs.agent_view_size=5",
            "env=gym env.id=MiniGrid-Empty-5x5-v0",
        ),
        tmp_path,
    )
    run, actions = dsr.load(tmp_path), (2, 2, 1, 2)
    expected = bonuses(dsr.SubgoalBonus(run.make_env(), run), actions)
    assert any(expected)
    assert bonuses(dsr.SubgoalBonus(getattr(wrappers, wrapper)(run.make_env()), run), actions) == expected


def test_a_run_that_saw_the_full_view_needs_it(tmp_path, cli):
    env = "env=gym env.id=toys:Wrapped-v0 env.kwargs.wrapper=FullyObsWrapper env.kwargs.agent_view_size=5"
    fit(tiny("option_discovery", "steps=32", env), tmp_path / "full")
    with pytest.raises(dsr.DsrError, match="other observations"):
        dsr.SubgoalBonus(gymnasium.make("MiniGrid-Empty-5x5-v0", agent_view_size=5), tmp_path / "full")
    partial = "env=gym env.id=MiniGrid-Empty-5x5-v0 env.kwargs.agent_view_size=5"
    assert "full view" in cli(*tiny("goal_transfer", "pretrained=full", partial))[0]


def test_the_wrapper_pays_the_same_outside_any_wrapper(tmp_path):
    fit(tiny("option_discovery", "steps=32", CORRIDOR), tmp_path)
    run, actions = dsr.load(tmp_path), (1, 1, 0, 1, 1)
    expected = bonuses(dsr.SubgoalBonus(run.make_env(), run), actions)
    assert any(expected)
    for env in (
        NormalizeObservation(run.make_env()),
        FlattenObservation(FrameStackObservation(run.make_env(), 3)),
    ):
        assert bonuses(dsr.SubgoalBonus(env, run), actions) == expected
