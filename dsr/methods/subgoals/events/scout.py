"""Finding more events while an agent learns, since random play never gets far."""

from typing import Any

import numpy as np
import torch
from tensordict import TensorDict

from dsr import ranks
from dsr.envs.base import UNKNOWN
from dsr.methods.subgoals.events.change_log import Log, Steps
from dsr.methods.subgoals.events.changes import Changes
from dsr.methods.subgoals.events.events import Events, Transitions
from dsr.methods.subgoals.events.search import extend
from dsr.methods.subgoals.events.triggers import NO_EVENT

STEPS_BETWEEN_SEARCHES, LEAST_STEPS_OF_AN_ENV = 4096, 32
"""Each rank takes this many steps between searches, and each env enough to show which changes last."""
CHANGES_OF_A_KEY = 128
"""The log keeps this many of each key's unexplained changes, and as many of those on an event's steps."""


class Scout:
    """It logs one rank's changes in `state`, which holds only what a checkpoint can.

    At each search all ranks pool their logs, so all find the same events and give them the same ids.
    """

    def __init__(self, events: Events, state: dict[str, Any]) -> None:
        self.events, self.state = events, state

    def observe(
        self, batch: TensorDict, transitions: Transitions, changes: Changes, happened: np.ndarray
    ) -> None:
        """`happened` [envs, time] holds the index of each step's event."""
        envs, length = batch.batch_size
        if not self.state:
            self._begin(envs)
        state = self.state
        steps = self._steps(batch, transitions)
        state["logs"].append(_saveable(Log.of(steps, changes)))
        self._keep_examples(happened.ravel(), transitions)
        self._follow_episodes(batch, happened)
        state["clock"] += envs * length
        if state["clock"] - state["searched_at"] >= max(STEPS_BETWEEN_SEARCHES, LEAST_STEPS_OF_AN_ENV * envs):
            self.search()

    def _begin(self, envs: int) -> None:
        self.state.update(clock=0, searched_at=0, logs=[], finished=[], examples={})
        self.state["episodes"] = [{"happened": [], "known": 0} for _ in range(envs)]
        self.state["counters"] = torch.stack([torch.arange(envs), *torch.zeros(2, envs, dtype=torch.int64)])
        self.state["labels"] = torch.zeros(envs, len(self.events.actions.sizes), dtype=torch.int64)

    def _steps(self, batch: TensorDict, transitions: Transitions) -> Steps:
        envs, length = batch.batch_size
        labels, is_first = (
            transitions.labels.reshape(envs, length, -1),
            transitions.is_first.reshape(envs, length),
        )
        counters, last_labels = self.state["counters"].numpy(), self.state["labels"].numpy()
        episode, time, hold = counters
        columns = np.zeros((3, envs, length), np.int64)
        for t in range(length):
            episode += envs * is_first[:, t]
            time[:] = (time + 1) * ~is_first[:, t]
            hold[:] = np.where(is_first[:, t] | (labels[:, t] != last_labels).any(1), time, hold)
            last_labels[:] = labels[:, t]
            columns[..., t] = counters
        probabilities = self.events.actions.of_learner(batch).astype(np.float32)
        clock = np.full(envs * length, self.state["clock"] * ranks.world_size())
        return Steps(transitions.labels, probabilities, *columns.reshape(3, -1), clock)  # type: ignore[call-arg]

    def _keep_examples(self, happened: np.ndarray, transitions: Transitions) -> None:
        for index in set(happened.tolist()) - {NO_EVENT, *self.events.examples, *self.state["examples"]}:
            sides = transitions.example(int(np.argmax(happened == index)))
            self.state["examples"][index] = [{key: torch.tensor(side[key]) for key in side} for side in sides]

    def _follow_episodes(self, batch: TensorDict, happened: np.ndarray) -> None:
        reached, episodes = batch["next"], self.state["episodes"]
        is_first, done = (flags.squeeze(-1).cpu().numpy() for flags in (batch["is_init"], reached["done"]))
        for env, t in np.argwhere(is_first | done | (happened != NO_EVENT)).tolist():
            if is_first[env, t]:
                episodes[env] = {"happened": [], "known": len(self.events)}
            if happened[env, t] != NO_EVENT:
                episodes[env]["happened"].append(int(happened[env, t]))
            if done[env, t]:
                success = int(reached["success"][env, t]) if "success" in reached else UNKNOWN
                ending = int(happened[env, t]) if reached["terminated"][env, t] else NO_EVENT
                self.state["finished"].append(episodes[env] | {"success": success, "ending": ending})

    def search(self) -> None:
        """All ranks call this together."""
        events, state = self.events, self.state
        assert events.watch
        own = Log.joined(list(map(_restored, state["logs"]))).with_fleeting_marked(events.watch)
        own = self._trimmed(own)
        shared = ranks.gather((_saveable(own), state["finished"], state["examples"]))
        state.update(logs=[_saveable(own)], finished=[], examples={}, searched_at=state["clock"])
        logs = []
        for rank, (saved, finished, examples) in enumerate(shared):
            log = _restored(saved)
            logs.append(
                log._replace(steps=log.steps._replace(episode=log.steps.episode * len(shared) + rank))
            )
            for episode in finished:
                events.order.add(**episode)
            for index, sides in examples.items():
                before, after = ({key: value.numpy() for key, value in side.items()} for side in sides)
                events.examples.setdefault(index, (before, after))
        searches = state["clock"] // STEPS_BETWEEN_SEARCHES
        extend(events.known, Log.joined(logs), events.watch, state["clock"] * len(shared), searches)
        events.refresh()

    def _trimmed(self, log: Log) -> Log:
        """Otherwise the many steps that collect wood would crowd out the few that spend it."""
        happened = self.events.triggers.events(log.changes, log.steps.labels[:, 0], log.steps.time == 0)
        # Without its event's key, a step would look unexplained, and its other changes like a new event.
        explains = np.isin(log.changes.key, [key for event in self.events.known for key in event.keys])
        return log.newest(CHANGES_OF_A_KEY, happened[log.changes.step] != NO_EVENT, explains)


def _saveable(log: Log) -> list[torch.Tensor]:
    return [torch.tensor(column) for column in (*log.steps, *log.changes, log.is_fleeting)]


def _restored(saved: list[torch.Tensor]) -> Log:
    columns, split = [column.numpy() for column in saved], len(Steps._fields)
    return Log(Steps(*columns[:split]), Changes(*columns[split:-1]), columns[-1])
