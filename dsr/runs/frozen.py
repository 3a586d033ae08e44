"""A run's bonus, rebuilt so that it learns nothing more, and whole episodes for it to read."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
import yaml
from tensordict import TensorDict

from dsr.bonuses import Bonus
from dsr.config.components import build
from dsr.config.files import CONF
from dsr.config.sections import Component
from dsr.config.variables import variables_in
from dsr.envs.base import as_tensordict
from dsr.envs.observations import Arrays, stack
from dsr.runs.trust import is_foreign, untrusted

if TYPE_CHECKING:
    from dsr.runs.run import Run


def bonus_risks(settings: Component | None) -> bool:
    return settings is not None and bool(is_foreign(settings.target) or variables_in(settings.arguments))


def frozen_bonus(run: "Run", settings: Component | None = None) -> Bonus:
    """The bonus that a run ended with, or the one made from it, with these settings or the defaults."""
    snapshot, config = run.snapshot, run.config
    if handed := config.stage_class.handed_bonus(config):
        settings = settings or Component(**yaml.safe_load((CONF / "bonus" / f"{handed}.yaml").read_bytes()))
    elif (settings := getattr(config, "bonus", None)) is None:
        return Bonus()
    if bonus_risks(settings) and not run.trust:
        raise untrusted(f"the code {settings.target}")
    offered = {
        "spec": snapshot.spec,
        "model": config.model,
        "partitions": getattr(config, "partitions", None),
        "source": snapshot if handed else snapshot.source,
    }
    with torch.random.fork_rng(devices=[]):
        bonus = build("bonus", settings, Bonus, **offered)
    if not handed:
        bonus.load_state_dict(snapshot.part("bonus"))
    return bonus.requires_grad_(False).eval()


def episode_batch(
    states: list[Arrays], actions: Sequence[np.ndarray], terminated: bool = False
) -> TensorDict:
    """T + 1 states and T actions as a collector would give them: [1, T]."""
    steps, arrays = len(actions), stack(states)
    time = np.arange(steps)[:, None]
    ending = (time == steps - 1) & terminated
    left = {key: value[:-1] for key, value in arrays.items()}
    reached = {key: value[1:] for key, value in arrays.items()}
    batch = as_tensordict(left | {"is_init": time == 0, "action": np.stack(actions)}, steps)
    batch["next"] = as_tensordict(
        reached | {"terminated": ending, "done": ending, "life_lost": time < 0}, steps
    )
    return batch.unsqueeze(0)
