"""Sweeps, their statistics and the report."""

import csv
import math
import shutil

import numpy as np
import pytest
from helpers import differing, fit, interrupt_at, tiny, weights
from joblib.externals.loky import get_reusable_executor

import dsr
from dsr.analysis import statistics
from dsr.analysis.labels import labelled_groups, with_labels
from dsr.analysis.plots import write_plots
from dsr.analysis.records import find_records, group


def test_statistics_by_hand():
    assert statistics.interquartile_mean([0, 1, 2, 3, 4, 5, 6, 100]) == 3.5
    assert statistics.bootstrap_interval([0, 1] * 50) == pytest.approx((0.4, 0.6), abs=0.011)
    assert statistics.steps_to_reach(range(7), [0, 1, 0, 0.9, 1, 1, 0], 0.9) == 3
    assert statistics.steps_to_reach(range(4), [0, 0, 0, 1], 0.9) == math.inf
    assert statistics.auroc(np.array([1, 2, 2, 3]), np.array([False, False, True, True])) == 3.5 / 4


def test_a_band_is_the_bootstrap_interval_of_the_runs_that_reach_each_point():
    curves = np.array([[0.0, 1] * 50, [0, 1] + [np.nan] * 98, [1] + [np.nan] * 99]).T
    expected = [[0.4, 0, np.nan], [0.6, 1, np.nan]]
    np.testing.assert_allclose(statistics.bootstrap_band(curves), expected, atol=0.011)


@pytest.mark.draws
@pytest.mark.slow
def test_a_sweep_skips_finished_jobs_and_resumes_cut_ones(cli, tmp_path):
    words = ["-m", *tiny("goal_transfer", "bonus=none,count seed=0,1 out=sweep")]
    fit(
        tiny("goal_transfer", "bonus=count seed=1"), tmp_path / "sweep/bonus-count_seed-1", [interrupt_at(96)]
    )
    assert cli(*words)[0] == 0
    names = [f"bonus-{bonus}_seed-{seed}" for bonus in ("count", "none") for seed in (0, 1)]
    assert sorted(path.name for path in (tmp_path / "sweep").iterdir()) == names
    unbroken = fit(tiny("goal_transfer", "bonus=count seed=1"))
    assert not differing(weights(tmp_path / "sweep" / names[1]), unbroken.state_dict())

    shutil.rmtree(tmp_path / "sweep" / names[0])
    assert "4 jobs in sweep; 3 are finished already" in cli(*words)[1]
    assert "holds a run with optimizer.lr" in cli(*words, "optimizer.lr=0.5")[0]

    groups = group(find_records([tmp_path / "sweep"]))
    assert {label: len(runs) for label, runs in groups.items()} == {"bonus=count": 2, "bonus=none": 2}
    assert cli("sweep", program="report")[0] == 0
    page = (tmp_path / "sweep/report.html").read_text()
    assert "interquartile mean" in page and "steps to 90% success" in page
    assert page.count("data:image/gif") == 4 and page.count("src=") == page.count('src="data:')


def test_a_preset_that_is_run_in_parts_keeps_its_folder_names(cli, tmp_path):
    words = tiny("goal_transfer", "experiment=n5s4 pretrained=null bonus=count seed=10 out=sweep")
    assert cli("-m", *words)[0] == 0
    assert [path.name for path in (tmp_path / "sweep").iterdir()] == ["bonus-count_seed-10"]


def test_a_jobs_folder_is_named_after_the_seed_that_its_preset_sets(cli, tmp_path):
    assert cli("-m", *tiny("option_discovery", "experiment=heatmaps_diayn env=multiroom out=sweep"))[0] == 0
    assert [path.name for path in (tmp_path / "sweep").iterdir()] == ["env-multiroom_seed-10"]


@pytest.mark.slow
def test_jobs_run_side_by_side_through_a_hydra_launcher(tmp_path, cli):
    launcher = "hydra/launcher=joblib hydra.launcher.n_jobs=2"
    assert cli("-m", *tiny("goal_transfer", f"bonus=count seed=0,1 {launcher}"), "out=my sweep")[0] == 0
    get_reusable_executor().shutdown()
    unbroken = fit(tiny("goal_transfer", "bonus=count seed=1"))
    assert not differing(weights(tmp_path / "my sweep/seed-1"), unbroken.state_dict())


