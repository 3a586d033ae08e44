import gc
import logging
import sys
from functools import cache
from importlib import import_module

import pytest
import torch
from helpers import SOURCE, fit, save_blank, tiny
from matplotlib.figure import Figure

torch.set_num_threads(1)
logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)


def pytest_collection_finish():
    gc.freeze()  # Or each full collection walks every object of the imported libraries.


@pytest.fixture(autouse=True)
def blank_figures(request, monkeypatch):
    if not request.node.get_closest_marker("draws"):
        monkeypatch.setattr(Figure, "savefig", save_blank)
        monkeypatch.setattr("dsr.analysis.episodes.GIF_STEPS", 3)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """`trained(stage)` is the folder of a tiny finished run, which tests must not change."""

    @cache
    def folder(stage, more=""):
        out = tmp_path_factory.mktemp(stage)
        source = [f"pretrained={folder(SOURCE[stage])}"] if stage in SOURCE else []
        fit([*source, *tiny(stage, more)], out)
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
            import_module(f"dsr.cli.{program}").main()
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capsys.readouterr())

    return run
