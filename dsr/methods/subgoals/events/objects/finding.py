"""Finding objects, and giving each the event of its moving.

An object's position is a few entries side by side that mostly rest, and that stay where they have been moved.
It counts only if some condition tells when it starts to move, which excludes what moves by itself.
"""

import numpy as np

from dsr.envs.goals import ACHIEVED, DESIRED, entries_under
from dsr.envs.observations import vector_slices
from dsr.methods.subgoals.events.changes import AMOUNT, Changes, factor_of, key_of
from dsr.methods.subgoals.events.equations import confidence, split_information
from dsr.methods.subgoals.events.events import Events
from dsr.methods.subgoals.events.objects.conditions import (
    FEWEST_STARTS,
    Pairing,
    all_hold,
    contrast_of,
    fit_conditions,
)
from dsr.methods.subgoals.events.objects.motions import Motions
from dsr.methods.subgoals.events.objects.thing import LEAST_MOVE, Thing
from dsr.methods.subgoals.events.search import ANY_ACTION, MOST_EVENTS, Event
from dsr.methods.subgoals.events.triggers import NO_EVENT

LONGEST_POSITION = 3
ENOUGH_STARTS = 100
"""Conditions that rest on this many starts are not fitted again. A skilled agent shows few failures."""
LEAST_AGREEMENT = 0.2
"""An object goes where its hand goes: the mean cosine between their steps is at least this."""
GLIDING = 0.2
"""At least this share of an object's moves follow another. What only jumps is an ordinary event."""


