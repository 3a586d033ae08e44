"""Where InfoBot's bonus pays, and a control that moves its salience to other steps."""

from pathlib import Path

import torch
from tensordict import TensorDict
from torch import Tensor

import dsr
from dsr.data.collection import collect
from dsr.envs import backend_for
from dsr.methods.decision_states.bonuses import InfoBot
from dsr.models.actors import SamplingActor

ENVS, STEPS, NEAR, FAR = 256, 120, 6, 15


class Shuffled(InfoBot):
    """Each step gets the salience of another step of its batch."""

    def forward(self, batch: TensorDict) -> Tensor:
        salience = self.salience(batch, self.per_env)
        shuffled = salience.flatten()[torch.randperm(salience.numel())].view_as(salience)
        return self.scale * self.novelty(batch, self.per_env) * shuffled


def figures_of(folder: Path) -> dict[str, float]:
    """The true salience of some kinds of move, over that of all moves, as the run's own policy plays."""
    run = dsr.load(folder, trust=True)
    envs = backend_for(run.config.env).batched(run.snapshot.spec, ENVS, seed=0)
    batch = next(collect(envs, SamplingActor(run.snapshot.network()), STEPS))
    with torch.no_grad():
        salience = run.bonus.salience(batch, {})
    reached = batch["next"]
    has_moved = reached["cell"] != batch["cell"]
    distance = reached["goal"].norm(dim=-1)
    kinds = {
        "salience_between_rooms": reached["room"] != batch["room"],
        "salience_near_the_goal": has_moved & (distance < NEAR),
        "salience_far_from_the_goal": has_moved & (distance > FAR),
    }
    return {name: float(salience[steps].mean() / salience[has_moved].mean()) for name, steps in kinds.items()}
