"""How well `stage=subgoal_discovery` finds known subgoals. It writes results/subgoals_found.csv."""

import argparse
import csv
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

import dsr
from dsr.analysis.episodes import FIRST_HELD_OUT_SEED
from dsr.analysis.run import Run
from dsr.api.fit import fit
from dsr.cli.process import prepare_process
from dsr.envs.grid.dynamics import AHEAD, DROP, FORWARD, PICK_UP, TOGGLE, TURN_LEFT, TURN_RIGHT
from dsr.envs.grid.tiles import WALL
from dsr.methods.decision_states.scores import doorways_and_junctions
from dsr.methods.subgoals.features import ControlDistance

PROBE = "env=gym env.id=benchmarks.probe_envs:"
NOISY = f"{PROBE}Noisy-v0 env.kwargs.inner="
CORRIDOR = "MiniGrid-KeyCorridorS6R3-v0"
EVENT_TASKS = {
    "KeyCorridorS6R3": f"env=gym env.id={CORRIDOR}",
    "KeyCorridorS6R3 with flicker": f"{NOISY}{CORRIDOR}",
    "KeyCorridorS6R3 with random colours": f"{NOISY}{CORRIDOR} env.kwargs.noise=colours",
    "KeyCorridorS6R3 with salt": f"{NOISY}{CORRIDOR} env.kwargs.noise=salt",
    "N6S25": "env.rooms=6 env.room_size=25",
    "N6S25 with flicker": f"{NOISY}N6S25",
}
PLACE_TASKS = {"Four rooms": "env=four_rooms", "Continuous four rooms": f"{PROBE}PointRooms-v0"}
KEY_TASKS = {
    "KeyDoor": f"{PROBE}KeyDoor-v0",
    "KeyDoor in pixels": f"{PROBE}KeyDoor-v0 env.kwargs.pixels=true env.position_key=place",
}
EPISODES, STEPS, RANDOM_SHARE = 30, 200, 0.4
Episode = tuple[list[Any], list[int], list[bool]]


def trained(stage: str, words: str, seed: int, folder: Path) -> Run:
    if not (folder / "summary.json").exists():
        fit(dsr.configure(f"stage={stage}", *words.split(), f"seed={seed}", f"out={folder}"), resume=False)
    return dsr.load(folder)


def errand(world: Any, rng: np.random.Generator) -> int:
    """A step towards the nearest shut door that can be opened, or thing that can be picked up."""
    queue: deque[tuple[tuple[int, int], int, int | None]] = deque(
        [(tuple(world.agent_pos), world.agent_dir, None)]
    )
    seen = set()
    while queue:
        cell, heading, first = queue.popleft()
        if (cell, heading) in seen:
            continue
        seen.add((cell, heading))
        ahead = tuple(cell + AHEAD[heading])
        thing = world.grid.get(*ahead)
        if thing and thing.type == "door" and not thing.is_open and (world.carrying or not thing.is_locked):
            return TOGGLE if first is None else first
        if thing and thing.can_pickup() and not world.carrying:
            return PICK_UP if first is None else first
        moves = [(cell, (heading + 3) % 4, TURN_LEFT), (cell, (heading + 1) % 4, TURN_RIGHT)]
        if thing is None or thing.can_overlap():
            moves.append((ahead, heading, FORWARD))
        queue.extend((to, facing, action if first is None else first) for to, facing, action in moves)
    return int(rng.choice([FORWARD, DROP]))


def scripted_episodes(run: Run) -> Iterator[Episode]:
    """Errands mixed with random actions. A step is true if it opens a door or picks something up."""
    env, rng = run.make_env(), np.random.default_rng(0)
    world: Any = env.unwrapped
    for seed in range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + EPISODES):
        observations, actions, truths = [env.reset(seed=seed)[0]], [], []
        for _ in range(STEPS):
            action = int(rng.integers(7)) if rng.random() < RANDOM_SHARE else errand(world, rng)
            thing, was_empty = world.grid.get(*world.front_pos), world.carrying is None
            was_shut = thing is not None and thing.type == "door" and not thing.is_open
            observation, _, terminated, truncated, _ = env.step(action)
            observations.append(observation)
            actions.append(action)
            truths.append(bool((was_shut and thing.is_open) or (was_empty and world.carrying)))
            if terminated or truncated:
                break
        yield observations, actions, truths


