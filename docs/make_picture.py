"""The README's picture: python docs/make_picture.py RUN, where RUN has learnt DoorKey with bonus=subgoals."""

import sys
from pathlib import Path

import dsr

if __name__ == "__main__":
    run = dsr.load(sys.argv[1])
    figure = run.findings.figures()["map"]()
    figure.suptitle("Found with no reward: first the key (1), then the door (2)")
    figure.savefig(Path(__file__).parent / "pictures/overview.png", dpi=80, bbox_inches="tight")
