"""A rule: the conditions under which an action gives an event, and that event's effects."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from dsr.methods.subgoals.events.rules.motion import NO_TILE
from dsr.methods.subgoals.events.rules.reading import NO_ENTRY
from dsr.methods.subgoals.events.rules.tries import Situations, Tries, has_had
from dsr.methods.subgoals.events.triggers import NO_EVENT

FLUKE = 0.02
"""A chance below this is no more than luck."""


class Condition(NamedTuple):
    """A simple fact about a state."""

    kind: Literal["range", "value", "ahead", "beside", "near", "under", "after", "time"]
    """An entry lies in a `range`, or has a `value`. A tile is `ahead`, `beside` the agent, `near` it, which
    includes the diagonals, or `under` it. The step comes `after` an event, or its `time` lies in a range."""
    entry: int = NO_ENTRY
    values: tuple[int, ...] = ()
    """The symbols or tiles of which one will do, or the event."""
    low: float = -math.inf
    high: float = math.inf

    @property
    def is_of_tiles(self) -> bool:
        return self.kind in ("ahead", "beside", "near", "under")

    @classmethod
    def of_plain(cls, values: list[Any]) -> "Condition":
        condition = cls(*values)
        return condition._replace(values=tuple(condition.values))

    def accepts(self, value: float) -> bool:
        """For a condition on an entry."""
        return value in self.values if self.values else self.low <= value <= self.high

    def holds(self, states: Situations | Tries) -> np.ndarray:
        if self.kind == "after":
            return has_had(states.had, self.values[0])
        if self.kind in ("beside", "near"):
            return np.any(self._is_among(states.around[:, : 4 if self.kind == "beside" else None]), axis=1)
        column = getattr(states, self.kind) if self.entry == NO_ENTRY else states.entries[:, self.entry]
        return self._is_among(column) if self.values else (self.low <= column) & (column <= self.high)

    def _is_among(self, symbols: np.ndarray) -> np.ndarray:
        return symbols == self.values[0] if len(self.values) == 1 else np.isin(symbols, self.values)


class Effect(NamedTuple):
    entry: int
    is_added: bool
    """`value` is added to an amount. Otherwise it is a symbol's new value."""
    value: float


@dataclass(eq=False)
class Rule:
    action: int
    """Its label, or `ANY_ACTION`."""
    conditions: list[Condition] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    gone: int = NO_TILE
    made: int = NO_TILE
    """A tile beside the agent that it removes, and one that it leaves there."""
    chance: float = 0.0
    """How often its action works when the conditions hold. It is 0 if it has not been seen to."""
    doubtful: list[int] = field(default_factory=list)
    """The indices of the conditions that only a few failures speak for."""
    evidence: float = 0.0
    """By how many nats its conditions explain the tries better than they cost to state."""
    is_a_step: bool = False
    """It happens as the agent steps towards a tile."""
    is_delayed: bool = False
    ends_episode: bool = False
    event: int = NO_EVENT
    """A rule with no event is a mere means, such as dropping a key, or the way to a task's prize."""
    prize: float = 0.0
    needs: list[int] = field(default_factory=list)
    """The events that supply its conditions, and theirs."""
    openers: list[int] = field(default_factory=list)
    """Those of them that only open the way to it."""

    def holds(self, states: Situations | Tries) -> np.ndarray:
        holds = np.ones(len(states.time), bool)
        for condition in self.conditions:
            holds &= condition.holds(states)
        return holds

    @property
    def spends(self) -> bool:
        return any(effect.is_added and effect.value < 0 for effect in self.effects)

    @property
    def is_refuted(self) -> bool:
        """Its action was only seen to remove a tile, and that was a fluke, as when a creature passed."""
        is_a_blow = self.gone != NO_TILE and self.made == NO_TILE and not self.effects
        return is_a_blow and not self.is_a_step and 0 < self.chance < FLUKE

    @property
    def sets_a_symbol(self) -> bool:
        return any(not effect.is_added for effect in self.effects)

    def supplies(self, condition: Condition) -> bool:
        """Does it bring that condition about, or nearer?"""
        if condition.kind == "after":
            return condition.values[0] == self.event
        if condition.is_of_tiles:
            return self.made in condition.values
        for effect in (effect for effect in self.effects if effect.entry == condition.entry):
            if effect.is_added:
                return math.isfinite(condition.low if effect.value > 0 else condition.high)
            return condition.accepts(effect.value)
        return False

    def plain(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def of_plain(cls, values: dict[str, Any]) -> "Rule":
        rule = cls(**values)
        rule.conditions = list(map(Condition.of_plain, values["conditions"]))
        rule.effects = [Effect(*each) for each in values["effects"]]
        return rule
