"""From the evidence about keys to events.

One deed changes several factors: picking up a key fills the hand and empties a cell. So events are taken one
at a time, and each explains its steps, which then count for no other key.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dsr.methods.subgoals.events.calibration import SELDOM_RATE
from dsr.methods.subgoals.events.change_log import Log
from dsr.methods.subgoals.events.changes import (
    PIXEL,
    SYMBOL,
    TEXT,
    Watch,
    factor_of,
    has_direction,
    is_rise,
    reverse_of,
)
from dsr.methods.subgoals.events.evidence import FEWEST_CHANGES, Evidence, Verdict
from dsr.methods.subgoals.events.labels import MOST_ACTIONS

ANY_ACTION = MOST_ACTIONS
MOST_EVENTS = 256
SURE = 0.9
"""The least confidence that a change depends on the action."""
CAUSED_IN_AN_EVENT, CAUSED_IN_A_SIGN = 0.85, 0.95
"""The share of a change's occurrences that a quiet action must cause, for an event and for a sign of one."""
LEAST_NATS = 0.01
"""What a lasting change must tell about the action, since long play makes the faintest link significant."""
LASTING = 0.8
"""The share of an event's occurrences that must not be fleeting, unless one quiet action causes it."""
UNTESTED, FEWEST_UNTESTED = 0.5, 5
"""The score of an event that is taken on trust, and how often it must have happened."""
FLEETING = 0.15
"""A change of a pixel that lasts on less than this share of its occurrences is no event of any action."""
SHARED_STEPS = 1 / 3
"""A change is a sign of an event if it shares so many steps with it. A trimmed log shows at most half."""
ABOUT_ONCE = 1.2
"""A change that comes at most this often in an episode is seldom, however short episodes are."""


@dataclass
class Event:
    action: int
    """The label of the quiet action that causes it, or `ANY_ACTION`."""
    keys: list[int]
    """The changes that show it. The first gives it its name, and the others are pixels beside that one."""
    signs: list[int]
    """Changes that come with it. They show it where its keys fail, as an amount does at its cap."""
    score: float
    is_delayed: bool = False
    """It comes by itself, some time after another event, wherever the agent is."""
    has_own_keys: bool = False
    """A rule has revealed some of its keys or signs. Only a `Reading` gives those."""


def extend(
    events: list[Event], log: Log, watch: Watch, clock: int, searches: int = 1, is_logged: bool = False
) -> None:
    """Add the events that the log shows to those that are known.

    `clock` and `searches` are the numbers of steps and of searches so far.
    """
    evidence = Evidence(log, watch)
    if not len(evidence.keys):
        return
    search = _Search(evidence, clock, searches)
    if is_logged and evidence.is_policy_sure():
        search.allow_for_habits()
    search.raise_scores(events)
    for event in events:
        search.explain(event)
    while len(events) < MOST_EVENTS and (found := search.next_event()):
        search.explain(found)
        if twin := next((event for event in events if _are_one_region(event, found, watch)), None):
            twin.keys += found.keys
        elif known := next((event for event in events if search.is_sign_of(event, found)), None):
            known.signs += found.keys
        else:
            events.append(found)


def _are_one_region(known: Event, found: Event, watch: Watch) -> bool:
    """Does one action change pixels in one place? A digit's next value may share no pixel with the last."""
    old, new = (factor_of(np.array(event.keys)) for event in (known, found))
    if known.action != found.action or known.has_own_keys:
        return False
    if not watch.types[old[0]] == watch.types[new[0]] == PIXEL:
        return False
    if not (watch.is_slow[old[0]] and watch.is_slow[new[0]]):
        return bool(watch.is_slow[old[0]] == watch.is_slow[new[0]])  # A view that scrolls is one region.
    image = watch.factors.part_of(old[0])
    region, points = (np.transpose(np.unravel_index(each - image.first, image.shape)) for each in (old, new))
    return bool(((region.min(0) - 1 <= points) & (points <= region.max(0) + 1)).all(1).any())


