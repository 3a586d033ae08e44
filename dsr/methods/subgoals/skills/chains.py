"""Chaining rules backwards: what must be done, and in what order, before a rule's conditions hold."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from dsr.methods.subgoals.events.rules.rule import Condition, Rule
from dsr.methods.subgoals.events.rules.rulebook import Rulebook

MOST_TRIALS = 2000
"""A search gives up after trying so many rules."""


@dataclass
class State:
    """What a plan changes."""

    entries: list[float]
    built: set[int]
    """The built tiles that are at hand."""
    had: set[int]

    def copy(self) -> "State":
        return State(list(self.entries), set(self.built), set(self.had))

    def meets(self, condition: Condition) -> bool:
        if condition.kind == "after":
            return condition.values[0] in self.had
        if condition.is_of_tiles:
            return not self.built.isdisjoint(condition.values)
        return condition.accepts(self.entries[condition.entry])

    def apply(self, rule: Rule) -> None:
        for entry, is_added, value in rule.effects:
            self.entries[entry] = self.entries[entry] + value if is_added else value
        self.built.add(rule.made)
        self.had.add(rule.event)


class Chains:
    """A rule's *prerequisites* are its conditions on what is held or built, not on where the agent is."""

    def __init__(self, book: Rulebook) -> None:
        self.book = book
        self.usable = [rule for rule in (*book.rules, *book.means) if rule.chance and not rule.ends_episode]
        self.suppliers = cache(self._suppliers)
        self._ordered = cache(self._order)
        self._relevant = cache(self._relevant_to)
        self._plans: dict[object, list[Rule] | None] = {}
        self._trials = 0

    def plan(self, rule: Rule, state: State, is_patient: bool = False) -> list[Rule] | None:
        """The rules to apply, with this one last, or `None` if no chain leads there.

        One that `is_patient` takes what no rule supplies, such as thirst, to come by itself.
        """
        entries, events = self._relevant(rule)
        key = (
            rule,
            is_patient,
            *(state.entries[entry] for entry in entries),
            frozenset(state.built),
            events & state.had,
        )
        if key not in self._plans:
            self._trials = 0
            self._plans[key] = self._chain(rule, state.copy(), frozenset(), is_patient)
        return self._plans[key]

    def prerequisites(self, rule: Rule) -> tuple[Condition, ...]:
        """Those that take longest come first. A plate that is fetched too soon would only be in the way."""
        return self._ordered(rule)

    def _chain(
        self, rule: Rule, state: State, waiting: frozenset[Rule], is_patient: bool
    ) -> list[Rule] | None:
        """It changes `state`. The `waiting` rules are those that this one is to supply."""
        self._trials += 1
        chain, waiting = list[Rule](), waiting | {rule}
        conditions = [each for each in self.prerequisites(rule) if not is_patient or self.suppliers(each)]
        while unmet := next((each for each in conditions if not state.meets(each)), None):
            ways = [
                self._chain(supplier, state.copy(), waiting, is_patient)
                for supplier in self.suppliers(unmet)
                if supplier not in waiting and self._trials < MOST_TRIALS
            ]
            if not (way := min(filter(None, ways), key=len, default=None)):
                return None
            for step in way:
                state.apply(step)
            chain += way
        return [*chain, rule]

    def _suppliers(self, condition: Condition) -> list[Rule]:
        return [rule for rule in self.usable if rule.supplies(condition)]

    def _order(self, rule: Rule) -> tuple[Condition, ...]:
        return tuple(sorted(self._unordered(rule), key=lambda each: -self._depth(each)))

    def _depth(self, condition: Condition) -> int:
        """How many events lie behind it, from the start of an episode."""
        return min((1 + len(rule.needs) for rule in self.suppliers(condition)), default=0)

    def _unordered(self, rule: Rule) -> Iterable[Condition]:
        """A range gives one condition for each of its bounds, since other rules supply each."""
        for condition in rule.conditions:
            if condition.is_of_tiles:
                yield from [condition] * (set(condition.values) <= set(self.book.built))
            elif condition.kind == "after":
                yield condition
            elif not self.book.reading.is_busy[condition.entry]:
                if math.isfinite(condition.low) and math.isfinite(condition.high):
                    yield from (condition._replace(high=math.inf), condition._replace(low=-math.inf))
                else:
                    yield condition

    def _behind(self, conditions: Sequence[Condition]) -> list[Rule]:
        """The rules that may help to meet these conditions."""
        found, waiting = dict[Rule, None](), list(conditions)
        while waiting:
            for supplier in self.suppliers(waiting.pop()):
                if supplier not in found:
                    found[supplier] = None
                    waiting += self._unordered(supplier)
        return list(found)

    def _relevant_to(self, rule: Rule) -> tuple[list[int], frozenset[int]]:
        """The entries and events on which its plan can depend."""
        rules = [rule, *self._behind(self.prerequisites(rule))]
        conditions = [each for other in rules for each in self.prerequisites(other)]
        entries = sorted({each.entry for each in conditions if each.entry >= 0})
        return entries, frozenset(each.values[0] for each in conditions if each.kind == "after")
