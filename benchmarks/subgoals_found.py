"""How well dsr finds known subgoals. Each row is added to results/subgoals_found.csv as it comes.

MiniHack, FetchPush, Asterix and Seaquest need packages of their own; docs/results/subgoals.md names them.
"""

import argparse
import csv
import re
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

import dsr
from benchmarks import truth_envs
from dsr.analysis.episodes import FIRST_HELD_OUT_SEED
from dsr.analysis.run import Run
from dsr.analysis.truth import Agreement, agreement
from dsr.api.fit import fit
from dsr.cli.process import prepare_process
from dsr.envs.grid.dynamics import AHEAD, DROP, FORWARD, PICK_UP, TOGGLE, TURN_LEFT, TURN_RIGHT
from dsr.envs.grid.tiles import WALL
from dsr.methods.decision_states.scores import doorways_and_junctions

RESULTS = Path(__file__).parent / "results/subgoals_found.csv"
DISCOVER = "stage=subgoal_discovery"
EVENTS = f"{DISCOVER} features.every=20000 eval_episodes=4 env=gym env.id="
"""Events do not depend on the features, so these runs hardly train them."""
TRUTH = f"{EVENTS}benchmarks.truth_envs:"
CORRIDOR = "MiniGrid-KeyCorridorS6R3-v0"
NOISY = f"benchmarks.probe_envs:Noisy-v0 steps=120000 env.kwargs.inner={CORRIDOR} env.kwargs.noise="
LEARN = "stage=goal_transfer bonus=subgoals pretrained=auto eval_episodes=4 env=gym env.id="
KEY_DOOR = f"{DISCOVER} env=gym env.id=benchmarks.truth_envs:LabelledKeyDoor-v0"
CRAFTS = ["collect_sapling", "place_plant", "collect_wood", "place_table"]
SCRIPTED_EPISODES, SCRIPTED_STEPS, RANDOM_SHARE = 30, 400, 0.4
Scores = dict[str, float]


def scores_of(scores: Agreement, labels: list[str] | None = None) -> Scores:
    return {"events": len(scores.names), "precision": scores.precision(), "recall": scores.recall(labels)}


def on_own_play(episodes: int, run: Run) -> Agreement:
    """What `dsr-eval --truth truth` prints."""
    scores = agreement(run, "truth", range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + episodes))
    print(scores, flush=True)
    return scores


def played(episodes: int, labels: list[str] | None = None) -> Callable[[Run], Scores]:
    return lambda run: scores_of(on_own_play(episodes, run), labels)


def crafter_scores(run: Run) -> Scores:
    scores = on_own_play(100, run)
    more = {"drinking": "collect_drink", "sleep": "fall_asleep"}
    recalls = {name: scores.recall([label]) for name, label in more.items()}
    return scores_of(scores, CRAFTS) | recalls | {"table": scores.recall(["place_table"])}


def event_count(run: Run) -> Scores:
    return {"events": len(run.bonus.named_events())}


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


def on_errands(run: Run) -> Scores:
    """Errands mixed with random actions, so that every run is scored on the same steps."""
    scores = Agreement({each.id: each.name for each in run.bonus.named_events() if each.id is not None})
    env, rng = truth_envs.labelled_minigrid(run.make_env()), np.random.default_rng(0)
    for seed in range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + SCRIPTED_EPISODES):
        observations, actions, truths = [env.reset(seed=seed)[0]], [], []
        for _ in range(SCRIPTED_STEPS):
            actions.append(
                int(rng.integers(7)) if rng.random() < RANDOM_SHARE else errand(env.unwrapped, rng)
            )
            observation, _, terminated, truncated, info = env.step(actions[-1])
            observations.append(observation)
            truths.append([info["truth"]] if info["truth"] else [])
            if terminated or truncated:
                break
        scores.add(run.events(observations, actions).tolist(), truths)
    print(scores, flush=True)
    return scores_of(scores) | {"unlocking": scores.recall(["unlock"])}


def doorways_found(run: Run) -> Scores:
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


