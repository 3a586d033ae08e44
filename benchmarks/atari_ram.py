"""What a game's RAM says of a run: how well its distance follows the player, and which rooms it plays in."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import dsr
from dsr.analysis.episodes import FIRST_HELD_OUT_SEED
from dsr.analysis.run import Run
from dsr.envs.atari import POSITION_BYTES

ROOM_BYTE = {"montezuma_revenge": 3, "venture": 90}
STEPS, PAIRS, GAMES = 20_000, 1000, 10
LONGEST_GAME = 4500
SAME_PLACE, FAR_ENDS = 2, 0.95
"""A distance in the RAM's units, and a quantile of all distances."""


def games(run: Run) -> Iterator[list[tuple[np.ndarray, np.ndarray, int]]]:
    """Held-out games: the frame, the RAM and the lives at each step."""
    env = run.make_env()
    for seed in range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + 10**6):
        policy, (frames, info), steps, is_over = run.policy(seed), env.reset(seed=seed), [], False
        reward = 0.0
        while not is_over and len(steps) < LONGEST_GAME:
            steps.append((frames[-1], env.unwrapped.ale.getRAM(), info["lives"]))
            frames, reward, terminated, truncated, info = env.step(policy(frames, info, reward))
            is_over = terminated or truncated
        yield steps


def distances(run: Run) -> dict[str, float]:
    """Medians between frames of different games, in the first room, while the player is alive."""
    rom, window = run.backend.rom, run.snapshot.spec.dying_steps
    kept = []
    for number, steps in enumerate(games(run)):
        first_room = steps[0][1][ROOM_BYTE[rom]]
        for (frame, ram, lives), (*_, later_lives) in zip(steps, steps[window:], strict=False):
            if ram[ROOM_BYTE[rom]] == first_room and lives == later_lives:
                kept.append((frame, ram[POSITION_BYTES[rom]].astype(float), number))
        if len(kept) >= STEPS:
            break
    frames, places, numbers = map(np.array, zip(*kept, strict=True))
    a, b = np.random.default_rng(0).integers(len(kept), size=(2, 1000 * PAIRS))
    a, b = a[numbers[a] != numbers[b]], b[numbers[a] != numbers[b]]
    true = np.linalg.norm(places[a] - places[b], axis=1)
    figures = {}
    for name, chosen in (
        ("same_place", true <= SAME_PLACE),
        ("far_ends", true > np.quantile(true, FAR_ENDS)),
    ):
        learnt = run.distance(frames[a[chosen][:PAIRS]], frames[b[chosen][:PAIRS]])
        figures |= {name: np.median(learnt), f"mean_{name}": learnt.mean()}
    return figures


def rooms(run: Run) -> dict[str, float]:
    played = zip(range(GAMES), games(run), strict=False)
    return {"rooms": len({ram[ROOM_BYTE[run.backend.rom]] for _, steps in played for _, ram, _ in steps})}


def figures_of(folder: Path) -> dict[str, float]:
    run = dsr.load(folder)
    if run.backend.rom not in ROOM_BYTE:
        return {}
    return distances(run) if run.config.stage == "ee_pretrain" else rooms(run)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    print(*(f"{name}={value:.3g}" for name, value in figures_of(parser.parse_args().run).items()))
