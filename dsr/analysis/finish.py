"""What is written when a run ends: its figures, its report and, last, its summary."""

import json
import platform
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from dsr.analysis.episodes import FIRST_HELD_OUT_SEED
from dsr.analysis.evaluation import evaluate
from dsr.analysis.gif import record_gif
from dsr.analysis.records import Record
from dsr.analysis.report import render
from dsr.analysis.run import Run
from dsr.errors import DsrWarning
from dsr.files import atomic_writer, write_text
from dsr.runs.folder import (
    CHECKPOINT,
    FIGURES,
    FINISHED_CHECKPOINT,
    MAPS,
    REPORT,
    SUBGOALS,
    SUMMARY,
    read_metrics,
)
from dsr.runs.migrations import FORMAT

PACKAGES = ("dsr", "torch", "torchrl", "tensordict", "lightning", "gymnasium", "minigrid", "ale-py", "numpy")


def finish(folder: Path, steps: int, seconds: float, device: str) -> None:
    """Score the run and draw its figures. It is loaded from disk, so its training state is not touched."""
    run = Run(folder, trust=True, checkpoint_name=CHECKPOINT)
    evaluation = evaluate(run, run.config.eval_episodes)
    summary = {
        "format": FORMAT,
        "stage": run.config.stage,
        "seed": run.config.seed,
        "steps": steps,
        "seconds": seconds,
        "steps_per_second": steps / seconds if seconds else 0.0,
        "device": device,
        "versions": _versions(),
        "metrics": evaluation.metrics,
        "has_learnt": run.has_learnt,
        "caveats": evaluation.caveats,
        "pretrained": run.snapshot.source and run.snapshot.source.config.plain(),
    }
    if evaluation.skills:
        summary["skills"] = evaluation.skills
    (folder / FIGURES).mkdir(exist_ok=True)
    figures = dict(evaluation.figures)
    with _optional(folder / SUBGOALS):
        write_text(folder / SUBGOALS, json.dumps(run.findings.plain(), indent=2) + "\n")
        figures |= run.findings.figures()
    with _optional(folder / MAPS), atomic_writer(folder / MAPS) as file:
        np.savez_compressed(file, allow_pickle=False, **run.findings.maps(), **evaluation.maps)
    for name in (
        set(run.bonus.figure_names) - figures.keys()
        # An extended run may no longer have the subgoals that an old figure showed.
    ):
        (folder / FIGURES / f"{name}.png").unlink(missing_ok=True)
    for name, draw in figures.items():
        with _optional(path := folder / FIGURES / f"{name}.png"):
            save_figure(draw, path)
    if run.config.stage_class.gif_episodes:
        with _optional(path := folder / FIGURES / "episode.gif"):
            record_gif(run, FIRST_HELD_OUT_SEED, path)
    with _optional(folder / REPORT):
        record = Record(folder, run.config.plain(), summary, read_metrics(folder))
        write_text(folder / REPORT, render([record], folder.resolve().name, trust=True))
    write_text(folder / SUMMARY, json.dumps(summary, indent=2) + "\n")
    (folder / FINISHED_CHECKPOINT).unlink(missing_ok=True)


def save_figure(draw: Callable[[], Figure], path: Path) -> None:
    with atomic_writer(path) as file:
        draw().savefig(file, format="png", dpi=110)


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}


@contextmanager
def _optional(path: Path) -> Iterator[None]:
    """Turn an error in making this file into a warning. An older file is removed, since it is out of date."""
    try:
        yield
    except Exception as error:
        path.unlink(missing_ok=True)
        warnings.warn(f"No {path.name}: {type(error).__name__}: {error}", DsrWarning, stacklevel=1)