def test_runs_are_grouped_by_their_pretrained_runs_settings_not_its_path(trained, tmp_path):
    for name, more in enumerate(["", "seed=1", "bottleneck.beta=0.1"]):
        fit(
            tiny("goal_transfer", f"steps=32 pretrained={trained('option_discovery', more)}"),
            tmp_path / str(name),
        )
    sizes = {label: len(runs) for label, runs in group(find_records([tmp_path])).items()}
    assert sizes == {"pretrained.bottleneck.beta=0.001": 2, "pretrained.bottleneck.beta=0.1": 1}


@pytest.mark.draws
def test_names_and_values_stay_text_in_a_report(trained, cli, tmp_path):
    for name in ("<b>bold", "plain"):
        run = shutil.copytree(trained("goal_transfer"), tmp_path / "sweep" / name)
    text = (run / "config.yaml").read_text()
    (run / "config.yaml").write_text(text.replace("name: ppo", r"name: <i>$\nonsense$"))
    (run / "summary.json").unlink()
    assert cli("sweep", "-o", "page.html", program="report")[0] == 0
    page = (tmp_path / "page.html").read_text()
    assert "&lt;b&gt;bold" in page and "&lt;i&gt;" in page and "<b>bold" not in page and "<i>" not in page
    assert "unfinished and not scored" in page
    assert dsr.load(run).summary is None


@pytest.mark.draws
def test_plots_are_written_with_their_numbers_and_labels(trained, cli, tmp_path):
    folders = [trained("goal_transfer", more) for more in ("bonus=count", "bonus=count seed=1", "bonus=none")]
    labels = ["--label", "bonus=count", "Counts, $1$", "--label", folders[2], "Plain"]
    assert cli(*folders, *labels, "--plots", "paper", "--format", "svg", program="report")[0] == 0
    assert "Counts, $1$</text>" in (tmp_path / "paper/goal_transfer-episode_bonus.svg").read_text()
    with (tmp_path / "paper/goal_transfer-episode_bonus.csv").open() as file:
        rows = {row["label"]: row for row in csv.DictReader(file)}
    ends = [record.curve("episode_bonus")[1][-1] for record in find_records(folders[:2])]
    numbers = [float(rows["Counts, $1$"][key]) for key in ("mean", "low", "high", "runs")]
    assert numbers == pytest.approx([np.mean(ends), min(ends), max(ends), 2])
    assert (rows["Plain"]["low"], rows["Plain"]["runs"]) == ("", "1")

    merged = labelled_groups(with_labels(find_records(folders), [("stage=goal_transfer", "PPO")]))
    assert list(merged) == ["PPO, bonus=count", "PPO, bonus=none"]
    assert "matches no run" in cli(*folders, "--label", "bonus=rnd", "RND", program="report")[0]


def test_a_runs_map_is_written_as_a_pdf_with_its_cells(trained, cli, tmp_path):
    run = dsr.load(trained("subgoal_discovery"))
    assert cli(run.folder, "-o", "page.html", "--plots", "paper", program="report")[0] == 0
    assert (tmp_path / "paper/subgoal_discovery-map.pdf").read_bytes().startswith(b"%PDF")
    with (tmp_path / "paper/subgoal_discovery-map.csv").open() as file:
        cells = [row for row in csv.DictReader(file) if row["series"] == "cells" and float(row["value"])]
    visits = run.maps()["visits"]
    assert len(cells) == np.count_nonzero(visits)
    assert all(visits[round(float(row["x"])), round(float(row["y"]))] == float(row["value"]) for row in cells)


@pytest.mark.parametrize("label", ["=1+1", "+cmd", "@SUM(A1)", "-2+3"])
def test_a_label_never_becomes_a_formula(label, trained, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("dsr.analysis.plots._figures", lambda *_: {})
    records = with_labels(find_records([trained("goal_transfer", "bonus=none")]), [("bonus=none", label)])
    write_plots(records, tmp_path, "svg", trust=False)
    for path in tmp_path.glob("*.csv"):
        with path.open() as file:
            assert {row["label"] for row in csv.DictReader(file)} == {f"'{label}"}


def test_one_command_runs_an_experiment_with_the_pretraining_that_each_job_needs(cli):
    words = "experiment=beta_transfer seed=10 out=sweep pretraining.bottleneck.beta=0,0.1 steps=64"
    words += " pretraining.steps=64 pretraining.num_envs=4 pretraining.eval_episodes=2"
    assert cli("-m", *tiny("goal_transfer", words))[0] == 0
    for beta in (0, 0.1):
        earlier = dsr.load(f"sweep/pretraining.bottleneck.beta-{beta}_seed-10/pretrained").config
        assert (earlier.stage, earlier.bottleneck.beta, earlier.seed) == ("option_discovery", beta, 10)
