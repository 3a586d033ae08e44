"""Compare a run's rules with the tables by which Crafter collects, places and makes things."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from crafter import constants

from dsr.analysis.subgoal import Subgoal

MINUS = "\N{MINUS SIGN}"


class Recipe(NamedTuple):
    items: dict[str, int]
    """The least amounts that it takes."""
    changes: dict[str, int]
    ahead: list[str]
    near: list[str]


def recipes() -> dict[str, Recipe]:
    """By the thing that each one brings about. A placed stone is not a collected one."""
    found = {}
    for tile, row in constants.collect.items():
        found[f"{next(iter(row['receive']))} rises"] = Recipe(row["require"], row["receive"], [tile], [])
    for tile, row in constants.place.items():
        found[f"{tile} appears"] = Recipe(row["uses"], _spent(row["uses"]), row["where"], [])
    for tool, row in constants.make.items():
        changes = _spent(row["uses"]) | {tool: row["gives"]}
        found[f"{tool} rises"] = Recipe(row["uses"], changes, [], row["nearby"])
    return found


def _spent(uses: dict[str, int]) -> dict[str, int]:
    return {item: -amount for item, amount in uses.items()}


def _in_any_order(phrases: Iterable[str]) -> set[frozenset[str]]:
    return {frozenset(re.split(", | or | ", phrase)) for phrase in phrases}


def is_right(event: Subgoal, recipe: Recipe) -> bool:
    """It has all the items, amounts and tiles, and no more. It may also ask for room for what it gains."""
    conditions = [f"{item} ≥ {amount}" for item, amount in recipe.items.items()]
    conditions += [f"{tile} near" for tile in recipe.near]
    if recipe.ahead:
        conditions.append(f"{', '.join(recipe.ahead)} ahead")
    room = {f"{item} ≤ {constants.items[item]['max'] - 1}" for item in recipe.changes}
    effects = {f"{item} {change:+}".replace("-", MINUS) for item, change in recipe.changes.items()}
    of_items = {effect for effect in event.effects if effect[-1].isdigit()}
    return _in_any_order(set(event.conditions) - room) == _in_any_order(conditions) and of_items == effects


def true_needs(name: str, known: dict[str, Recipe]) -> set[str]:
    if name == "energy rises":
        return {"agent becomes player-sleep"}
    if name not in known:  # Eating and fighting need nothing.
        return set()
    direct = {f"{item} rises" for item in known[name].items}
    direct |= {f"{tile} appears" for tile in known[name].near}
    return direct.union(*(true_needs(each, known) for each in direct))


def figures_of(events: list[Subgoal]) -> dict[str, float]:
    known, names = recipes(), {event.id: event.name.split(": ")[-1] for event in events}
    right = {
        names[each.id] for each in events if names[each.id] in known and is_right(each, known[names[each.id]])
    }
    false_needs = [{names[id] for id in each.needs} - true_needs(names[each.id], known) for each in events]
    return {"right_recipes": len(right), "false_needs": sum(map(len, false_needs))}
