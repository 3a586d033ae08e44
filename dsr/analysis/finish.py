"""What is written when a run ends: its figures, its report and, last, its summary."""

import json
import platform
from importlib.metadata import version
from pathlib import Path

from dsr.analysis import figures
from dsr.analysis.episodes import FIRST_HELD_OUT_SEED, record_gif
from dsr.analysis.evaluation import evaluate
from dsr.analysis.records import Record
from dsr.analysis.report import render
from dsr.config.saved import FORMAT
from dsr.files import write_text
from dsr.runs.folder import FIGURES, REPORT, SUMMARY, read_metrics
from dsr.runs.run import load

PACKAGES = ("dsr", "torch", "torchrl", "tensordict", "lightning", "gymnasium", "minigrid", "ale-py", "numpy")


def finish(folder: Path, steps: int, seconds: float) -> None:
    """The run is scored as it loads from disk, so nothing of its training state is touched."""
    run = load(folder, trust=True)
    metrics, pictures = evaluate(run, run.config.eval_episodes)
    rows = read_metrics(folder)
    if run.config.stage == "option_discovery":
        pictures["bounds"] = figures.bounds(rows)
    (folder / FIGURES).mkdir(exist_ok=True)
    for name, figure in pictures.items():
        figure.savefig(folder / FIGURES / f"{name}.png", dpi=110)
    if run.config.stage != "ee_pretrain":
        record_gif(run, FIRST_HELD_OUT_SEED, folder / FIGURES / "episode.gif")
    summary = {
        "format": FORMAT,
        "stage": run.config.stage,
        "seed": run.config.seed,
        "steps": steps,
        "seconds": seconds,
        "steps_per_second": steps / seconds if seconds else 0.0,
        "versions": {"python": platform.python_version()} | {name: version(name) for name in PACKAGES},
        "metrics": metrics,
        "pretrained": run.snapshot.source and run.snapshot.source.config.plain(),
    }
    write_text(folder / REPORT, render([Record(folder, run.config, summary, rows)], folder.resolve().name))
    write_text(folder / SUMMARY, json.dumps(summary, indent=2) + "\n")
