"""Finding events in stored play: a replay of random play, or logged episodes."""

from collections.abc import Iterator

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor

from dsr.envs.actions import ACTION_MASK, Amounts
from dsr.envs.base import UNKNOWN
from dsr.methods.subgoals.events.calibration import Sample, calibrated
from dsr.methods.subgoals.events.change_log import Log, Steps
from dsr.methods.subgoals.events.changes import NO_CHANGES, Changes, Watch
from dsr.methods.subgoals.events.events import Events, Transitions
from dsr.methods.subgoals.events.labels import of_logged_play
from dsr.methods.subgoals.events.objects.finding import ObjectSearch
from dsr.methods.subgoals.events.objects.motions import Motions
from dsr.methods.subgoals.events.order import Order
from dsr.methods.subgoals.events.rules.reading import reading_of
from dsr.methods.subgoals.events.rules.rulebook import Rulebook
from dsr.methods.subgoals.events.rules.tries import (
    NO_TRIES,
    Outcomes,
    nothing_carried,
    tries_of,
    with_forbidden,
)
from dsr.methods.subgoals.events.search import extend
from dsr.methods.subgoals.events.triggers import NO_EVENT, event_of

CHUNK, CALIBRATION_STEPS, MOST_FIRST_TRIES = 1024, 4096, 25_000


