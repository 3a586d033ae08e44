"""Factors, symbols and rules in words, with the env's own names wherever it has any."""

import math
from collections.abc import Sequence

import numpy as np
from minigrid.core.constants import IDX_TO_COLOR, IDX_TO_OBJECT

from dsr.envs.spec import EnvSpec
from dsr.methods.subgoals.events.factors import GRID_COLOURED, GRID_STATES, Part
from dsr.methods.subgoals.events.rules.motion import NO_TILE
from dsr.methods.subgoals.events.rules.reading import Reading
from dsr.methods.subgoals.events.rules.rule import Condition, Effect, Rule

DOOR_STATES = ("open", "closed", "locked")
MOST_LISTED = 5
PLACES = {"ahead": "ahead", "beside": "beside", "near": "near", "under": "underfoot"}


def entry_name(spec: EnvSpec, part: Part, factor: int) -> str:
    names = spec.entry_names.get(part.field.name, [])
    if len(names) == math.prod(part.shape):
        return names[factor - part.first]
    index = [int(each) for each in np.unravel_index(factor - part.first, part.shape or (1,))]
    return part.field.name + (str(index) if math.prod(part.shape) > 1 else "")


def value_name(spec: EnvSpec, part: Part, value: float) -> str:
    names = spec.tile_names if part.is_board else spec.value_names.get(part.field.name, [])
    index = int(value) - (0 if part.is_board else min(part.field.first, default=0))
    return names[index] if 0 <= index < len(names) else f"{value:g}"


def grid_thing(symbol: float) -> tuple[str, str]:
    """Such as "red door" and "locked". Only doors have a state."""
    colour, rest = divmod(int(symbol), GRID_COLOURED)
    kind = IDX_TO_OBJECT[rest // GRID_STATES]
    state = DOOR_STATES[rest % GRID_STATES] if kind == "door" else ""
    return f"{IDX_TO_COLOR[colour - 1]} {kind}" if colour else kind, state


class RuleWords:
    def __init__(self, reading: Reading) -> None:
        self.reading, self.spec = reading, reading.factors.spec
        self.board = reading.factors.parts[reading.body.board] if reading.body else None

    def tile(self, tile: int) -> str:
        assert self.board and self.reading.body
        if tile >= NO_TILE:
            return "the edge"
        if self.board.form == "grid":
            thing, state = grid_thing(tile)
            return "floor" if thing == "empty" else f"{state} {thing}".strip()
        if self.reading.body.layers:
            return f"plane {tile - 1}" if tile else "nothing"
        name = value_name(self.spec, self.board, tile)
        return f"tile {name}" if name == str(tile) else name

    def _part(self, entry: int) -> Part | None:
        """`None` for the agent's own cell."""
        factor, factors = self.reading.entry_factors[entry], self.reading.factors
        return factors.part_of(factor) if factor < factors.count else None

    def entry(self, entry: int) -> str:
        if part := self._part(entry):
            return entry_name(self.spec, part, self.reading.entry_factors[entry])
        return "hand" if self.board and self.board.form == "grid" else "agent"

    def symbol(self, entry: int, value: float) -> str:
        if part := self._part(entry):
            return value_name(self.spec, part, value)
        return "empty" if (name := self.tile(int(value))) == "floor" else name

    def condition(self, condition: Condition, event_names: dict[int, str]) -> str:
        if condition.kind == "after":
            return f"after {event_names.get(condition.values[0], 'an event with no name yet')}"
        if condition.is_of_tiles:
            return f"{_any_of(list(map(self.tile, condition.values)))} {PLACES[condition.kind]}"
        name, low, high = self.entry(condition.entry), condition.low, condition.high
        if condition.values:
            return f"{name} = {_any_of([self.symbol(condition.entry, each) for each in condition.values])}"
        if math.isfinite(low) and math.isfinite(high):
            return f"{name} = {low:.3g}" if low == high else f"{low:.3g} ≤ {name} ≤ {high:.3g}"
        return f"{name} ≥ {low:.3g}" if math.isfinite(low) else f"{name} ≤ {high:.3g}"

    def effect(self, effect: Effect) -> str:
        if effect.is_added:
            return f"{self.entry(effect.entry)} {effect.value:+.3g}".replace(" -", " \N{MINUS SIGN}")
        return f"{self.entry(effect.entry)} becomes {self.symbol(effect.entry, effect.value)}"

    def tile_effect(self, rule: Rule) -> str:
        """Empty if it changes no tile. Merely stepping on one does not count."""
        if rule.gone != NO_TILE and rule.made != NO_TILE:
            return f"{self.tile(rule.gone)} becomes {self.tile(rule.made)}"
        if rule.made != NO_TILE:
            return f"{self.tile(rule.made)} appears"
        is_on_the_way = rule.is_a_step and rule.effects
        return f"{self.tile(rule.gone)} goes" if rule.gone != NO_TILE and not is_on_the_way else ""

    def effects(self, rule: Rule) -> list[str]:
        """Costs come before gains."""
        effects = sorted(rule.effects, key=lambda each: not (each.is_added and each.value < 0))
        return [*map(self.effect, effects), *filter(None, [self.tile_effect(rule)])]


def _any_of(names: Sequence[str]) -> str:
    if len(names) > MOST_LISTED:
        return f"{', '.join(names[: MOST_LISTED - 1])} or {len(names) - MOST_LISTED + 1} others"
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
