"""From what is wanted to the steps that can be begun now, each with a weight."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from dsr.methods.subgoals.events.rules.motion import NO_TILE, UNSEEN
from dsr.methods.subgoals.events.rules.rule import Condition, Rule
from dsr.methods.subgoals.skills.chains import State
from dsr.methods.subgoals.skills.knowledge import Knowledge
from dsr.methods.subgoals.skills.routes import ENTER, FACE, STAND, Targets, Terrain

URGENCY = 8
"""An empty gauge has this weight, beside 1 for a subgoal. It grows with the square of what is lacking."""
SELF_DEFENCE, THREAT_REACH = 4, 1
"""The weight of removing a threat, and the longest route that is taken for that."""
SEARCH, LAST_RESORT, OPENING = 0.25, 0.02, 4
"""Looking for a thing has the first share of its weight. If the map has it, perhaps out of reach, it has the
second. Opening a way counts so many times as much as walking to what is unseen."""
SPARES, SPARES_REACH = 0.5, 1
"""The weight of gathering more than is planned, and the longest route that is taken for that."""
IDLING = 0.3
"""Factor on the weight of waiting for an event, since other things can be done meanwhile."""
SURE = 0.9
"""If a rule works less often, the agent faces what it should only have to be near."""
FAR, MOST_TARGETS, MOST_TILES = 10_000, 60, 32


class Wanted(NamedTuple):
    rule: Rule
    weight: float = 1.0
    is_asked_for: bool = False


@dataclass(frozen=True)
class Option:
    """Something that can be begun now. With no rule it is only a place to go to."""

    rule: Rule | None
    weight: float
    tiles: tuple[int, ...] = ()
    """What a route leads to."""
    arrival: int = STAND
    near: tuple[Condition, ...] = ()
    delay: float = 0.0
    reach: int = FAR

    @property
    def is_on_the_board(self) -> bool:
        return bool(self.tiles or self.near)


def targets_of(options: list[Option], knowledge: Knowledge) -> Targets:
    tiles = np.full((len(options), 3, MOST_TILES), -1, np.int16)
    for rows, option in zip(tiles, options, strict=True):
        for row, values in zip(rows, [option.tiles, *(each.values for each in option.near)], strict=False):
            row[: len(values)] = values[:MOST_TILES]
    made = [option.rule.made if option.rule else NO_TILE for option in options]
    return Targets(
        tiles=tiles,
        arrival=np.array([option.arrival for option in options], np.int64),
        blocks=np.array([tile != NO_TILE and tile not in knowledge.ground.passable for tile in made], bool),
        delay=np.array([option.delay for option in options], float),
        reach=np.array([option.reach for option in options], np.int64),
    )


@lru_cache(1024)
def option_for(rule: Rule, weight: float, companions: tuple[Condition, ...]) -> Option:
    """Go to where the rule's conditions on tiles hold. To face a thing is always enough to be beside it."""
    of_tiles = [each for each in rule.conditions if each.is_of_tiles]
    near = [each for each in of_tiles if each.kind == "near" and rule.chance >= SURE]
    faced = sorted(
        (each for each in of_tiles if each not in near),
        key=lambda each: (len(each.values), each.kind != "ahead"),
    )
    near += [*(each for each in faced[1:] if each.kind in ("beside", "near")), *companions]
    option = Option(rule, weight, near=tuple(near), delay=min(1 / max(rule.chance, 0.01), 10) - 1)
    if not faced:
        return option
    is_entered = faced[0].kind == "under" or rule.is_a_step
    return replace(option, tiles=faced[0].values, arrival=ENTER if is_entered else FACE)


