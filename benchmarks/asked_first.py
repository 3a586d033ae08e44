"""In BabyAI's rooms of several things: how often the thing that is asked for is the first to be picked up."""

from minigrid.core.constants import COLOR_NAMES

from dsr.analysis.episodes import FIRST_HELD_OUT_SEED
from dsr.analysis.run import Run

GAMES, KINDS = 40, ("key", "ball", "box")


def share_picked_first(run: Run, wanted: str, is_asked_for: bool = True) -> float:
    """Of the games in whose room the `wanted` thing lies."""
    env, policy = run.make_env(), run.policy(subgoal=f"{wanted} in hand" if is_asked_for else None)
    world, results = env.unwrapped, []
    for seed in range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + GAMES):
        observation, _ = env.reset(seed=seed)
        if not any(thing and wanted in f"{thing.color} {thing.type}" for thing in world.grid.grid):
            continue
        policy.reset()
        ends = [False]
        while not (world.carrying or any(ends)):
            observation, _, *ends, _ = env.step(policy(observation))
        results.append(bool(world.carrying) and wanted in f"{world.carrying.color} {world.carrying.type}")
    return sum(results) / len(results)


def figures_of(run: Run) -> dict[str, float]:
    """The control is the same policy when it is asked for nothing. A thing with no event counts as missed."""
    names = " ".join(subgoal.name for subgoal in run.subgoals())
    things = [f"{colour} {kind}" for colour in COLOR_NAMES for kind in KINDS]
    shares = {
        "kind_first": [share_picked_first(run, kind) for kind in KINDS],
        "kind_first_unasked": [share_picked_first(run, kind, is_asked_for=False) for kind in KINDS],
        "thing_first": [f"{thing} in hand" in names and share_picked_first(run, thing) for thing in things],
    }
    return {name: sum(each) / len(each) for name, each in shares.items()}
