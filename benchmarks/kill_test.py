"""SIGKILL a run at random moments, during saves too, and check that it ends as an unbroken one does."""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

import dsr
from dsr.runs.checkpoint import read_checkpoint
from dsr.runs.folder import CHECKPOINT, read_metrics

# It saves after every batch, so that many kills land inside a save.
RUN = "stage=pellet_q env=four_rooms bonus=rnd num_envs=4 replay.warmup=64"
RUN += " replay.size=400 log_every=40 eval_episodes=2"


def start(*words: str) -> subprocess.Popen:
    return subprocess.Popen(
        [sys.executable, "-m", "dsr", *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def saved_at(folder: Path) -> float:
    return (folder / CHECKPOINT).stat().st_mtime if (folder / CHECKPOINT).exists() else 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    kills = parser.parse_args().kills
    with tempfile.TemporaryDirectory() as root:
        cut, whole = Path(root, "cut"), Path(root, "whole")
        for kill in range(kills):
            before = saved_at(cut)
            process = (
                start(f"resume={cut}")
                if kill
                else start(*RUN.split(), "steps=1e6", "checkpoint_seconds=0", f"out={cut}")
            )
            while saved_at(cut) == before:
                if process.poll() is not None:
                    sys.exit(f"The run did not go on after kill {kill}.")
                time.sleep(0.01)
            time.sleep(random.uniform(0, 0.5))
            process.kill()
            process.wait()
            dsr.load(cut)
            steps = read_checkpoint(cut)["dsr"]["steps"]
            mid_save = len(list(cut.glob("checkpoints/*"))) > 2
            print(f"kill {kill + 1}: step {steps}{', during a save' * mid_save}", flush=True)

        budget = f"steps={steps + 100}"
        failed = start(f"resume={cut}", budget).wait() or start(*RUN.split(), budget, f"out={whole}").wait()
        ours, theirs = (read_checkpoint(folder)["state_dict"] for folder in (cut, whole))
        rows = [[row["step"] for row in read_metrics(folder)] for folder in (cut, whole)]
        if failed or rows[0] != rows[1] or not all(torch.equal(ours[key], theirs[key]) for key in ours):
            sys.exit("The killed run differs from the unbroken one.")
        print(f"After {kills} kills, the weights equal an unbroken run's.")


if __name__ == "__main__":
    main()