class _Search:
    def __init__(self, evidence: Evidence, clock: int, searches: int) -> None:
        watch, steps, self.searches = evidence.watch, evidence.steps, searches
        self.evidence, self.watch, self.action = evidence, watch, steps.labels[:, 0]
        self.types, self.is_slow = watch.types[evidence.factors], watch.is_slow[evidence.factors]
        self.is_open = steps.time > 0
        """The steps that no event explains yet. An episode's first step may still belong to its reset."""
        self.is_free = np.ones((len(evidence.keys), len(watch.is_quiet) + 1), bool)
        """For each key and action, whether no event has it yet. The last column is for any action."""
        self.is_free[evidence.is_undoing()] = False
        self.is_once = evidence.times_in_an_episode() <= ABOUT_ONCE
        # A message is gone by the next step. It marks a deed only if it is not repeated.
        self.is_seldom = (
            self.is_once[:, None] | (evidence.rates(clock) < SELDOM_RATE) & (self.types != TEXT)[:, None]
        )
        self.lasting_share = evidence.lasting_share()
        self.lasts = self.is_slow & self.is_seldom.all(1) & (self.lasting_share >= LASTING)
        self.lasts &= has_direction(evidence.keys)
        self.is_trusted = np.zeros(len(evidence.keys), bool)
        # What a quiet action does to a slow pixel must sometimes stay, or it is only a shot that flies.
        self.is_free[(self.types == PIXEL) & self.is_slow & (self.lasting_share < FLEETING)] = False

    def allow_for_habits(self) -> None:
        """A good policy that was logged tries nothing else, so there is little evidence, and that is unsound.

        A change that it makes once in an episode, for good, is then taken on trust. Other changes of pixels
        are not taken at all, since they are mostly its own sprite.
        """
        self.is_trusted = self.lasts & self.is_once & ~self.evidence.is_punctual()
        self.is_trusted &= (self.types != PIXEL) | (self.evidence.changes_of_its_factor() <= 2 * ABOUT_ONCE)
        self.is_free[self.types == PIXEL, :-1] = False
        self.lasts = np.zeros_like(self.lasts)

    def raise_scores(self, events: list[Event]) -> None:
        """An event is taken as soon as it is likely, and later evidence can make it surer."""
        unsure = [event for event in events if event.score < 0.99 and event.keys[0] in self.evidence.keys]
        for event in unsure:
            key = int(np.searchsorted(self.evidence.keys, event.keys[0]))
            if event.action == ANY_ACTION:
                score = self._first_verdict_of_any.confidence[key] * self.lasting_share[key]
            else:
                confidence, caused = (column[key, event.action] for column in self._first_verdict_of_quiet)
                score = confidence * caused
            event.score = max(event.score, float(score))

    @cached_property
    def _first_verdict_of_any(self) -> Verdict:
        return self.evidence.of_any_action(self.is_open, self.searches)

    @cached_property
    def _first_verdict_of_quiet(self) -> Verdict:
        return self.evidence.of_quiet_actions(self.is_open)

    def next_event(self) -> Event | None:
        return self._of_a_quiet_action() or self._of_any_action() or self._of_a_habit()

    def _of_a_quiet_action(self) -> Event | None:
        if not self.watch.is_quiet.any():
            return None
        verdict, counts = self.evidence.of_quiet_actions(self.is_open), self.evidence.counts(self.is_open)
        is_fit = (
            self.is_free[:, :-1] & self.is_seldom & (verdict.confidence >= SURE) & (counts >= FEWEST_CHANGES)
        )
        keys, actions = np.nonzero(is_fit & (verdict.strength >= CAUSED_IN_AN_EVENT))
        if not len(keys):
            return None
        best = self._first_choice(keys, counts[keys, actions])
        action = int(actions[best])
        score = verdict.confidence[keys[best], action] * verdict.strength[keys[best], action]
        return self._event(
            keys[best], action, score, (is_fit & (verdict.strength >= CAUSED_IN_A_SIGN))[:, action]
        )

    def _of_any_action(self) -> Event | None:
        if not self.lasts.any():
            return None
        verdict = self.evidence.of_any_action(self.is_open, self.searches)
        is_fit = (
            self.is_free[:, -1] & self.lasts & (verdict.confidence >= SURE) & (verdict.strength >= LEAST_NATS)
        )
        if not len(keys := np.flatnonzero(is_fit)):
            return None
        counts = self.evidence.counts(self.is_open).sum(1)
        best = keys[self._first_choice(keys, counts[keys])]
        score = verdict.confidence[best] * self.lasting_share[best]
        return Event(ANY_ACTION, [int(self.evidence.keys[best])], [], float(score))

    def _of_a_habit(self) -> Event | None:
        if not self.is_trusted.any():
            return None
        counts = self.evidence.has_key @ self.is_open.astype(np.float32)
        is_fit = self.is_free[:, -1] & self.is_trusted & (counts >= FEWEST_UNTESTED)
        if not len(keys := np.flatnonzero(is_fit)):
            return None
        best = keys[self._first_choice(keys, counts[keys])]
        return Event(ANY_ACTION, [int(self.evidence.keys[best])], [], UNTESTED)

    def _on_boards(self) -> np.ndarray:
        return self.watch.board_widths[self.evidence.factors] > 0

    def _first_choice(self, keys: np.ndarray, counts: np.ndarray) -> int:
        """Which of these keys to take next: a slow factor's, and then the one that explains most steps.

        On a still board the rarest comes first, so that a push onto a target is told from any push. Between
        equals, a gain is named rather than its cost.
        """
        generality = np.where(self._on_boards()[keys], 1 / counts, counts)
        values = self.evidence.keys[keys]
        return int(np.lexsort((is_rise(values), ~has_direction(values), generality, self.is_slow[keys]))[-1])

    def _event(self, key: int, action: int, score: float, may_join: np.ndarray) -> Event:
        """Build an event from `key`, and from the keys that `may_join` and that mostly fall on its steps.

        Slow pixels become keys and draw in more, since each value of a digit changes other pixels. Keys that
        are no pixels become signs.
        """
        evidence, members = self.evidence, [key]
        is_considered = self.is_open & self._has_action(action)
        totals = evidence.has_key @ is_considered.astype(np.float32)
        while True:
            is_covered = is_considered & (evidence.has_key[members].sum(0) > 0)
            joins = may_join & (evidence.has_key @ is_covered.astype(np.float32) > totals / 2)
            joins[members] = False
            if not (pixels := np.flatnonzero(joins & self.is_slow & (self.types == PIXEL)).tolist()):
                break
            members += pixels
        signs = joins & (self.types != PIXEL)  # The noise of many pixels would add up.
        return Event(action, evidence.keys[members].tolist(), evidence.keys[signs].tolist(), float(score))

    def _has_action(self, action: int) -> np.ndarray:
        return (self.action == action) | (action == ANY_ACTION)

    def is_sign_of(self, known: Event, found: Event) -> bool:
        """Is the new event often on a known one's steps? Then it shows that one where its keys fail."""
        evidence, is_new = self.evidence, self.evidence.keys == found.keys[0]
        if found.action != known.action or found.action == ANY_ACTION:
            return False
        if (self._on_boards() | (self.types == PIXEL))[is_new].any():
            return False
        steps = (evidence.has_key[is_new].sum(0) > 0) & self._has_action(found.action)
        has_known = evidence.has_key[np.isin(evidence.keys, known.keys)].sum(0) > 0
        return bool(has_known[steps].mean() >= SHARED_STEPS)

    def explain(self, event: Event) -> None:
        """Close the event's steps, and those that undo it, as dropping a key undoes picking it up."""
        evidence = self.evidence
        has_event = evidence.has_key[np.isin(evidence.keys, event.keys)].sum(0) > 0
        self.is_open &= ~(has_event & self._has_action(event.action))
        column = -1 if event.action == ANY_ACTION else event.action
        self.is_free[np.isin(evidence.keys, event.keys + event.signs), column] = False
        is_undoing = (evidence.keys == reverse_of(np.array(event.keys[0]))) & (self.types == SYMBOL)
        self.is_open &= evidence.has_key[is_undoing].sum(0) == 0