def key_and_door_ranks(run: Run) -> Scores:
    ranks: dict[str, float] = {}
    for rank, each in enumerate(run.subgoals(), 1):
        assert each.position is not None
        if each.kind == "event" and np.linalg.norm(each.position[:2] - [1, 9]) < 1:
            ranks.setdefault("key_rank", rank)
        if each.kind == "place" and np.abs(each.position[:2] - 5).max() <= 1:
            ranks.setdefault("door_rank", rank)
    return {"key_rank": np.inf, "door_rank": np.inf} | ranks | played(50)(run)


TASKS: dict[str, tuple[str, Callable[[Run], Scores]]] = {
    "Crafter, pixels": (f"{TRUTH}LabelledCrafter-v0 env.kwargs.observation=pixels", crafter_scores),
    "Crafter, symbols": (f"{TRUTH}LabelledCrafter-v0 env.kwargs.observation=symbols", crafter_scores),
    "MiniHack": (f"{TRUTH}LabelledKeyRoom-v0 steps=20000", played(40, ["key"])),
    "MiniHack, inventory": (
        f"{TRUTH}LabelledKeyRoom-v0 env.kwargs.inventory=true steps=20000",
        played(40, ["key"]),
    ),
    "KeyCorridorS6R3, random play": (f"{EVENTS}{CORRIDOR}", on_errands),
    "KeyCorridorS6R3": (f"{LEARN}{CORRIDOR} steps=800000", on_errands),
    "KeyCorridorS6R3, flicker": (f"{LEARN}{NOISY}row", on_errands),
    "KeyCorridorS6R3, random colours": (f"{LEARN}{NOISY}colours", on_errands),
    "KeyCorridorS6R3, salt": (f"{LEARN}{NOISY}salt", on_errands),
    "Sokoban": (f"{TRUTH}Sokoban-v0", played(300)),
    "FetchPush": (f"{TRUTH}LabelledFetchPush-v0", played(100)),
    "Asterix": (f"{TRUTH}LabelledAsterix-v0", played(300)),
    "Seaquest": (f"{TRUTH}LabelledSeaquest-v0", played(300)),
    "Taxi": (f"{TRUTH}LabelledTaxi-v0", played(50)),
    "CartPole": (f"{EVENTS}CartPole-v1", event_count),
    "Pendulum": (f"{EVENTS}Pendulum-v1", event_count),
    "Noise": (f"{TRUTH}Noise-v0", event_count),
    "Four rooms": (f"{DISCOVER} env=four_rooms", doorways_found),
    "Continuous four rooms": (
        f"{DISCOVER} env=gym env.id=benchmarks.probe_envs:PointRooms-v0",
        doorways_found,
    ),
    "Point maze": (KEY_DOOR, key_and_door_ranks),
    "Point maze, pixels": (f"{KEY_DOOR} env.kwargs.pixels=true env.position_key=place", key_and_door_ranks),
}


def keep(task: str, seed: int, scores: Scores) -> None:
    """The new row replaces its own, and leaves the others."""
    with FileLock(RESULTS.with_suffix(".lock")):
        old = list(csv.DictReader(RESULTS.read_text().splitlines())) if RESULTS.exists() else []
        rows = {(row["job"], int(row["seed"])): row for row in old}
        rows[task, seed] = {"job": task, "seed": seed} | {
            name: f"{value:.3g}" for name, value in scores.items()
        }
        with RESULTS.open("w") as file:
            writer = csv.DictWriter(
                file, list({name: None for row in rows.values() for name in row}), lineterminator="\n"
            )
            writer.writeheader()
            writer.writerows(rows[key] for key in sorted(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="task", help=f"by default all of: {'; '.join(TASKS)}")
    parser.add_argument("--out", type=Path, default=Path("runs/subgoals_found"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[16, 17, 18])
    arguments = parser.parse_args()
    prepare_process()
    for task in arguments.tasks or TASKS:
        for seed in arguments.seeds:
            (words, score), folder = TASKS[task], arguments.out / re.sub(r"\W+", "-", f"{task} {seed}")
            if not (folder / "summary.json").exists():
                fit(dsr.configure(*words.split(), f"seed={seed}", f"out={folder}", "threads=1"), resume=False)
            keep(task, seed, score(dsr.load(folder)))


if __name__ == "__main__":
    main()
