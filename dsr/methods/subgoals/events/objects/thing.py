"""A thing that the agent can move, and the conditions under which it moves."""

import re
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from dsr.envs.coordinates import entry_labels
from dsr.envs.observations import vector_slices
from dsr.envs.spec import EnvSpec
from dsr.methods.subgoals.events.triggers import NO_EVENT

NO_ANCHOR = -1
LEAST_MOVE = 1 / 30
"""A thing's step is no move if it is shorter than this many of its units."""
MINUS = "\N{MINUS SIGN}"


class Range(NamedTuple):
    """A condition: an entry of `vector`, less its anchor entry if it has one, lies between two bounds."""

    entry: int
    anchor: int
    low: float
    high: float
    middle: float
    """The median of its values when the event happened."""

    def values(self, vectors: np.ndarray) -> np.ndarray:
        return vectors[:, self.entry] - (0 if self.anchor == NO_ANCHOR else vectors[:, self.anchor])

    def holds(self, vectors: np.ndarray) -> np.ndarray:
        values = self.values(vectors)
        return (self.low <= values) & (values <= self.high)

    def in_words(self, spec: EnvSpec) -> str:
        labels = entry_labels(spec)
        anchor = "" if self.anchor == NO_ANCHOR else f" {MINUS} {labels[self.anchor]}"
        low, high = (f"{bound:.3g}".replace("-", MINUS) for bound in (self.low, self.high))
        return f"{low} ≤ {labels[self.entry]}{anchor} ≤ {high}"


@dataclass
class Thing:
    """An object, or the agent's own body. With no `entries` it is a switch: an event that has only a rule."""

    entries: list[int]
    """The entries of `vector` that hold its position."""
    unit: float = 1.0
    """The length in which its distances are measured: a little more than one step."""
    event: int = NO_EVENT
    """The index of the event of its moving. The body has none."""
    members: list[int] = field(default_factory=list)
    """All the entries that change with it, such as its angle and its speed."""
    conditions: list[Range] = field(default_factory=list)
    chance: float = 0.0
    """How often it starts to move on a step before which the conditions hold."""
    starts: int = 0
    """How many starts its conditions were fitted to."""

    @property
    def is_body(self) -> bool:
        return self.event == NO_EVENT

    @property
    def hand(self) -> list[int]:
        """The entries that must come near its position, if its conditions are of that kind."""
        return [each.entry for each in self.conditions if each.anchor != NO_ANCHOR]

    def name(self, spec: EnvSpec) -> str:
        """The name of its part, or what the names of its entries have in common."""
        for part, entries in vector_slices(spec.fields):
            if self.entries == list(range(entries.start, entries.stop)):
                return part.name
        names = [entry_labels(spec)[entry] for entry in self.entries]
        if len(names) == 1:
            return names[0]
        first, last = (re.fullmatch(r"(.*)\[(\d+)\]", name) for name in (names[0], names[-1]))
        if first and last and first[1] == last[1] and int(last[2]) - int(first[2]) + 1 == len(names):
            return f"{first[1]}[{first[2]}:{int(last[2]) + 1}]"
        words = zip(*(re.split(r"([ _.-])", name) for name in names), strict=False)
        shared = "".join(each[0] for each in takewhile(lambda each: len(set(each)) == 1, words))
        return shared.rstrip(" _.-") or f"({', '.join(names)})"

    @classmethod
    def of_plain(cls, values: dict[str, Any]) -> "Thing":
        thing = cls(**values)
        thing.conditions = [Range(*each) for each in values["conditions"]]
        return thing
