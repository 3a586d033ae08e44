"""Fitting a rule to an event's successes and failures.

It finds a short rule, and among equals the one that asks least. Such a rule is hopeful. An agent that follows
it fails wherever it is wrong, and those failures then correct it.
"""

import math
from collections.abc import Sequence

import numpy as np

from dsr.methods.subgoals.events.equations import split_information
from dsr.methods.subgoals.events.rules.candidates import candidates
from dsr.methods.subgoals.events.rules.motion import NO_TILE, NOWHERE
from dsr.methods.subgoals.events.rules.reading import NO_ENTRY, Reading
from dsr.methods.subgoals.events.rules.rule import Condition, Effect, Rule
from dsr.methods.subgoals.events.rules.tries import Tries
from dsr.methods.subgoals.events.search import ANY_ACTION
from dsr.methods.subgoals.events.triggers import NO_EVENT

FEWEST_EXPECTED = 2.5
"""A condition must rule out tries among which this many successes were to be expected."""
MOST_LEFT = 0.1
"""Where it fails, the event must be at most this share as likely. A sword only helps in a fight."""
MOST_FAILURES = 4096
"""A fit reads at most this many."""
FEW, CAUTIOUS = 3, 0.25
"""With at most so many successes, conditions have this share of their cost."""
PROOF = 10
"""A condition is doubtful until so many tries have lacked only that."""
UNCOMMON = 0.25
"""A tile that is underfoot on more than this share of all tries is the ground."""
ONLY_BY_STEPS = 0.9
"""If this share of an event's successes are steps, the other actions are no tries of it."""
HOPE = 0.5
"""A condition that always holds would gain this many nats over one that never does, which breaks ties."""


def fit_rule(
    reading: Reading,
    tries: Tries,
    is_success: np.ndarray,
    action: int,
    is_delayed: bool = False,
    is_to_be_followed: bool = True,
    rivals: Sequence[Condition] = (),
) -> Rule:
    """`tries` are of all actions. `rivals` are further candidates, which cost nothing.

    A few successes cannot pay for any condition. A rule that `is_to_be_followed` then keeps close to them, so
    that the agent can do it again.
    """
    is_a_try = _tries_of(reading, tries, is_success, action, is_delayed)
    if not (is_a_try & is_success).any():
        return Rule(action)
    rule = _effects(reading, tries.rows(is_a_try & is_success), action)
    tries, is_success = _sample(tries, is_a_try & is_success, is_a_try & ~is_success)
    if action == ANY_ACTION or reading.is_move[action]:
        # Such an event happens on arriving somewhere, from whichever side.
        tries = tries._replace(entries=np.where(reading.strides > 0, tries.next_entries, tries.entries))
    spent = _used_up(rule.effects, tries.entries, tries.entries[is_success])
    priced = [*candidates(reading, tries, tries.rows(is_success)), *((each, 0.0) for each in rivals)]
    if is_delayed:
        rule.is_delayed, rule.is_a_step, rule.gone, rule.made = True, False, NO_TILE, NO_TILE
        tries.is_a_repeat[:] = False
        priced = [(each, cost) for each, cost in priced if not is_of_a_place(reading, each)]
    choice = _Choice(tries, is_success, priced, Rule(action, spent).holds(tries))
    chosen, rule.evidence = choice.best()
    if is_to_be_followed and is_success.sum() <= FEW and not is_delayed:
        chosen, _ = choice.best(thrift=CAUTIOUS)
    rule.conditions = _merged(spent + chosen)
    unmet = np.array([~each.holds(tries) for each in rule.conditions], bool).reshape(-1, tries.size)
    near_misses = (unmet & (unmet.sum(0) == 1) & ~tries.is_a_repeat).sum(1)
    rule.doubtful = [
        index for index in np.flatnonzero(near_misses < PROOF).tolist() if rule.conditions[index] not in spent
    ]
    holds = ~unmet.any(0)
    rule.chance = float(tries.weight[holds & is_success].sum() / max(tries.weight[holds].sum(), 1))
    return rule


