"""`dsr-solve`: find an env's subgoals, learn it with and without them, and report."""

import argparse
import sys

from dsr.cli.process import importing, prepare_process, short_errors

KEYS = """\
keys:
  steps=1e6              the budget for learning (default: 500,000); the baseline also gets discovery's
  seed=0,1,2             one seed, or several
  out=runs/maze          the folder (default: runs/ID); repeat a command to resume or extend it
  novelty=true           one more run, paid only for new states: did the subgoals make the difference?
  env.kwargs.size=9      arguments of the env
  figures.axes=[0,2]     the two entries of position that maps show
  discovery.steps=2e5    any key of stage=subgoal_discovery, after "discovery."
  optimizer.lr=1e-3      any key of stage=goal_transfer

examples:
  dsr-solve MiniGrid-DoorKey-8x8-v0 steps=1e5
  dsr-solve my_env:Maze-v0 seed=0,1,2"""


def main() -> None:
    parser = argparse.ArgumentParser(
        usage="%(prog)s ID [--config-dir DIR] [key=value ...]",
        description="Find an env's subgoals, learn it with and without them, and write one report.",
        epilog=KEYS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("id", metavar="ID", help="a Gymnasium id, or module:Name-v0 for an env of your own")
    parser.add_argument("overrides", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("-cd", "--config-dir", metavar="DIR", help="a folder of your own YAML")
    arguments = parser.parse_intermixed_args()
    prepare_process()
    with short_errors():
        with importing():
            from dsr.api.solution import Solution

        sys.exit(Solution(arguments.id, arguments.overrides, arguments.config_dir).run())
