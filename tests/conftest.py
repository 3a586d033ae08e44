import gc
import logging
import os
import sys
import warnings
from hashlib import sha256
from importlib import import_module

import pytest
import torch
from filelock import FileLock
from helpers import fit, words_for

from dsr.errors import DsrWarning

gc.set_threshold(50_000)
torch.set_num_threads(1)
logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)


def pytest_collection_finish():
    gc.freeze()  # Or each full collection walks every object of the imported libraries.


@pytest.fixture(autouse=True, scope="session")
def own_home(tmp_path_factory):
    os.environ["XDG_CONFIG_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(autouse=True)
def blank_figures(request, monkeypatch):
    if not request.node.get_closest_marker("draws"):
        draw_nothing(monkeypatch)


def draw_nothing(monkeypatch):
    monkeypatch.setattr("dsr.analysis.finish.save_figure", lambda draw, path: None)
    monkeypatch.setattr("dsr.analysis.report._curves", lambda section: None)
    monkeypatch.setattr("dsr.training.trained.TrainedStage.gif_steps", 3)
    monkeypatch.setattr("dsr.methods.subgoals.subgoal_discovery.SubgoalDiscovery.gif_steps", 3)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """`trained(stage)` is the folder of a tiny finished run, which tests must not change. It is shared."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def folder(stage, more=""):
        out = root / f"{stage}-{sha256(more.encode()).hexdigest()[:8]}"
        words = words_for(stage, folder, more)
        with FileLock(f"{out}.lock"), pytest.MonkeyPatch.context() as patch:
            draw_nothing(patch)
            if not out.exists():
                fit(words, out)
        return out

    return folder


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Run a command in this process, from an empty folder. Returns its status or error, and its output."""
    monkeypatch.chdir(tmp_path)

    def run(*words, program="train"):
        monkeypatch.setattr(sys, "argv", [f"dsr-{program}", *map(str, words)])
        status = 0
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("default", DsrWarning)
                import_module(f"dsr.cli.{program}").main()
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capsys.readouterr())

    return run
