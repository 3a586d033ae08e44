"""Which events an event needs. That follows from the rules: it needs those that supply its conditions."""

import numpy as np

from dsr.methods.subgoals.events.order import FEWEST_EPISODES, NEARLY_ALWAYS
from dsr.methods.subgoals.events.rules.motion import NO_TILE
from dsr.methods.subgoals.events.rules.rule import Condition, Rule
from dsr.methods.subgoals.events.rules.tries import Tries, bit_of, has_had
from dsr.methods.subgoals.events.triggers import NO_EVENT

SELDOM = 0.01
"""A tile is *built* if less than this share of its sightings come before it has been made in the episode."""


def built_tiles(rules: list[Rule], tries: Tries) -> list[int]:
    """The tiles that the world does not have by itself, such as a table or an open door."""
    built = []
    for tile in sorted({rule.made for rule in rules if rule.event != NO_EVENT} - {NO_TILE}):
        sightings = tries.weight * (tries.around == tile).any(1)
        is_unmade = tries.has_made & bit_of(np.array(tile)) == 0
        if sightings @ is_unmade < SELDOM * sightings.sum():
            built.append(tile)
    return built


def is_given(condition: Condition, starts: Tries, built: list[int]) -> bool:
    """Does the world offer it, with no event? `starts` are the first steps of episodes."""
    if condition.is_of_tiles:
        return not set(condition.values) <= set(built)
    return bool(starts.weight @ condition.holds(starts) > starts.weight.sum() / 2)


def suppliers_of(rule: Rule, rules: list[Rule], starts: Tries, built: list[int]) -> set[int]:
    lacking = [condition for condition in rule.conditions if not is_given(condition, starts, built)]
    return {other.event for other in rules if any(map(other.supplies, lacking))} - {NO_EVENT, rule.event}


def openers_of(rule: Rule, rules: list[Rule], successes: Tries, built: list[int]) -> list[int]:
    """No condition says that a thing lies behind a door. So an event that does nothing but open a way is
    needed if it nearly always came first.
    """
    if successes.size < FEWEST_EPISODES or not any(each.is_of_tiles for each in rule.conditions):
        return []
    weight = successes.weight / successes.weight.sum()
    return [
        other.event
        for other in rules
        if opens_a_way(other, built)
        and other.event not in (NO_EVENT, rule.event)
        and weight @ has_had(successes.had, other.event) >= NEARLY_ALWAYS
    ]


def opens_a_way(rule: Rule, built: list[int]) -> bool:
    """It turns one tile into a built one, for nothing, as opening a door does."""
    return rule.gone != NO_TILE and rule.made in built and not any(each.is_added for each in rule.effects)


def with_their_needs(direct: set[int], needs: dict[int, set[int]]) -> set[int]:
    found, waiting = set[int](), list(direct)
    while waiting:
        if (event := waiting.pop()) not in found:
            found.add(event)
            waiting += needs.get(event, ())
    return found