def _tries_of(
    reading: Reading, tries: Tries, is_success: np.ndarray, action: int, is_delayed: bool
) -> np.ndarray:
    """The steps that could have been successes."""
    is_a_try = (tries.action == action) | (action == ANY_ACTION)
    is_a_try &= is_success | (tries.event == NO_EVENT)  # A step shows only one event.
    if action == ANY_ACTION and reading.body and is_success.any() and not is_delayed:
        is_a_step = reading.body.motion_table[tries.action, 1] != NOWHERE
        is_a_try &= is_a_step | (is_a_step[is_success].mean() < ONLY_BY_STEPS)
    if _is_done_on_a_tile(tries.under[is_a_try & is_success], tries.under):
        is_a_try &= tries.under != NO_TILE
    return is_a_try


def _sample(tries: Tries, is_success: np.ndarray, is_failure: np.ndarray) -> tuple[Tries, np.ndarray]:
    """All the successes and evenly spaced failures, with a flag for each success."""
    successes, failures = np.flatnonzero(is_success), np.flatnonzero(is_failure)
    stride = math.ceil(len(failures) / MOST_FAILURES) or 1
    sample = tries.rows(np.append(successes, failures[::stride]))
    sample.weight[len(successes) :] *= stride
    return sample, np.arange(sample.size) < len(successes)


def _used_up(effects: list[Effect], anywhere: np.ndarray, on_success: np.ndarray) -> list[Condition]:
    """What an event spends, it needs. That includes a symbol which it always replaces."""
    conditions = []
    for entry, is_added, value in effects:
        least, most = float(on_success[:, entry].min()), float(on_success[:, entry].max())
        if is_added and value < 0 < least:
            conditions.append(Condition("range", entry, low=min(-value, least)))
        elif not is_added and least == most and np.ptp(anywhere[:, entry]):
            conditions.append(Condition("value", entry, (int(least),)))
    return conditions


def _is_done_on_a_tile(on_success: np.ndarray, anywhere: np.ndarray) -> bool:
    """Is one uncommon tile always underfoot, where that is known?"""
    tiles = np.unique(on_success[on_success != NO_TILE])
    return len(tiles) == 1 and bool((anywhere == tiles[0]).mean() < UNCOMMON)


def is_of_a_place(reading: Reading, condition: Condition) -> bool:
    return condition.is_of_tiles or (condition.entry != NO_ENTRY and bool(reading.strides[condition.entry]))


class _Choice:
    """Adds the condition that explains most, and then gives each one a chance to be replaced or dropped."""

    def __init__(
        self, tries: Tries, is_success: np.ndarray, priced: list[tuple[Condition, float]], given: np.ndarray
    ) -> None:
        self.conditions = [condition for condition, _ in priced]
        holds = np.array([condition.holds(tries) for condition in self.conditions]).reshape(-1, tries.size)
        self.costs = np.array([cost for _, cost in priced]) + HOPE * (1 - holds.mean(1))
        self.holds, self.given = holds.astype(np.float32), given
        outcomes = np.stack([is_success, ~is_success], 1).astype(np.float32)
        # To fail again on the spot is no new evidence.
        is_evidence = is_success | ~tries.is_a_repeat
        self.outcomes = np.c_[outcomes * is_evidence[:, None], outcomes * tries.weight[:, None]]
        """Successes and failures, as evidence and as they are weighted."""

    def best(self, thrift: float = 1.0) -> tuple[list[Condition], float]:
        """With its evidence. `thrift` is a factor on the costs."""
        chosen: list[int] = []
        for _ in range(2):
            while addition := self._addition(chosen, thrift):
                chosen += addition
            for index in sorted(chosen, key=lambda each: -self.costs[each]):
                chosen.remove(index)
                chosen += self._addition(chosen, thrift)
        inside = self._inside(chosen)
        counts = self.outcomes[inside, :2].sum(0), self.outcomes[~inside, :2].sum(0)
        evidence = split_information(*counts) - self.costs[chosen].sum()
        return [self.conditions[index] for index in chosen], float(evidence)

    def _inside(self, chosen: list[int]) -> np.ndarray:
        return self.given & self.holds[chosen].all(0)

    def _addition(self, chosen: list[int], thrift: float) -> list[int]:
        """The best further condition, if any pays for itself."""
        outcomes = self.outcomes * self._inside(chosen)[:, None]
        kept = (self.holds @ outcomes).astype(float)
        ruled_out = (outcomes.sum(0) - kept).clip(min=0)
        gain = split_information(kept[:, :2], ruled_out[:, :2]) - thrift * self.costs
        expected = _rate(kept[:, :2]) * ruled_out[:, :2].sum(1)
        is_needed = _rate(ruled_out[:, 2:]) <= MOST_LEFT * _rate(kept[:, 2:])
        gain[~is_needed | (expected < thrift * FEWEST_EXPECTED)] = 0
        return [int(gain.argmax())] if gain.max(initial=0) > 0 else []


