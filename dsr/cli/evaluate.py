"""`dsr-eval`: score a run on fresh episodes, and record a GIF."""

import argparse
from pathlib import Path

from dsr.cli.console import describe_metrics, prepare_process, short_errors
from dsr.errors import DsrError


def main() -> None:
    parser = argparse.ArgumentParser(description="Score a run on fresh episodes, and record a GIF.")
    parser.add_argument("run", type=Path, help="a run folder")
    parser.add_argument("--episodes", type=int, help="how many (default: the run's eval_episodes)")
    parser.add_argument(
        "--seed", type=int, help="the first episode (default: the one after those in summary.json)"
    )
    parser.add_argument("--gif", type=Path, help="where it goes (default: figures/evaluation.gif in the run)")
    parser.add_argument(
        "--trust", action="store_true", help="allow an env whose code lies inside the run folder"
    )
    arguments = parser.parse_args()
    prepare_process()
    with short_errors():
        _score(arguments.run.expanduser(), arguments.episodes, arguments.seed, arguments.gif, arguments.trust)


def _score(folder: Path, episodes: int | None, seed: int | None, gif: Path | None, trust: bool) -> None:
    from dsr.config.saved import read_config

    usual = read_config(folder).eval_episodes
    episodes, seed = usual if episodes is None else episodes, usual if seed is None else seed
    if episodes < 1 or seed < 0:
        raise DsrError("--episodes must be 1 or more, and --seed 0 or more.")

    from dsr.analysis.episodes import FIRST_HELD_OUT_SEED, record_gif
    from dsr.analysis.evaluation import evaluate
    from dsr.runs.folder import FIGURES
    from dsr.runs.run import load

    run = load(folder, trust)
    print(f"On {episodes} fresh episodes:\n{describe_metrics(evaluate(run, episodes, seed)[0])}", flush=True)
    gif = (gif or folder / FIGURES / "evaluation.gif").expanduser()
    gif.parent.mkdir(parents=True, exist_ok=True)
    recorded = record_gif(run, FIRST_HELD_OUT_SEED + seed, gif)
    print(f"GIF: {gif}" if recorded else "No GIF: this env has no rgb_array render mode.")
