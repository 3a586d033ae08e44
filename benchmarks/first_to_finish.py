"""The score of DS-VIC's authors: the first 256 episodes to finish, on training layouts."""

from pathlib import Path

import torch

import dsr
from dsr.data.collection import collect

EPISODES = 256


def first_to_finish(folder: Path) -> float:
    """It flatters, since an episode that succeeds ends sooner."""
    run = dsr.load(folder)
    env = run.backend.batched(run.snapshot.spec, run.config.env_count, run.config.seed)
    actor = run.config.stage_class.trained_actor(run.snapshot)
    actor.generator = torch.Generator().manual_seed(0)
    steps, successes = collect(env, actor, 1, False), []
    while len(successes) < EPISODES:
        reached = next(steps)["next"]
        successes += (reached["reward"][reached["done"]] > 0).tolist()
    return sum(successes[:EPISODES]) / EPISODES