@dataclass
class Agenda:
    """It stays true for as long as the state, the kinds of tile on the map and what is wanted do."""

    knowledge: Knowledge
    state: State
    on_the_map: set[int]
    wanted: list[Wanted]
    is_single_minded: bool
    """It does as little else as it can."""
    _options: dict[object, Option] = field(default_factory=dict)
    _search: float = 0.0
    """The weight of walking to what is unseen."""
    planned: set[int] = field(default_factory=set)
    """The events in its plans."""

    @cached_property
    def options(self) -> list[Option]:
        plans = [(each, self._plan(each)) for each in (*self._with_openers(), *self._gauges())]
        for wanted, plan in plans:
            self._add_plan(wanted, plan)
        if not self.is_single_minded:
            self._add_supplies([plan for _, plan in plans])
        for rule in self.knowledge.clearing:
            if rule.gone in self.knowledge.threats and self.knowledge.is_ready(rule, self.state):
                self._add(replace(self._option(rule, SELF_DEFENCE), reach=THREAT_REACH, delay=0))
        options = sorted(self._options.values(), key=lambda each: -each.weight)
        return [*self._searching(), *options][:MOST_TARGETS]

    @cached_property
    def on_the_board(self) -> list[Option]:
        return [option for option in self.options if option.is_on_the_board]

    @cached_property
    def targets(self) -> Targets:
        return targets_of(self.on_the_board, self.knowledge)

    @cached_property
    def terrain(self) -> Terrain:
        return self.knowledge.terrain(
            self.state, self.planned if self.options and self.is_single_minded else None
        )

    def _with_openers(self) -> Iterator[Wanted]:
        for wanted in self.wanted:
            yield wanted
            yield from (
                wanted._replace(rule=rule, is_asked_for=False) for rule in self._openers_to_do(wanted.rule)
            )

    def _openers_to_do(self, rule: Rule) -> list[Rule]:
        return [self.knowledge.book.rules[event] for event in rule.openers if event not in self.state.had]

    def _gauges(self) -> Iterator[Wanted]:
        for entry, highest in self.knowledge.gauges.items():
            lack = 1 - self.state.entries[entry] / highest
            if lack > (0.5 if self.is_single_minded else 0):
                refills = self.knowledge.chains.suppliers(Condition("range", entry, low=highest))
                yield from (Wanted(rule, URGENCY * lack**2) for rule in refills)

    def _plan(self, wanted: Wanted) -> list[Rule]:
        chains = self.knowledge.chains
        plan = chains.plan(wanted.rule, self.state)
        return plan or (wanted.is_asked_for and chains.plan(wanted.rule, self.state, is_patient=True)) or []

    def _add_plan(self, wanted: Wanted, plan: list[Rule]) -> None:
        """Its first step, what can be done while that only takes time, and what can be gathered already."""
        knowledge, is_next = self.knowledge, True
        self.planned |= {rule.event for rule in plan}
        waiting = sum(1 / rule.chance for rule in plan[1:] if rule.is_delayed)
        for index, rule in enumerate(plan):
            if rule not in knowledge.rules:  # A wish is no deed.
                break
            is_ready = index == 0 or knowledge.is_ready(rule, self.state)
            if rule in knowledge.book.means and rule is not plan[-1]:
                if is_ready and is_next:
                    self._add_means(rule, plan[index + 1], wanted)
            elif is_ready and (is_next or _only_gathers(rule)):
                is_idling = rule.is_delayed and (len(plan) > 1 or not wanted.is_asked_for)
                self._add_step(rule, wanted.weight * (IDLING if is_idling else 1), waiting * (index == 0))
            is_next &= rule.is_delayed
        if plan:
            self._add_way_back(wanted)

    def _add_way_back(self, wanted: Wanted) -> None:
        """In place of building a workplace anew, the agent can walk back to one that is not at hand."""
        knowledge = self.knowledge
        if self.on_the_map.intersection(knowledge.workplaces.tolist()) <= self.state.built:
            return
        plan = knowledge.chains.plan(wanted.rule, replace(self.state, built=self.on_the_map))
        if plan and plan[0] in knowledge.rules and not knowledge.is_ready(plan[0], self.state):
            self._add(self._option(plan[0], wanted.weight))

    def _add_means(self, means: Rule, following: Rule, wanted: Wanted) -> None:
        """Put a thing down only for something that has been found, and not while it may still open a way."""
        is_shut = any(rule.gone in self.on_the_map for rule in self._openers_to_do(wanted.rule))
        if self._is_on_the_map(following) and not is_shut:
            self._add(self._option(means, wanted.weight / 2))
        else:
            self._search = max(self._search, SEARCH * wanted.weight)

    def _add_step(self, rule: Rule, weight: float, waiting: float = 0.0) -> None:
        option = self._option(rule, weight)
        if is_found := self._is_on_the_map(rule):
            self._add(replace(option, delay=option.delay + waiting))
        if option.is_on_the_board:
            self._search = max(self._search, weight * (LAST_RESORT if is_found else SEARCH))

    def _add_supplies(self, plans: list[list[Rule]]) -> None:
        """Gather what all the plans together will spend, and a few spares."""
        knowledge = self.knowledge
        for entry, amount in _spent_by(plans).items():
            if not amount or entry in knowledge.gauges:
                continue
            held, highest = self.state.entries[entry], knowledge.highest[entry]
            for rule in knowledge.chains.suppliers(Condition("range", entry, low=amount)):
                if not (
                    _only_gathers(rule) and knowledge.is_ready(rule, self.state) and self._is_on_the_map(rule)
                ):
                    continue
                if held < min(amount, highest):
                    self._add(self._option(rule, 1))
                elif held < min(2 * amount, highest):
                    self._add(replace(self._option(rule, SPARES), reach=SPARES_REACH))

    def _searching(self) -> list[Option]:
        if not self._search:
            return []
        openers = [rule for rule in self.knowledge.openers if self.knowledge.is_ready(rule, self.state)]
        opening = [
            self._option(rule, OPENING * self._search) for rule in openers if rule.gone in self.on_the_map
        ]
        return [Option(None, self._search, (UNSEEN,), ENTER), *opening]

    def _is_on_the_map(self, rule: Rule) -> bool:
        return all(self.on_the_map.intersection(each.values) for each in rule.conditions if each.is_of_tiles)

    def _option(self, rule: Rule, weight: float) -> Option:
        """A thing is built near the others that are at hand, since a rule may need them together."""
        is_built = rule.spends and rule.made in self.knowledge.book.built
        others = sorted(self.state.built - {rule.made}) if is_built else []
        return option_for(rule, weight, tuple(Condition("near", values=(tile,)) for tile in others))

    def _add(self, option: Option) -> None:
        key = option.rule, option.reach
        if key not in self._options or self._options[key].weight < option.weight:
            self._options[key] = option


def _only_gathers(rule: Rule) -> bool:
    return bool(rule.effects) and not (rule.spends or rule.sets_a_symbol or rule.is_delayed)


def _spent_by(plans: list[list[Rule]]) -> dict[int, float]:
    """For each entry. A step that several plans share is taken only as often as any one of them takes it."""
    times, spent = Counter[Rule](), defaultdict[int, float](float)
    for plan in plans:
        times |= Counter(plan)
    for rule, count in times.items():
        for entry, is_added, value in rule.effects:
            spent[entry] += count * max(-value, 0) * is_added
    return spent