class ObjectSearch:
    """It adds to the `events`' things, and refits the conditions of those that it has more starts of."""

    def __init__(self, events: Events, motions: Motions) -> None:
        assert events.watch
        self.events, self.watch, self.motions = events, events.watch, motions
        self.parts = [list(range(each.start, each.stop)) for _, each in vector_slices(events.spec.fields)]
        self.factors = {
            entry: part.first + entry - part.entries.start
            for part in self.watch.factors.parts
            if part.form == "amounts"
            for entry in range(part.entries.start, part.entries.stop)
        }
        self.is_free = motions.is_amount.copy()
        """The entry belongs to no object."""

    def find_objects(self) -> None:
        motions = self.motions
        objects = [thing for thing in self.events.things if thing.entries]
        self.is_free[[entry for thing in objects for entry in thing.entries]] = False
        for thing in objects:
            self._claim(thing)
        for thing in objects:
            self._fit_object(thing)
        achieved = entries_under(self.events.spec.fields, ACHIEVED)
        may_be_a_position = motions.is_resting & motions.is_real & motions.lasts
        candidates = np.flatnonzero(may_be_a_position).tolist()
        for entry in sorted(candidates, key=lambda each: each not in achieved):
            if not (self.is_free[entry] and may_be_a_position[entry]) or len(self.events) == MOST_EVENTS:
                continue
            thing = Thing(self._position_from(entry, may_be_a_position, entry in achieved), unit=0)
            moves = motions.moves(thing.entries)
            may_be_a_position &= ~motions.go_with(moves)
            if (moves[1:] & moves[:-1]).sum() >= GLIDING * moves.sum() and (score := self._fit_object(thing)):
                self._claim(thing)
                self._add_event(thing, score)
        self.events.refresh()

    def _position_from(self, first: int, may_be_a_position: np.ndarray, is_achieved: bool) -> list[int]:
        """A small part of `achieved_goal` is taken whole. Else the next entries join if they move too."""
        part = next(part for part in self.parts if first in part)
        if is_achieved and len(part) <= LONGEST_POSITION and not self.motions.is_busy[part].any():
            return part
        joins = may_be_a_position & self.is_free & self.motions.go_with(self.motions.moves([first]))
        entries = [first]
        while len(entries) < LONGEST_POSITION and entries[-1] < part[-1] and joins[entries[-1] + 1]:
            entries.append(entries[-1] + 1)
        return entries

    def _claim(self, thing: Thing) -> None:
        """Only its position is watched from now on, or its angle and speed would become events too.

        Members are chosen anew in each search. A neighbour may so far have moved only when this thing did.
        """
        motions = self.motions
        may_join = self.is_free & motions.is_resting & motions.is_real
        joins = may_join & motions.go_with(motions.moves(thing.entries))
        thing.members = sorted({*thing.entries, *np.flatnonzero(joins).tolist()})
        self.is_free[thing.members] = False
        for entry in thing.members:
            factor = self.factors[entry]
            self.watch.under_any[factor] = self.watch.under_quiet[factor] = entry in thing.entries
            self.watch.types[factor] = AMOUNT
        self.watch.thresholds[[self.factors[entry] for entry in thing.entries]] = LEAST_MOVE * thing.unit

    def _fit_object(self, thing: Thing) -> float:
        motions, length = self.motions, len(thing.entries)
        hands = motions.runs(motions.is_busy & self.is_free, length) if length > 1 else []
        hands = [hand for hand in hands if motions.agreement(thing.entries, hand) > LEAST_AGREEMENT]
        score = self._fit(thing, motions.moves(thing.entries), [(hand, thing.entries) for hand in hands])
        if score:
            thing.unit = max(thing.unit, motions.unit_of(thing.hand or thing.entries))
        return score

    def _fit(self, thing: Thing, moves: np.ndarray, pairings: list[Pairing]) -> float:
        """Returns the confidence in its new conditions, or 0 if it keeps those that it has."""
        motions = self.motions
        starts, rests = motions.starts_and_rests(moves)
        if thing.starts >= min(ENOUGH_STARTS, starts.sum()):
            return 0
        contrast = contrast_of(motions.before, motions.times, starts, rests)
        entries = np.flatnonzero(motions.is_busy & self.is_free).tolist()
        if not (conditions := fit_conditions(contrast, pairings, entries)):
            return 0
        thing.conditions, thing.starts = conditions, int(starts.sum())
        thing.chance = float(starts[all_hold(conditions, motions.before) & (starts | rests)].mean())
        return float(
            confidence(split_information(*contrast.counts(conditions)), len(entries) + len(pairings))
        )

    def _add_event(self, thing: Thing, score: float) -> None:
        """An event that one of its entries has already given becomes the object's, and keeps its id."""
        known, factors = self.events.known, np.array([self.factors[entry] for entry in thing.entries])
        keys = np.r_[key_of(factors, np.array(0), np.array(1)), key_of(factors, np.array(1), np.array(0))]
        members = [self.factors[entry] for entry in thing.members]
        same = (index for index, event in enumerate(known) if factor_of(np.array(event.keys[0])) in members)
        thing.event = next(same, len(known))
        known[thing.event : thing.event + 1] = [Event(ANY_ACTION, keys.tolist(), [], score)]
        self.events.examples.pop(thing.event, None)
        self.events.things = [each for each in self.events.things if each.event != thing.event] + [thing]

    def find_switches(self, changes: Changes, happened: np.ndarray, body: list[int]) -> None:
        """Fit conditions to the other events. A flag or count that changes under some is a new one."""
        events, motions = self.events, self.motions
        anchors = motions.runs(motions.is_real & ~motions.is_busy, len(body))
        pairings = [(body, anchor) for anchor in anchors]
        for index in range(len(events)):
            thing = events.thing_of(index) or Thing([], event=index)
            is_new = not thing.conditions
            if not thing.entries and self._fit(thing, happened == index, pairings) and is_new:
                events.things.append(thing)
        desired = entries_under(events.spec.fields, DESIRED)
        no_flags = [
            factor for entry, factor in self.factors.items() if motions.is_real[entry] or entry in desired
        ]
        is_explained = happened != NO_EVENT
        for key in np.unique(changes.key[~np.isin(changes.cell, no_flags)]).tolist():
            has_changed = np.isin(np.arange(len(happened)), changes.step[changes.key == key]) & ~is_explained
            if has_changed.sum() < FEWEST_STARTS or len(events) == MOST_EVENTS:
                continue
            if score := self._fit(thing := Thing([], event=len(events)), has_changed, pairings):
                events.known.append(Event(ANY_ACTION, [key], [], score))
                events.things.append(thing)
                is_explained |= has_changed
        events.refresh()
