"""A trained run acting on stock observations."""

from typing import Any

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor

from dsr.config.schema import EffortConfig, PelletConfig, RewardConfig
from dsr.envs.base import as_tensordict
from dsr.envs.observations import Arrays, read, stack
from dsr.errors import DsrError
from dsr.models.actors import EpsilonGreedyActor, SamplingActor
from dsr.models.snapshot import Snapshot
from dsr.subgoals import Pellets


def saved_pellets(snapshot: Snapshot) -> Pellets:
    """The run's metric, partitions and visit counts, frozen."""
    config = snapshot.config
    assert isinstance(config, EffortConfig | RewardConfig)
    scale, cap = (
        (config.bonus.scale, config.bonus.cap or 1.0) if isinstance(config, RewardConfig) else (1.0, 1.0)
    )
    with torch.random.fork_rng(devices=[]):
        pellets = Pellets(scale, cap, config.partitions, snapshot.spec, config.model, snapshot.source)
    state = snapshot.part("bonus")
    pellets.load_state_dict({key: state[key] for key in pellets.state_dict()})
    return pellets.eval()


class Policy:
    """Call `reset()` at each episode's start, and then `policy(observation)` for each action.

    It acts as in training, by sampling or epsilon-greedily, from a random stream of its own.
    """

    def __init__(self, snapshot: Snapshot, seed: int, option: int | None = None) -> None:
        config, self._spec = snapshot.config, snapshot.spec
        self._pellets = (
            saved_pellets(snapshot) if isinstance(config, PelletConfig) and snapshot.has_pellets else None
        )
        self._actor: SamplingActor | EpsilonGreedyActor
        if isinstance(config, PelletConfig):
            values = self._pellet_values if self._pellets else None
            self._actor = EpsilonGreedyActor(
                snapshot.network(),
                self._spec.actions,
                lambda: config.epsilon.evaluation,
                pellet_values=values,
            )
        elif isinstance(config, EffortConfig):
            self._actor = EpsilonGreedyActor(None, self._spec.actions, lambda: 1.0)
        else:
            self._actor = SamplingActor(snapshot.network(), option)
        if option is not None and not 0 <= option < (options := getattr(self._actor.network, "options", 0)):
            raise DsrError(f"This run has {options} options, counted from 0, so it has no option {option}.")
        self._actor.generator = torch.Generator().manual_seed(seed)
        self.reset()

    def reset(self) -> None:
        self._actor.per_env.clear()
        self._lives: np.ndarray | None = None

    def __call__(self, observation: Any, info: dict[str, Any] | None = None) -> int:
        """With Atari's `info`, a lost life renews the pellets, as it does in training."""
        return int(self.act(stack([read(self._spec.fields, observation)]), [info or {}])["action"][0])

    @torch.no_grad()
    def act(self, states: Arrays, infos: list[dict[str, Any]]) -> TensorDict:
        """One step of several episodes that began together."""
        lives = np.array([info.get("lives", 0) if self._spec.has_lives else 0 for info in infos])
        is_init = np.ones(len(infos), bool) if self._lives is None else lives < self._lives
        self._lives = lives
        step = self._actor(as_tensordict(states | {"is_init": is_init[:, None]}, len(infos)))
        return step.set("action", step["action"] + self._spec.first_action)

    def _pellet_values(self, step: TensorDict) -> Tensor:
        pellets, is_init = self._pellets, step["is_init"]
        assert pellets
        entered = self._actor.per_env.get(
            "entered", torch.zeros(len(step), pellets.partitions.limit, dtype=torch.bool)
        )
        entered = entered.scatter(1, pellets.partitions.nearest(step)[1].unsqueeze(1), True)
        # An episode's first state collects nothing: no step reached it.
        self._actor.per_env["entered"] = entered = entered & ~is_init
        return pellets.collected_values(entered)
