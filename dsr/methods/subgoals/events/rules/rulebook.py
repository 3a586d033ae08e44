"""A run's rules, with the tries that they were fitted to."""

from dataclasses import asdict, fields
from typing import Any

import numpy as np

from dsr.envs.observations import Arrays
from dsr.methods.subgoals.events.changes import factor_of
from dsr.methods.subgoals.events.factors import Factors
from dsr.methods.subgoals.events.rules.body import Body
from dsr.methods.subgoals.events.rules.control import in_control, numb_states
from dsr.methods.subgoals.events.rules.fitting import fit_rule, is_of_a_place
from dsr.methods.subgoals.events.rules.motion import NO_TILE
from dsr.methods.subgoals.events.rules.needs import built_tiles, openers_of, suppliers_of, with_their_needs
from dsr.methods.subgoals.events.rules.reading import Reading
from dsr.methods.subgoals.events.rules.rule import Condition, Rule
from dsr.methods.subgoals.events.rules.rule_search import RuleSearch
from dsr.methods.subgoals.events.rules.tries import NO_TRIES, Tries, swaps
from dsr.methods.subgoals.events.search import ANY_ACTION, MOST_EVENTS, SURE, Event
from dsr.methods.subgoals.events.triggers import NO_EVENT, UNMATCHED, Triggers

RULE_LISTS = ("rules", "means", "prizes")
MOST_TRIES = 20_000
FITS_BETWEEN_RETESTS = 16
"""A new event may explain what was rejected before it, so now and then all keys are tested again."""
MOST_PRIZES = 8
"""A task's rewards are explained by at most this many rules."""


