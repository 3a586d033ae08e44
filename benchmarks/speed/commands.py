"""Whole commands, in this tree and in an earlier commit's. Each side runs with its own defaults."""

import csv
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

TREE = Path(__file__).parents[2]
BONUS_COST = """
import sys, time, dsr, numpy, torch
torch.set_num_threads(1)
run = dsr.load(sys.argv[1])

def seconds_a_step(env):
    actions = numpy.random.default_rng(0).integers(env.action_space.n, size=3000).tolist()
    env.reset(seed=0)
    env.step(0)
    began = time.perf_counter()
    for action in actions:
        if any(env.step(action)[2:4]):
            env.reset()
    return (time.perf_counter() - began) / len(actions)

print(1e6 * (seconds_a_step(dsr.SubgoalBonus(run.make_env(), run)) - seconds_a_step(run.make_env())))
"""
Rows = list[dict[str, str]]


@contextmanager
def tree_of(commit: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit], cwd=TREE)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        yield Path(folder)


def _start(tree: Path, words: str, out: Path, process_group: int | None = None) -> subprocess.Popen:
    command = [sys.executable, "train.py", *words.split(), "+trainer.enable_progress_bar=false", f"out={out}"]
    return subprocess.Popen(command, cwd=tree, stdout=subprocess.DEVNULL, process_group=process_group)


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
        process = _start(tree, words, Path(folder, "run"), process_group=0)
        log = Path(folder, "run", "metrics.csv")
        try:
            while process.poll() is None:
                time.sleep(0.2)
                if log.exists() and is_enough(rows := list(csv.DictReader(log.read_text().splitlines()))):
                    return rows
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # Its other ranks too.
            process.wait()
    raise RuntimeError(f"{words} ended too soon in {tree}.")


def steps_per_second(tree: Path, words: str, warmup: int, steps: int) -> float:
    rows = rows_until(tree, words, lambda rows: any(int(row["step"]) >= warmup + steps for row in rows))
    first, *_, last = (row for row in rows if int(row["step"]) >= warmup)
    return (int(last["step"]) - int(first["step"])) / (float(last["seconds"]) - float(first["seconds"]))


def bonus_microseconds(tree: Path, run: Path) -> float:
    """What `SubgoalBonus` adds to a step of random play."""
    return float(subprocess.check_output([sys.executable, "-c", BONUS_COST, run], cwd=tree).split()[-1])


def reply_milliseconds(tree: Path, word: str) -> float:
    """How long the command takes to answer a word with which it does not train."""
    began = time.perf_counter()
    subprocess.run([sys.executable, "train.py", word], cwd=tree, capture_output=True, check=False)
    return 1000 * (time.perf_counter() - began)
