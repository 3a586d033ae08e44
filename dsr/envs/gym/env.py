"""Copies of a Gymnasium env as one batched env, in this process or in workers."""

from functools import partial
from itertools import chain
from typing import Any

import gymnasium
import numpy as np

from dsr.envs.base import Backend, BatchedEnv
from dsr.envs.gym.copies import Copies
from dsr.envs.gym.probes import seed_global_streams
from dsr.envs.gym.workers import Workers
from dsr.envs.observations import Arrays
from dsr.envs.registry import entries_of_the_main_program
from dsr.envs.spec import EnvSpec, Moments
from dsr.errors import DsrError

SECONDS_TO_CLOSE, MOST_SECONDS_TO_CLOSE = 2, 10
"""A worker gets the first number for each of its copies, and at most the second in all."""


class GymEnv(BatchedEnv):
    def __init__(self, backend: Backend, spec: EnvSpec, size: int, seed: int) -> None:
        super().__init__(spec, size)
        seed_global_streams(seed)
        self.copies = Copies(backend, spec, size, seed)

    def restart(self, which: np.ndarray) -> Arrays:
        return self.copies.restart(which)

    def advance(self, action: np.ndarray) -> tuple[Arrays, Arrays, Arrays]:
        return self.copies.advance(action)

    def statistics(self) -> list[list[Moments]]:
        return self.copies.statistics()

    def close(self, *, raise_if_closed: bool = True) -> None:
        self.copies.close()


def _joined(parts: list[Arrays]) -> Arrays:
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def _copies(entries: dict[str, Any], *arguments: Any) -> Copies:
    gymnasium.registry.update(entries)
    return Copies(*arguments)


class GymEnvInWorkers(BatchedEnv):
    """Each worker steps a group of the copies. They have the same seeds as in one process."""

    works_ahead = True

    def __init__(self, backend: Backend, spec: EnvSpec, size: int, seed: int, workers: int) -> None:
        super().__init__(spec, size)
        self.groups = np.array_split(np.arange(size), workers)
        entries = entries_of_the_main_program(backend.settings.id)
        makers = [
            partial(_copies, entries, backend, spec, len(group), seed + int(group[0]))
            for group in self.groups
        ]
        self.workers = Workers(
            makers, seed, min(SECONDS_TO_CLOSE * len(self.groups[0]), MOST_SECONDS_TO_CLOSE)
        )
        self.step_under_way: int | None = None
        """The number of the request that `send` made."""

    def restart(self, which: np.ndarray) -> Arrays:
        request = self.workers.ask("restart", [(which[group],) for group in self.groups])
        return _joined(self.workers.answers(request))

    def send(self, action: np.ndarray) -> None:
        self.step_under_way = self.workers.ask("advance", [(action[group],) for group in self.groups])

    def advance(self, action: np.ndarray) -> tuple[Arrays, Arrays, Arrays]:
        if self.step_under_way is None:
            self.send(action)
        request, self.step_under_way = self.step_under_way, None
        assert request is not None
        reached, outcome, current = map(list, zip(*self.workers.answers(request), strict=True))
        return _joined(reached), _joined(outcome), _joined(current)

    def statistics(self) -> list[list[Moments]]:
        if not self.workers.can_answer():
            return []
        request = self.workers.ask("statistics", [()] * len(self.groups))
        try:
            return list(chain.from_iterable(self.workers.answers(request)))
        except DsrError:
            return []  # A dead worker must not cost the checkpoint. The next step reports it.

    def close(self, *, raise_if_closed: bool = True) -> None:
        self.workers.close()