def precision_and_recall(run: Run, episodes: list[Episode], threshold: float | None) -> tuple[float, float]:
    """With no threshold, at the one that suits this run best on these very episodes."""
    salience = np.concatenate([run.salience(observations, actions) for observations, actions, _ in episodes])
    truth = np.concatenate([truths for _, _, truths in episodes])
    pairs = []
    for least in [threshold] if threshold else np.quantile(salience, np.linspace(0, 1, 200)):
        hits = (truth & (salience >= least)).sum()
        pairs.append((hits / max(1, (salience >= least).sum()), hits / truth.sum()))
    return max(pairs, key=lambda pair: pair[0] * pair[1] / max(sum(pair), 1e-9))


def with_untrained_features(run: Run) -> Run:
    run = dsr.load(run.folder)
    bonus: Any = run.bonus
    torch.manual_seed(run.config.seed)
    bonus.detector.features = ControlDistance(run.snapshot.spec, run.config.model)
    bonus.detector.calibrate(bonus.model.random_steps)
    return run


def event_scores(task: str, run: Run, root: Path | None) -> dict[str, float]:
    """With a `root` to keep its runs in, DS-VIC is scored too."""
    episodes, scores = list(scripted_episodes(run)), {}
    for name, scored in (("", run), ("untrained_", with_untrained_features(run))):
        scores[f"{name}precision"], scores[f"{name}recall"] = precision_and_recall(scored, episodes, 1)
    if root is None:
        return scores
    # DS-VIC needs 50 times the steps, so it trains on the compiled env, without the noise.
    clean = task.split()[0]
    words = "" if clean == "N6S25" else EVENT_TASKS[clean]
    options = trained(
        "option_discovery", f"{words} eval_episodes=20", run.config.seed, root / f"options {clean}"
    )
    scores["ds_vic_precision"], scores["ds_vic_recall"] = precision_and_recall(options, episodes, None)
    return scores


def doorways_found(run: Run) -> dict[str, float]:
    """A place must lie in the doorway's cell or, where there are no cells, within 1 of its middle."""
    best = [each.position for each in run.subgoals() if each.kind == "place"][:6]
    level, env = run.backend.level(), run.make_env()
    doorways = (
        env.get_wrapper_attr("DOORWAYS")
        if level is None
        else np.argwhere(doorways_and_junctions(level != WALL))
    )
    near = 1 if level is None else 0.5
    return {"doorways": sum(any(np.linalg.norm(at - doorway) < near for at in best) for doorway in doorways)}


def key_and_door_ranks(run: Run) -> dict[str, float]:
    ranks: dict[str, float] = {}
    for rank, each in enumerate(run.subgoals(), 1):
        assert each.position is not None
        if each.kind == "event" and np.linalg.norm(each.position[:2] - [1, 9]) < 1:
            ranks.setdefault("key_rank", rank)
        if each.kind == "place" and np.abs(each.position[:2] - 5).max() <= 1:
            ranks.setdefault("door_rank", rank)
    return {"key_rank": np.inf, "door_rank": np.inf} | ranks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/subgoals_found"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[10, 11, 12])
    arguments, rows = parser.parse_args(), []
    prepare_process()
    unscored = {task: f"{words} eval_episodes=1" for task, words in EVENT_TASKS.items()}
    for task, words in (unscored | PLACE_TASKS | KEY_TASKS).items():
        for seed in arguments.seeds:
            root = arguments.out / f"seed-{seed}"
            run = trained("subgoal_discovery", words, seed, root / task)
            if task in EVENT_TASKS:
                scores = event_scores(task, run, root if seed == arguments.seeds[0] else None)
            else:
                scores = doorways_found(run) if task in PLACE_TASKS else key_and_door_ranks(run)
            rows.append(
                {"job": task, "seed": seed} | {name: f"{value:.3g}" for name, value in scores.items()}
            )
            print(rows[-1], file=sys.stderr, flush=True)
    with (Path(__file__).parent / "results/subgoals_found.csv").open("w") as file:
        writer = csv.DictWriter(file, list({name: None for row in rows for name in row}), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main()
