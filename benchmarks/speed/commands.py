"""Whole commands, in this tree and in an earlier commit's. Each side runs with its own defaults."""

import csv
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dsr.analysis.statistics import steps_to_reach

TREE = Path(__file__).parents[2]
SCORING = """
import sys, time, dsr
from dsr.analysis.evaluation import evaluate
run = dsr.load(sys.argv[1])
began = time.perf_counter()
evaluate(run, 20)
print(time.perf_counter() - began)
"""
Rows = list[dict[str, str]]


@contextmanager
def tree_of(commit: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit], cwd=TREE)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        yield Path(folder)


def _start(tree: Path, words: str, out: Path) -> subprocess.Popen:
    command = [sys.executable, "train.py", *words.split(), "+trainer.enable_progress_bar=false", f"out={out}"]
    return subprocess.Popen(command, cwd=tree, stdout=subprocess.DEVNULL)


@contextmanager
def trained(tree: Path, words: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        if _start(tree, words, out := Path(folder, "run")).wait():
            raise RuntimeError(f"{words} failed in {tree}.")
        yield out


def whole_seconds(tree: Path, words: str) -> float:
    began = time.perf_counter()
    with trained(tree, words):
        return time.perf_counter() - began


def rows_until(tree: Path, words: str, is_enough: Callable[[Rows], bool]) -> Rows:
    """The run's log, once that is enough. The run is then killed."""
    with tempfile.TemporaryDirectory() as folder:
        process, log = _start(tree, words, Path(folder, "run")), Path(folder, "run", "metrics.csv")
        try:
            while process.poll() is None:
                time.sleep(0.2)
                if log.exists() and is_enough(rows := list(csv.DictReader(log.read_text().splitlines()))):
                    return rows
        finally:
            process.kill()
            process.wait()
    raise RuntimeError(f"{words} ended too soon in {tree}.")


def steps_per_second(tree: Path, words: str, warmup: int, steps: int) -> float:
    rows = rows_until(tree, words, lambda rows: any(int(row["step"]) >= warmup + steps for row in rows))
    first, *_, last = (row for row in rows if int(row["step"]) >= warmup)
    return (int(last["step"]) - int(first["step"])) / (float(last["seconds"]) - float(first["seconds"]))


def seconds_to_success(tree: Path, words: str, discovery: str | None = None) -> float:
    """From the first command's start until the log shows 90% as reports count it."""

    def has_succeeded(rows: Rows) -> bool:
        rates = [float(row.get("success_rate") or 0) for row in rows]
        return len(rates) > 2 and steps_to_reach(range(len(rates)), rates, 0.9) < len(rates)

    began = time.perf_counter()
    if discovery:
        with trained(tree, discovery) as options:
            rows_until(tree, f"{words} pretrained={options}", has_succeeded)
    else:
        rows_until(tree, words, has_succeeded)
    return time.perf_counter() - began


def scoring_seconds(tree: Path, run: Path) -> float:
    return float(subprocess.check_output([sys.executable, "-c", SCORING, run], cwd=tree))
