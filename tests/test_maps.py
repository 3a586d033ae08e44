"""Maps of any env: their axes, panels and background, and that they show one layout."""

import numpy as np
import pytest
from gymnasium import spaces
from helpers import YARD, fields_for, fit, tiny
from minigrid.core.constants import OBJECT_TO_IDX

import dsr
from dsr.analysis.level import level_of
from dsr.analysis.plots import numbers_in
from dsr.envs import backend_for
from dsr.envs.coordinates import decoded, vector_names
from dsr.envs.observations import read
from dsr.envs.spec import EnvSpec

PLAYS = "steps=128 eval_episodes=12"


def run_of(stage, more, env, folder):
    fit(tiny(stage, f"{PLAYS} {more}", env), folder)
    return dsr.load(folder)


@pytest.mark.parametrize(
    ("by_rows", "extent"), [(False, (-1.05, 10.95, -0.95, 11.05)), (True, (-1.05, 10.95, 10.95, -1.05))]
)
def test_a_map_lies_over_the_envs_picture(by_rows, extent, tmp_path):
    run = run_of("ee_pretrain", f"env.kwargs.by_rows={by_rows}", YARD, tmp_path)
    level = level_of(run)
    assert level.is_shared and level.picture.is_swapped == by_rows
    assert level.picture.extent == pytest.approx(extent, abs=0.2)
    assert not (level.picture.image == (255, 0, 0)).all(-1).any()
    assert run.maps()["extent"].tolist() == pytest.approx([0, 10, 0, 10])

    figure = run.findings.figures()["subgoals"]()
    assert [axes.get_title() for axes in figure.axes] == ["observation[2] = 0", "observation[2] = 1"]
    assert (
        figure.axes[0].get_xlabel() == f"observation[{int(by_rows)}]" and len(figure.axes[0].get_xticks()) > 2
    )
    marks = {int(row[4]): row[2:4] for row in numbers_in(figure) if row[1] == "subgoal"}
    for number, subgoal in enumerate(run.subgoals(), 1):
        assert marks[number][:: -1 if by_rows else 1] == pytest.approx(subgoal.position[:2])


def test_other_axes_redraw_a_finished_run_and_train_nothing(cli, tmp_path):
    run_of("subgoal_discovery", "", YARD, tmp_path / "run")
    assert cli("resume=run", "figures.axes=[1,2]", "figures.names=[north,key]")[0] == 0
    run = dsr.load("run")
    assert run.steps == 128 and run.maps()["extent"].tolist() == pytest.approx([0, 10, -0.5, 1.5])
    assert level_of(run).picture is None
    assert run.findings.figures()["map"]().axes[0].get_xlabel() == "north"


@pytest.mark.parametrize("stage", ["subgoal_discovery", "option_discovery"])
@pytest.mark.parametrize("more", ["figures.layout_seed=3", "env.layout_seed=3"])
def test_a_map_of_a_procedural_env_shows_one_layout(stage, more, tmp_path):
    run = run_of(stage, f"env.kwargs.moving_wall=true {more}", YARD, tmp_path)
    assert level_of(run).is_shared == more.startswith("env")
    wall = np.random.default_rng(3).uniform(3, 9)
    assert wall < 4 and 3 < run.findings.map.positions[:, 0].max() <= wall + 1e-6
    maps = run.maps()
    reached = np.isfinite(maps.get("decision_states", maps["salience"])).any(1)
    assert np.flatnonzero(reached).max() <= 3 * wall


def test_minigrids_layouts_are_never_overlaid(tmp_path):
    env = "env=gym env.id=MiniGrid-FourRooms-v0 env.max_steps=60 figures.layout_seed=5"
    run = run_of("subgoal_discovery", "", env, tmp_path)
    (world := run.make_env()).reset(seed=5)
    is_wall = world.unwrapped.grid.encode()[..., 0] == OBJECT_TO_IDX["wall"]
    visits = run.maps()["visits"]
    assert visits[tuple(world.unwrapped.agent_pos)] and not visits[is_wall].any()
    assert visits.sum() == sum(episode.length for episode in run.findings.episodes[:6])


def test_subgoals_of_another_layout_are_not_drawn_where_they_were(tmp_path):
    run_of("ee_pretrain", "env.kwargs.moving_wall=true env.layout_seed=4", YARD, tmp_path / "wide")
    more = f"bonus=pellets pretrained={tmp_path / 'wide'} env.layout_seed=3"
    run = run_of("goal_transfer", more, "", tmp_path / "narrow")
    marks = [row[2] for row in numbers_in(run.findings.figures()["subgoals"]()) if row[1] == "subgoal"]
    assert max(marks) < 4 < max(each.position[0] for each in run.subgoals())


def test_one_layout_keeps_the_start_and_not_the_chance_after_it():
    settings = dsr.configure("env=gym", "env.id=Blackjack-v1", "env.layout_seed=4").env
    env = backend_for(settings).stock()
    starts, draws = zip(*((env.reset(seed=seed)[0], env.step(1)[0]) for seed in range(8)), strict=True)
    assert len(set(starts)) == 1 < len(set(draws))


def test_classes_are_shown_as_numbers():
    space = spaces.Dict(cell=spaces.MultiDiscrete([4, 5], start=[0, 2]), speed=spaces.Box(0, 9, (1,)))
    spec = EnvSpec(action={"count": 2}, shapes={}, fields=fields_for(space), extras=[])
    vector = read(spec.fields, {"cell": np.array([3, 4]), "speed": np.array([0.5])})["vector"]
    assert dict(zip(vector_names(spec), decoded(spec.fields, vector), strict=True)) == {
        "cell[0]": 3,
        "cell[1]": 4,
        "speed": 0.5,
    }