class StoredPlay:
    """`history` holds states in order. One that is `acted` is followed by its next state."""

    def __init__(self, events: Events, history: TensorDict) -> None:
        self.events, self.history = events, history
        self.acted = history["acted"].numpy()
        self.rows = np.flatnonzero(self.acted)
        self.states = events.states(history)
        self.labels = events.actions.of(history["action"][self.rows])
        self.time = history["step"].numpy()[self.rows].astype(np.int64)
        self.begins = ~np.roll(self.acted, 1)[self.rows]
        self.is_held = ~self.begins & (self.labels == np.roll(self.labels, 1, axis=0)).all(1)

    def _transitions(self, steps: np.ndarray | slice, with_positions: bool = False) -> Transitions:
        """Only examples need the position, which can be as large as the whole observation."""
        rows = self.rows[steps]
        keys = [key for key in self.states if with_positions or key != "position"]
        before, after = ({key: self.states[key][at] for key in keys} for at in (rows, rows + 1))
        return Transitions(before, after, self.labels[steps], self.time[steps] == 0, ~self.acted[rows + 1])

    def _sample(self) -> Sample:
        """Steps from the middle of episodes, if there are any."""
        is_inner = (self.time > 0) & self.acted[self.rows + 1]
        steps = np.flatnonzero(is_inner if is_inner.any() else self.time >= 0)
        steps = np.random.default_rng(0).permutation(steps)[:CALIBRATION_STEPS]
        sample, later = self._transitions(steps), self.rows[steps] + 1 + is_inner[steps]
        beyond = {key: self.states[key][later] for key in sample.after}
        return Sample(sample.before, sample.after, beyond, sample.labels)

    def _chunks(self) -> Iterator[tuple[slice, Transitions]]:
        for start in range(0, len(self.rows), CHUNK):
            yield (chunk := slice(start, start + CHUNK)), self._transitions(chunk)

    def _changes(self) -> Changes:
        chunks = []
        for chunk, steps in self._chunks():
            changes = self.events.changes(steps)
            chunks.append(changes._replace(step=changes.step + chunk.start))
        return Changes(*map(np.concatenate, zip(*chunks, strict=True)))

    def _matches(self, changes: Changes) -> np.ndarray:
        matches = self.events.triggers.matches(changes, self.labels[:, 0], self.time == 0)
        for chunk, steps in self._chunks() if self.events.needs_reading else ():
            matches[chunk] = np.minimum(matches[chunk], self.events.matches(steps, NO_CHANGES))
        return matches

    def _gather_tries(self, matches: np.ndarray) -> None:
        book, carried = self.events.rulebook, nothing_carried(1)
        assert book
        book.tries, terminated = NO_TRIES, self.history["terminated"].numpy()[self.rows]
        for chunk, steps in self._chunks():
            unpaid = np.full(len(steps.labels), np.nan)
            outcomes = Outcomes(
                steps.labels[:, 0], matches[chunk], self.begins[chunk], terminated[chunk], unpaid
            )
            mask = self.history[ACTION_MASK][self.rows[chunk]] if ACTION_MASK in self.history else None
            tries = tries_of(book.reading, *self.events.seen(steps), outcomes, carried)
            tries = tries._replace(time=self.time[chunk].astype(np.int32))
            book.add([with_forbidden(book.reading, tries, self.events.actions.allowed(mask, tries.size))])
            if book.tries.size > 2 * MOST_FIRST_TRIES:
                book.thin(MOST_FIRST_TRIES)

    def fit_rules(self, changes: Changes | None = None, searches: bool = False) -> np.ndarray:
        """Give each event its rule. If it `searches`, rules reveal more events. Returns each step's event."""
        events, changes = self.events, changes or self._changes()
        assert events.watch
        if not (events.rulebook and events.settled):
            sample = self._sample()
            events.rulebook = Rulebook(reading_of(events.watch, sample.before, sample.after, sample.labels))
        self._gather_tries(matches := self._matches(changes))
        if searches and events.rulebook.weed_out(events.known, events.settled):
            events.refresh()
            self._gather_tries(matches := self._matches(changes))
        events.rulebook.fit(events.known, searches and events.actions.can_be_quiet)
        events.refresh()
        if events.needs_reading:  # Each try must know which of the new events came before it.
            self._gather_tries(matches := self._matches(changes))
            events.rulebook.fit(events.known, searches=False)
        return event_of(matches)

    def _log(self, changes: Changes, watch: Watch, features: Tensor | None) -> Log:
        mask = self.history[ACTION_MASK][self.rows] if ACTION_MASK in self.history else None
        probabilities = self.events.actions.of_random_play(self.labels, self.is_held, watch.is_quiet, mask)
        clock, episode = np.arange(len(self.rows)), self.begins.cumsum()
        if features is not None:
            needed = np.unique(changes.step)
            probabilities[needed] = of_logged_play(
                features[self.rows], self.labels, episode, needed, watch.is_quiet
            )
        hold = self.time[np.maximum.accumulate(clock * ~self.is_held)]
        steps = Steps(self.labels, probabilities, episode, self.time, hold, clock)
        return Log.of(steps, changes).with_fleeting_marked(watch)

    @torch.no_grad()
    def find_events(self, features: Tensor | None = None, by_rules: bool = True) -> np.ndarray:
        """Returns, for each state, the event that led to it. Give its `features` if the policy is unknown.

        Events are found anew each time, so the result does not depend on when checkpoints fell. Only those
        of a finished run that is being extended are settled, and keep their ids.
        """
        events = self.events
        del events.known[events.settled :]
        events.things = [thing for thing in events.things if thing.event < events.settled]
        events.examples = {index: each for index, each in events.examples.items() if index < events.settled}
        if not (events.watch and events.settled):
            events.watch = calibrated(events.spec, self._sample(), features is not None)
        watch = events.watch
        if by_rules and isinstance(events.spec.action, Amounts) and "vector" in self.states:
            ObjectSearch(events, self.motions()).find_objects()
        changes = self._changes()
        extend(
            events.known,
            self._log(changes, watch, features),
            watch,
            len(self.rows),
            is_logged=features is not None,
        )
        events.refresh()
        happened = self.fit_rules(changes, searches=by_rules and features is None)
        events.discovered = len(events)
        self._describe(happened)
        reached = np.full(len(self.acted), NO_EVENT)
        reached[self.rows + 1] = happened
        return reached

    def motions(self) -> Motions:
        return Motions(self.events.spec, self.states["vector"], self.rows, self.time)

    def find_switches(self, search: ObjectSearch, body: list[int]) -> None:
        """Add the events that their conditions reveal, in the play of any policy. `body` is its position."""
        changes = self._changes()
        search.find_switches(changes, event_of(self._matches(changes)), body)
        self._describe(event_of(self._matches(changes)))

    def _describe(self, happened: np.ndarray) -> None:
        events = self.events
        for index, step in zip(*np.unique(happened, return_index=True), strict=True):
            if index != NO_EVENT:
                example = self._transitions(np.array([step]), with_positions=True).example(0)
                events.examples.setdefault(int(index), example)
        events.order = Order.empty()
        starts = np.flatnonzero(self.begins)
        for start, episode in zip(starts, np.split(happened, starts[1:]), strict=True):
            if self.time[start] == 0:  # Otherwise the replay has lost its start.
                success = self.history["success"][self.rows[start]] if "success" in self.history else UNKNOWN
                has_terminated = self.history["terminated"][self.rows[start + len(episode) - 1]]
                ending = int(episode[-1]) if has_terminated else NO_EVENT
                events.order.add(episode[episode != NO_EVENT].tolist(), len(events), int(success), ending)
