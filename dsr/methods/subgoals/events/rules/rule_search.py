"""Finding events by their rules: a change is an event if a short rule predicts it, however common it is.

This needs no probabilities of the policy, so it also works for an agent that plans its experiments.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from dsr.methods.subgoals.events.changes import has_direction, is_rise, reverse_of
from dsr.methods.subgoals.events.equations import confidence
from dsr.methods.subgoals.events.factors import SYMBOLS
from dsr.methods.subgoals.events.rules.control import in_control
from dsr.methods.subgoals.events.rules.fitting import fit_rule, is_of_a_place
from dsr.methods.subgoals.events.rules.needs import suppliers_of
from dsr.methods.subgoals.events.rules.reading import NO_ENTRY, Reading
from dsr.methods.subgoals.events.rules.rule import Condition, Rule
from dsr.methods.subgoals.events.rules.tries import Tries, has_had, swaps
from dsr.methods.subgoals.events.search import ANY_ACTION, MOST_EVENTS, SURE, Event
from dsr.methods.subgoals.events.triggers import NO_EVENT

FEWEST, FEWEST_OF_TILES, MOST_KEYS = 2, 3, 64
"""A change of an entry or of a tile is tested once it has happened so often. One search tests so many."""
GROWTH = 1.3
"""It is tested again once it has happened this many times as often."""
CONTRAST = 10
"""An action causes a change if that is this many times as likely under it as under the others."""
MOST, NEARLY_ALL = 0.5, 0.9
LEAST_CHANCE, LEAST_CHANCE_OF_A_BLOW = 0.2, 0.1
"""An event of touching a thing must work this often, and one that only removes a tile this often."""
TAKEN_BACK = 0.8
"""A change only shows where the agent stands if walking gives and takes back this share of it."""
WALKED_INTO, GROUND, LASTING = 0.1, 0.2, 0.7
"""A collected thing is walked into on the first share of the steps on which it goes. It takes less than the
second share of all steps, unlike the ground, and stays gone after the third share of them."""
TESTS, TESTS_OF_ANY_ACTION, FACTS = 1e3, 1e5, 20
"""Cautious counts of the tests in a run, and of the facts that a condition is chosen from. Where no action
can be compared with another, there are more ways to be wrong."""


class RuleSearch:
    def __init__(
        self, reading: Reading, tries: Tries, rules: list[Rule], built: list[int], numb: list[Condition]
    ) -> None:
        self.reading, self.rules, self.built = reading, rules, built
        self.starts = tries.rows(tries.time == 0)
        # An episode's first step may still belong to its reset.
        self.tries = tries = tries.rows(tries.time > 0)
        self.changes = reading.changes(tries.entries, tries.next_entries, tries.gone)
        self.is_open = tries.match >= MOST_EVENTS
        """No event's own key explains the step."""
        self.is_a_deed = in_control(tries, numb) & ~tries.has_moved
        """The agent is in control, and acts on the spot."""
        self.is_only_of_tiles = self._is_only_of_tiles()
        self.is_foretold = self._is_foretold()

    def _steps_with(self, is_meant: np.ndarray) -> np.ndarray:
        """Whether each step has one of these changes."""
        return np.bincount(self.changes.step[is_meant], minlength=self.tries.size) > 0

    def _weight(self, rows: np.ndarray) -> float:
        return float(self.tries.weight @ rows)

    def _is_only_of_tiles(self) -> np.ndarray:
        """A tile's change is no event where an entry shows more, or where it takes an event back."""
        tries = self.tries
        is_shown = self._steps_with(self.changes.cell != NO_ENTRY) & ~tries.has_moved
        undoings = [(tries.gone == rule.made) & (tries.made == rule.gone) for rule in self.rules]
        for is_opening, is_shutting in swaps(tries):
            makers = [rule.event for rule in self.rules if rule.made == tries.made[is_opening][0]]
            is_done_again = any(has_had(tries.had[is_opening], event).mean() > NEARLY_ALL for event in makers)
            undoings += [is_shutting, is_opening & is_done_again]
        return ~np.any([is_shown, tries.event != NO_EVENT, *undoings], axis=0)

    def _is_foretold(self) -> np.ndarray:
        """A sure recipe holds. If what it gives is full, only its cost shows, and that is no new event."""
        is_foretold = np.zeros(self.tries.size, bool)
        for rule in self.rules:
            if rule.spends and rule.chance > NEARLY_ALL:
                is_foretold |= (self.tries.action == rule.action) & rule.holds(self.tries)
        return is_foretold

    def find(self, known: list[Event], tested: dict[int, float]) -> bool:
        """Add an event to the `known` ones, or a sign to one of them. `tested` gains the keys that fail."""
        for key, entry, times in self._keys(tested):
            if not (self._undoes(key, entry) or any(key in event.signs for event in known)):
                has_key, is_of_a_tile = self._steps_with(self.changes.key == key), entry == NO_ENTRY
                if is_of_a_tile and (owner := self._owner(has_key)) != NO_EVENT:
                    known[owner].signs.append(key)
                    known[owner].has_own_keys = True
                    return True
                is_success = has_key & self.is_open & (self.is_only_of_tiles | (not is_of_a_tile))
                is_success &= ~self.is_foretold
                event = self._of_an_action(key, is_of_a_tile, has_key, is_success & self.is_a_deed)
                if event := event or self._of_any_action(key, is_of_a_tile, is_success):
                    known.append(event)
                    return True
            tested[key] = times
        return False

    def _keys(self, tested: dict[int, float]) -> list[tuple[int, int, float]]:
        """The keys of open steps that are due for a test, with their entries and numbers of occurrences.

        Gains come first and tiles last, and then the commonest.
        """
        steps, entries, keys, _ = (column[self.is_open[self.changes.step]] for column in self.changes)
        keys, first, index = np.unique(keys, return_index=True, return_inverse=True)
        times, entries = np.bincount(index, self.tries.weight[steps]), entries[first]
        order = np.lexsort((-times, ~is_rise(keys), -entries.clip(max=0)))
        rows = zip(keys[order].tolist(), entries[order].tolist(), times[order].tolist(), strict=True)
        return [row for row in rows if row[2] >= max(FEWEST, GROWTH * tested.get(row[0], 0))][:MOST_KEYS]

    def _undoes(self, key: int, entry: int) -> bool:
        """Does it bring back the symbol that an event has changed, as dropping a key does?"""
        if entry < 0 or self.reading.is_amount[entry]:
            return False
        tries = self.tries
        old, new = key // SYMBOLS % SYMBOLS, key % SYMBOLS
        is_reverse = (tries.entries[:, entry] == new) & (tries.next_entries[:, entry] == old)
        return bool(is_reverse.any() and (~self.is_open)[is_reverse].mean() > MOST)

    def _owner(self, has_key: np.ndarray) -> int:
        """The event that this change mostly comes with. It is then seen where an amount is full, too."""
        tries = self.tries.rows(has_key & self.is_a_deed)
        shares = np.bincount(1 + tries.event, tries.weight, minlength=2)
        if shares[1 + (owner := int(shares[1:].argmax()))] <= MOST * shares.sum():
            return NO_EVENT
        is_missed = (tries.event == NO_EVENT) & (tries.action == self.rules[owner].action)
        return owner if is_missed.sum() >= FEWEST else NO_EVENT

    def _of_an_action(
        self, key: int, is_of_a_tile: bool, has_key: np.ndarray, is_success: np.ndarray
    ) -> Event | None:
        tries, deeds = self.tries, self.tries.rows(self.is_a_deed)
        for action in self._suspects(has_key, is_success, FEWEST_OF_TILES if is_of_a_tile else FEWEST):
            rule = fit_rule(self.reading, deeds, is_success[self.is_a_deed], action, is_to_be_followed=False)
            holds, is_taken = rule.holds(tries), tries.action == action
            # The control: where the rule holds, the other actions must not do the same.
            is_control = holds & ~is_taken & self.is_open & self.is_a_deed
            expected = rule.chance * self._weight(is_control)
            if CONTRAST * self._weight(is_control & has_key) > expected:
                continue
            # Tiles also come and go as creatures pass, so there the control must have been tried.
            if is_of_a_tile and not (_is_aimed(rule) and expected >= FEWEST_OF_TILES):
                continue
            # A change that came by itself would seldom fall on the few steps that the rule picks out.
            share = max(self._weight(holds & is_taken), 1) / float(tries.weight.sum())
            evidence = -np.count_nonzero(is_success & is_taken & holds) * math.log(share)
            if (score := confidence(evidence, TESTS * FACTS ** min(len(rule.conditions), 2))) >= SURE:
                return Event(action, [key], [], float(score), has_own_keys=True)
        return None

    def _suspects(self, has_key: np.ndarray, is_success: np.ndarray, fewest: int) -> Iterator[int]:
        """The actions under which the change is far commoner than under most. A step on a board is none."""
        tries = self.tries
        steps = np.bincount(tries.action, tries.weight)
        rates = np.bincount(tries.action, tries.weight * has_key) / steps.clip(min=1)
        for action in np.flatnonzero(np.bincount(tries.action[is_success]) >= fewest).tolist():
            others = rates[(steps > 0) & (np.arange(len(steps)) != action)]
            own_rate = self._weight(is_success & (tries.action == action)) / steps[action]
            is_a_step = self.reading.body and self.reading.is_move[action]
            if len(others) and own_rate > CONTRAST * np.median(others) and not is_a_step:
                yield action

    def _of_any_action(self, key: int, is_of_a_tile: bool, is_success: np.ndarray) -> Event | None:
        """The agent causes it by touching a thing, or through an earlier event whose effect takes time."""
        tries = self.tries
        if is_success.sum() < FEWEST or self._is_only_a_position(key, is_success):
            return None
        if is_of_a_tile and not self._is_collected(is_success):
            return None
        # The control: what merely comes late in an episode is explained better by the time.
        times = tries.time[is_success]
        late = Condition("time", low=float(times.min()), high=float(times.max()))
        is_of_one_action = np.bincount(tries.action[is_success]).max() > MOST * is_success.sum()
        fit = partial(
            fit_rule, self.reading, tries, is_success, ANY_ACTION, is_to_be_followed=False, rivals=[late]
        )
        for is_delayed in (False,) if is_of_a_tile or is_of_one_action else (False, True):
            rule = fit(is_delayed=is_delayed)
            score = float(confidence(rule.evidence, TESTS_OF_ANY_ACTION))
            is_caused = self._follows_an_event(rule) if is_delayed else self._is_a_touch(rule, is_success)
            if is_caused and score >= SURE:
                return Event(ANY_ACTION, [key], [], score, is_delayed, has_own_keys=True)
        return None

    def _is_only_a_position(self, key: int, is_success: np.ndarray) -> bool:
        if not has_direction(np.array(key)):
            return False
        is_back = self._steps_with(self.changes.key == reverse_of(np.array(key)))
        walked = (self._weight(rows & self.tries.has_moved) for rows in (is_success, is_back))
        return min(walked) > TAKEN_BACK * self._weight(is_success)

    def _is_a_touch(self, rule: Rule, is_success: np.ndarray) -> bool:
        """On a board, the thing may also come to the agent."""
        has_a_place = any(is_of_a_place(self.reading, each) for each in rule.conditions)
        by_moving = self.reading.is_move[self.tries.action[is_success]].mean()
        return (
            has_a_place
            and rule.chance >= LEAST_CHANCE
            and by_moving > (MOST if self.reading.body else NEARLY_ALL)
        )

    def _follows_an_event(self, rule: Rule) -> bool:
        on_entries = Rule(ANY_ACTION, [each for each in rule.conditions if each.entry >= 0])
        return bool(suppliers_of(on_entries, self.rules, self.starts, self.built))

    def _is_collected(self, is_gone: np.ndarray) -> bool:
        """The agent walks into the thing, lives, and leaves none behind. An arrow that hits it is not so."""
        gone = self.tries.rows(is_gone)
        is_walked_into = (gone.ahead == gone.gone) & self.reading.is_move[gone.action]
        is_known = ~np.isnan(gone.stays_gone)
        if is_walked_into.mean() < WALKED_INTO or gone.terminated.mean() > MOST or not is_known.any():
            return False
        if gone.weight @ gone.has_moved > GROUND * self._weight(self.tries.has_moved):
            return False
        is_a_blow = not gone.has_moved.any() and is_walked_into.mean() > NEARLY_ALL
        lasts = np.average(gone.stays_gone[is_known], weights=gone.weight[is_known]) >= LASTING
        return bool(lasts and (is_a_blow or gone.has_moved.sum() >= FEWEST))


def _is_aimed(rule: Rule) -> bool:
    """Does it name the tile that it removes, and work often enough?"""
    named = [each.values for each in rule.conditions if each.kind in ("ahead", "beside")]
    return (rule.gone,) in named and rule.chance >= LEAST_CHANCE_OF_A_BLOW