class Rulebook:
    def __init__(self, reading: Reading, tries: Tries = NO_TRIES) -> None:
        self.reading, self.tries = reading, tries
        self.rules: list[Rule] = []
        """One for each event."""
        self.means: list[Rule] = []
        """The ways to take an event back, such as dropping a key."""
        self.prizes: list[Rule] = []
        """The ways in which the task has paid."""
        self.built: list[int] = []
        self.numb: list[Condition] = []
        self.tested: dict[int, float] = {}
        """The keys that have been found to be no event, each with how often it had happened by then."""
        self.version = 0
        """How often it has been fitted."""

    def add(self, tries: list[Tries]) -> None:
        self.tries = Tries.joined([self.tries, *tries])

    def fit(self, known: list[Event], searches: bool) -> None:
        """Fit every rule anew. If it `searches`, the events that rules reveal are added to the known ones."""
        if len(known) > len(self.rules) or self.version % FITS_BETWEEN_RETESTS == 0:
            self.tested = {}
        self.numb = numb_states(self.reading, self.tries)
        self._fit_events(known)
        self.built = built_tiles(self.rules, self.tries)
        while searches and len(known) < MOST_EVENTS:
            if not RuleSearch(self.reading, self.tries, self.rules, self.built, self.numb).find(
                known, self.tested
            ):
                break
            self._match_anew(known)
            self._fit_events(known)
        self.means, self.prizes = self._means(), self._prizes()
        self._link()
        self.version += 1
        self.thin()

    def weed_out(self, known: list[Event], first: int) -> bool:
        """From this index on, drop the lasting changes of the board that no tile near the agent explains.

        A gauge that is drawn on the board depends on how the agent moves, too. Returns whether any has gone.
        """
        if not (body := self.reading.body):
            return False
        self._fit_events(known)
        board, count = self.reading.factors.parts[body.board], len(known)
        for index in reversed(range(first, count)):
            event, rule = known[index], self.rules[index]
            is_explained = any(each.is_of_tiles and len(each.values) <= 2 for each in rule.conditions)
            is_on_the_board = factor_of(np.array(event.keys[0])) == board.first and body.symbols
            if event.action == ANY_ACTION and is_on_the_board and not (is_explained or rule.effects):
                del known[index]
        return len(known) < count

    def _fit_events(self, known: list[Event]) -> None:
        controlled, self.rules = self.tries.rows(in_control(self.tries, self.numb)), []
        for index, event in enumerate(known):
            tries = self.tries if event.is_delayed else controlled
            self.rules.append(
                fit_rule(self.reading, tries, tries.event == index, event.action, event.is_delayed)
            )
            self.rules[-1].event = index

    def _match_anew(self, known: list[Event]) -> None:
        tries = self.tries
        changes = self.reading.changes(tries.entries, tries.next_entries, tries.gone)
        match = Triggers(known).matches(changes, tries.action.astype(np.int64), tries.time == 0)
        self.tries = tries._replace(match=np.minimum(tries.match, match).astype(np.int16))

    def forget_unexplained(self, action: int) -> None:
        """Call it for an event that was found in another way. Its earlier steps would pass for failures."""
        tries = self.tries
        has_changed = (tries.made != NO_TILE) | ((tries.gone != NO_TILE) & ~tries.has_moved)
        has_changed |= (tries.entries != tries.next_entries)[:, ~self.reading.is_busy].any(1)
        is_taken = (tries.action == action) | (action == ANY_ACTION)
        self.tries = tries.rows(~(has_changed & is_taken & (tries.event == NO_EVENT) & ~(tries.prize > 0)))

    def _means(self) -> list[Rule]:
        """The steps of no event that bring back a symbol's old value, or that open again what was shut."""
        tries, means = self.tries.rows(in_control(self.tries, self.numb)), []
        for entry in sorted(
            {each.entry for rule in self.rules for each in rule.effects if not each.is_added}
        ):
            old, new, is_event = (
                tries.entries[:, entry],
                tries.next_entries[:, entry],
                tries.event != NO_EVENT,
            )
            for value in np.unique(old[is_event & (old != new)]):
                is_back = ~is_event & (old != value) & (new == value)
                counts = np.bincount(tries.action[is_back], minlength=1)
                if counts.max() >= 2 and counts.max() > counts.sum() / 2:
                    means += self._ways_back(tries, is_back, int(counts.argmax()), old)
        for is_opening, _ in swaps(tries):
            if (is_opening & (tries.event == NO_EVENT)).sum() > max(1, is_opening.sum() / 2):
                action = int(np.bincount(tries.action[is_opening]).argmax())
                rule = fit_rule(self.reading, tries, is_opening, action, is_to_be_followed=False)
                means += [rule] * (rule.chance > SURE and not self.reading.is_move[action])
        return means

    def _ways_back(self, tries: Tries, is_back: np.ndarray, action: int, old: np.ndarray) -> list[Rule]:
        """One rule if that is enough, and else one for each value: each thing may have a shelf of its own."""
        rule = fit_rule(self.reading, tries, is_back, action)
        if not any(each.entry >= 0 and is_of_a_place(self.reading, each) for each in rule.conditions):
            return [rule]
        each = [
            fit_rule(self.reading, tries, is_back & (old == value), action)
            for value in np.unique(old[is_back])
        ]
        return [rule for rule in each if rule.chance > SURE]

    def _prizes(self) -> list[Rule]:
        """A task is one more event. Its paid steps are grouped by what they did, and where."""
        if not ((self.tries.prize > 0) & in_control(self.tries, self.numb)).any():
            return []
        tries, reading = (
            self.tries.rows(~np.isnan(self.tries.prize) & in_control(self.tries, self.numb)),
            self.reading,
        )
        is_paid, is_move = tries.prize > 0, reading.is_move[tries.action]
        kinds = np.c_[tries.event, np.where(is_move, ANY_ACTION, tries.action), tries.ahead * is_move]
        cells = np.round(tries.next_entries[:, reading.coordinates] / reading.strides[reading.coordinates])
        if not reading.body and len(np.unique(cells[is_paid], axis=0)) <= MOST_PRIZES:
            kinds = np.c_[kinds, cells]
        groups, counts = np.unique(kinds[is_paid], axis=0, return_counts=True)
        prizes = []
        for group in groups[np.argsort(-counts, kind="stable")[:MOST_PRIZES]]:
            event, action, is_success = int(group[0]), int(group[1]), is_paid & (kinds == group).all(1)
            if event != NO_EVENT and is_success[tries.event == event].mean() > 0.9:
                rule = Rule.of_plain(self.rules[event].plain())  # It has had more tries.
            else:
                unlabelled = tries._replace(
                    match=np.full_like(tries.match, UNMATCHED)
                )  # Any step may go unpaid.
                rule = fit_rule(reading, unlabelled, is_success, action)
            rule.prize = float(np.average(tries.prize[is_success], weights=tries.weight[is_success]))
            rule.openers = openers_of(rule, self.rules, tries.rows(is_success), self.built)
            prizes.append(rule)
        return prizes

    def _link(self) -> None:
        tries, direct = self.tries, {}
        starts, event = tries.rows(tries.time == 0), tries.event
        for rule in self.rules:
            rule.openers = openers_of(rule, self.rules, tries.rows(event == rule.event), self.built)
            direct[rule.event] = suppliers_of(rule, self.rules, starts, self.built) | set(rule.openers)
        for rule in self.rules:
            rule.needs = sorted(with_their_needs(direct[rule.event], direct) - {rule.event})

    def thin(self, most: int = MOST_TRIES) -> None:
        """Tries are grouped by their outcome, and by how near they came to meeting each rule."""
        tries = self.tries
        if tries.size <= most:
            return
        has_changed = np.sign(tries.next_entries - tries.entries)[:, ~self.reading.is_busy]
        groups = (has_changed @ np.arange(1, 1 + has_changed.shape[1]) ** 3).astype(np.int64)
        flags = (
            tries.has_moved,
            tries.is_a_repeat,
            tries.terminated,
            tries.time == 0,
            tries.prize > 0,
            np.isnan(tries.prize),
        )
        for column in (tries.action, tries.ahead, tries.match, tries.gone, tries.made, *flags):
            groups = groups * 8209 + column
        for rule in (*self.rules, *self.means, *self.prizes):
            rows = np.flatnonzero((tries.action == rule.action) | (rule.action == ANY_ACTION))
            own = tries.rows(rows)
            unmet = np.array([~each.holds(own) for each in rule.conditions], bool).reshape(-1, own.size or 1)
            if len(rows):
                nearness = np.where(unmet.sum(0) > 1, 0, 1 + np.arange(1, 1 + len(unmet)) @ unmet)
                groups[rows] = groups[rows] * 31 + nearness
        if len(np.unique(groups)) > most // 2:  # Many entries change by themselves, in ever new combinations.
            is_plain = (tries.event == NO_EVENT) & ~(tries.prize > 0) & ~tries.terminated & (tries.time > 0)
            groups = np.where(is_plain, tries.action, -1 - tries.match) * 2 + (tries.prize > 0)
        self.tries = tries.thinned(groups, most, np.random.default_rng(self.version))

    def saved(self) -> tuple[dict[str, Any], Arrays]:
        """Plain values, and arrays."""
        body = self.reading.body
        header = {name: [rule.plain() for rule in getattr(self, name)] for name in RULE_LISTS}
        arrays = {f"reading/{each.name}": getattr(self.reading, each.name) for each in fields(Reading)[2:]}
        arrays |= {f"tries/{name}": column for name, column in self.tries._asdict().items()}
        return {
            **header,
            "body": body and asdict(body),
            "built": self.built,
            "numb": self.numb,
            "tested": list(self.tested.items()),
            "version": self.version,
        }, arrays

    @classmethod
    def restored(cls, factors: Factors, header: dict[str, Any], groups: dict[str, Arrays]) -> "Rulebook":
        reading = Reading(factors, header["body"] and Body(**header["body"]), **groups["reading"])
        book = cls(reading, Tries(**groups["tries"]))
        for name in RULE_LISTS:
            setattr(book, name, [Rule.of_plain(each) for each in header[name]])
        book.built, book.version = header["built"], header["version"]
        book.numb = list(map(Condition.of_plain, header["numb"]))
        book.tested = dict(header["tested"])
        return book