def _rate(outcomes: np.ndarray) -> np.ndarray:
    return outcomes[:, 0] / outcomes.sum(1).clip(min=0.5)


def _merged(conditions: list[Condition]) -> list[Condition]:
    """One range for each entry. Entries come first, in their order."""
    merged: dict[object, Condition] = {}
    for condition in conditions:
        key = condition.entry if condition.kind == "range" else condition
        other = merged.get(key, condition)
        merged[key] = condition._replace(
            low=max(condition.low, other.low), high=min(condition.high, other.high)
        )
    return sorted(merged.values(), key=lambda each: (each.entry == NO_ENTRY, each))


def _effects(reading: Reading, successes: Tries, action: int) -> Rule:
    """A rule with no conditions yet. An effect is what most successes do."""
    weight = successes.weight / successes.weight.sum()
    rule = Rule(action, gone=_usual_tile(successes.gone, weight), made=_usual_tile(successes.made, weight))
    rule.ends_episode = bool(weight @ successes.terminated >= 0.5)
    rule.is_a_step = bool(reading.body) and bool(weight @ reading.is_move[successes.action] > 0.5)
    is_at_rest = action != ANY_ACTION and not reading.is_move[action]
    for entry in np.flatnonzero(~reading.is_busy | (is_at_rest & (reading.strides > 0))).tolist():
        old, new = successes.entries[:, entry], successes.next_entries[:, entry]
        has_changed = np.abs(new - old) > reading.thresholds[entry]
        if not reading.is_amount[entry]:
            value, share = _commonest(new, weight * has_changed)
            rule.effects += [Effect(entry, False, value)] * (share > 0.5)
        for sign in (1, -1) if reading.is_amount[entry] else ():
            counts = weight * (has_changed & (sign * (new - old) > 0))
            # An amount that is full cannot rise, and one that gets full may have risen by less.
            is_capped = (new == new.max()) & (sign > 0)
            if counts.sum() > 0.5 * (1 - weight @ (is_capped & ~has_changed)) and counts.sum() > 0.1:
                sizes = counts * ~is_capped if (counts * ~is_capped).any() else counts
                rule.effects.append(Effect(entry, True, round(_commonest(new - old, sizes)[0], 4)))
    return rule


def _commonest(values: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """That value, and its weight."""
    seen, index = np.unique(values, return_inverse=True)
    shares = np.bincount(index, weight)
    return float(seen[shares.argmax()]), float(shares.max())


def _usual_tile(tiles: np.ndarray, weight: np.ndarray) -> int:
    tile, share = _commonest(tiles, weight)
    return int(tile) if share > 0.5 else NO_TILE
