"""A run's bonus, rebuilt so that it learns nothing more, and whole episodes for it to read."""

from collections.abc import Sequence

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
from dsr.errors import DsrError
from dsr.models.snapshot import Snapshot
from dsr.runs.trust import is_foreign, untrusted


def bonus_risks(settings: Component | None) -> bool:
    return settings is not None and bool(is_foreign(settings.target) or variables_in(settings.arguments))


def frozen_bonus(snapshot: Snapshot, settings: Component | None = None) -> Bonus:
    """The bonus that a run ended with, or the one made from it, with these settings or the defaults."""
    config = snapshot.config
    if handed := config.stage_class.handed_bonus(config):
        settings = settings or Component(**yaml.safe_load((CONF / "bonus" / f"{handed}.yaml").read_bytes()))
    elif (settings := getattr(config, "bonus", None)) is None:
        return Bonus()
    if bonus_risks(settings) and not snapshot.trust:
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
        # The weights of a loss that trained it are not needed to use it.
        saved = snapshot.part("bonus")
        bonus.load_state_dict({key: saved[key] for key in saved if not key.startswith("swapped_loss.")})
    return bonus.requires_grad_(False).eval()


class SlotFollower:
    """Shows a bonus with `slots` the steps of a trained policy, whose network reads what it has collected."""

    def __init__(self, bonus: Bonus) -> None:
        self.bonus = bonus
        self.previous: TensorDict | None = None

    def __call__(self, step: TensorDict) -> torch.Tensor:
        if missing := [key for key in self.bonus.in_keys if isinstance(key, str) and key not in step]:
            raise DsrError(f"This run's bonus reads {', '.join(missing)}, which a policy is not shown.")
        is_init = step["is_init"]
        if self.previous is not None and not is_init.all():
            reward = step.get("last_reward", torch.zeros(len(step))).unsqueeze(-1)
            ending = {"done": is_init, "terminated": is_init, "truncated": torch.zeros_like(is_init)}
            reached = step.exclude("is_init").update(ending | {"reward": reward})
            self.bonus(self.previous.copy().set("next", reached).unsqueeze(1))
        self.previous = step  # The actor has yet to add its action.
        return self.bonus.collected_values(self.bonus.collected(len(step)) & ~is_init)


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
