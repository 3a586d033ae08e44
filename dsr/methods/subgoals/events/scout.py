"""Finding more events while an agent learns, since random play never gets far."""

from typing import Any

import numpy as np
import torch
from tensordict import TensorDict

from dsr import ranks
from dsr.envs.actions import ACTION_MASK
from dsr.envs.base import UNKNOWN
from dsr.methods.subgoals.events.change_log import Log, Steps
from dsr.methods.subgoals.events.changes import Changes
from dsr.methods.subgoals.events.events import Events, Transitions
from dsr.methods.subgoals.events.rules.tries import Outcomes, Tries, nothing_carried, tries_of, with_forbidden
from dsr.methods.subgoals.events.search import extend
from dsr.methods.subgoals.events.triggers import NO_EVENT, event_of

STEPS_BETWEEN_SEARCHES, LEAST_STEPS_OF_AN_ENV = 4096, 32
"""Each rank takes this many steps between searches, and each env enough to show which changes last."""
SEARCHES_BETWEEN_FITS = 8
CHANGES_OF_A_KEY = 128
"""The log keeps this many of each key's unexplained changes, and as many of those on an event's steps."""


class Scout:
    """It logs one rank's steps in `state`, which holds only what a checkpoint can.

    At each search all ranks pool their logs, so all find the same events and give them the same ids.
    A policy's events are found from the probabilities of its actions. A planner has none, and experiments
    instead, so its events are found by their rules. So are a policy's once rules have revealed any, since the
    log lacks those events' keys, and would show them again.
    """

    def __init__(self, events: Events, state: dict[str, Any]) -> None:
        self.events, self.state = events, state

    def observe(self, batch: TensorDict, transitions: Transitions, changes: Changes) -> None:
        """The batch has `prize` where a planner serves a task, and is `planned` if a planner has acted."""
        envs, length = batch.batch_size
        if not self.state:
            self._begin(envs)
        events, state = self.events, self.state
        matches = events.matches(transitions, changes)
        happened = event_of(matches)
        if events.rulebook:
            self._keep_tries(batch, transitions, matches)
        self._keep_examples(happened, transitions)
        self._follow_episodes(batch, happened.reshape(envs, length))
        state["clock"] += envs * length
        if "planned" in batch:
            return
        if not events.needs_reading:
            state["logs"].append(_saveable(Log.of(self._steps(batch, transitions), changes)))
        if state["clock"] - state["searched_at"] >= max(STEPS_BETWEEN_SEARCHES, LEAST_STEPS_OF_AN_ENV * envs):
            self.refit(searches=True) if events.needs_reading else self.search()

    def _keep_tries(self, batch: TensorDict, transitions: Transitions, matches: np.ndarray) -> None:
        events, state = self.events, self.state
        assert events.rulebook
        prize = batch["prize"].flatten().cpu().numpy() if "prize" in batch else np.full(len(matches), np.nan)
        terminated = batch["next", "terminated"].flatten().cpu().numpy()
        outcomes = Outcomes(transitions.labels[:, 0], matches, transitions.is_first, terminated, prize)
        carried = state.setdefault("carried", torch.from_numpy(nothing_carried(len(batch))))
        tries = tries_of(events.rulebook.reading, *events.seen(transitions), outcomes, carried.numpy())
        mask = batch[ACTION_MASK].flatten(0, 1).cpu() if ACTION_MASK in batch else None
        tries = with_forbidden(events.rulebook.reading, tries, events.actions.allowed(mask, tries.size))
        state.setdefault("tries", []).append([torch.tensor(column) for column in tries])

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
        clock = np.full(envs * length, (self.state["clock"] - envs * length) * ranks.world_size())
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
        """Look for events in the log of changes. All ranks call this together."""
        events, state = self.events, self.state
        assert events.watch
        own = Log.joined(list(map(_restored, state["logs"]))).with_fleeting_marked(events.watch)
        state["logs"], logs = [_saveable(self._trimmed(own))], []
        for rank, log in enumerate(map(_restored, shared := self._pool(state["logs"][0]))):
            episode = log.steps.episode * len(shared) + rank
            logs.append(log._replace(steps=log.steps._replace(episode=episode)))
        searches, known = state["clock"] // STEPS_BETWEEN_SEARCHES, len(events)
        extend(events.known, Log.joined(logs), events.watch, state["clock"] * len(shared), searches)
        events.refresh()
        if book := events.rulebook:
            for event in events.known[known:]:
                book.forget_unexplained(event.action)
            # No action depends on the rules here, so they are fitted only now and then.
            if len(events) > known or searches % SEARCHES_BETWEEN_FITS == 0:
                book.fit(events.known, searches=False)
            book.thin()

    def refit(self, searches: bool) -> None:
        """Fit the rules anew. If it `searches`, they may reveal more events. All ranks call this together."""
        assert self.events.rulebook
        self._pool(None)
        self.events.rulebook.fit(self.events.known, searches)
        self.events.refresh()

    def _pool(self, more: Any) -> list[Any]:
        """Share the tries, episodes and examples since the last search. Returns each rank's `more`."""
        events, state = self.events, self.state
        shared = ranks.gather((more, state.get("tries", []), state["finished"], state["examples"]))
        state.update(tries=[], finished=[], examples={}, searched_at=state["clock"])
        for _, tries, finished, examples in shared:
            if events.rulebook:
                events.rulebook.add([Tries(*(column.numpy() for column in each)) for each in tries])
            for episode in finished:
                events.order.add(**episode)
            for index, sides in examples.items():
                before, after = ({key: value.numpy() for key, value in side.items()} for side in sides)
                events.examples.setdefault(index, (before, after))
        return [each[0] for each in shared]

    def _trimmed(self, log: Log) -> Log:
        """Otherwise the many steps that collect wood would crowd out the few that spend it."""
        happened = event_of(
            self.events.triggers.matches(log.changes, log.steps.labels[:, 0], log.steps.time == 0)
        )
        # Without its event's key, a step would look unexplained, and its other changes like a new event.
        explains = np.isin(log.changes.key, [key for event in self.events.known for key in event.keys])
        return log.newest(CHANGES_OF_A_KEY, happened[log.changes.step] != NO_EVENT, explains)


def _saveable(log: Log) -> list[torch.Tensor]:
    return [torch.tensor(column) for column in (*log.steps, *log.changes, log.is_fleeting)]


def _restored(saved: list[torch.Tensor]) -> Log:
    columns, split = [column.numpy() for column in saved], len(Steps._fields)
    return Log(Steps(*columns[:split]), Changes(*columns[split:-1]), columns[-1])
