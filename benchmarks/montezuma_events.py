"""Events in the logged games of the shipped Montezuma agent, with the score's digits and without them."""

import argparse
import os
import warnings
from pathlib import Path
from typing import Any

import minari
import numpy as np
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer

import dsr
from benchmarks.subgoals_found import keep
from dsr.analysis.episodes import Episode, play
from dsr.analysis.truth import agreement
from dsr.cli.process import prepare_process

GAMES, STEPS, SCORE_ROWS = 24, 700, 6
THINGS = ("key", "door", "sword")


def truths(scores: np.ndarray) -> dict[str, np.ndarray]:
    """Counters from the points: the first 100 are the key, the next 300 a door, and then 100 the sword."""
    return {
        thing: (scores >= least).astype(int) for thing, least in zip(THINGS, (100, 400, 500), strict=True)
    }


def buffer_of(game: Episode, hides_score: bool) -> EpisodeBuffer:
    frames = np.stack([state["pixels"][-1] for state in game.states])
    frames[:, :SCORE_ROWS] *= not hides_score
    ends = np.arange(game.length) == game.length - 1
    infos = {"truth": truths(np.cumsum([0, *game.rewards]))}
    return EpisodeBuffer(
        None, None, None, frames, np.array(game.actions), game.rewards, ends & False, ends, infos
    )  # type: ignore[arg-type]


def record(seed: int, names: dict[str, bool]) -> None:
    agent = dsr.load(Path(__file__).parents[1] / "examples/montezuma_revenge")
    games = play(agent, range(1000 * seed, 1000 * seed + GAMES), STEPS, keep_states=True)
    shown: dict[str, Any] = {
        "observation_space": spaces.Box(0, 255, (84, 84), np.uint8),
        "action_space": agent.snapshot.spec.action.space(),
    }
    for name, hides_score in names.items():
        buffers = [buffer_of(game, hides_score) for game in games]
        with warnings.catch_warnings(action="ignore"):
            minari.create_dataset_from_buffers(name, buffers, jpeg_encoding=False, **shown)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/montezuma_events"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[16, 17, 18])
    arguments = parser.parse_args()
    prepare_process()
    os.environ["MINARI_DATASETS_PATH"] = str(arguments.out.resolve() / "datasets")
    for seed in arguments.seeds:
        names = {f"whole-{seed}-v0": False, f"no-score-{seed}-v0": True}
        if not names.keys() <= minari.list_local_datasets().keys():
            record(seed, names)
        for name, hides_score in names.items():
            words = f"data={name} steps={GAMES * STEPS} features.every=200 eval_episodes=2 seed={seed}"
            run = dsr.train("stage=subgoal_discovery", *words.split(), f"out={arguments.out / name}")
            print(scores := agreement(run, "truth", range(GAMES)))
            figures = {"events": len(scores.names), "precision": scores.precision()}
            task = "Montezuma's Revenge" + ", score hidden" * hides_score
            keep(task, seed, figures | {thing: scores.recall([thing]) for thing in THINGS})


if __name__ == "__main__":
    main()
