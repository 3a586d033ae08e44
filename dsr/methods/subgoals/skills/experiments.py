"""The record of experiments, which find the events that random play never reaches.

Having more is taken never to hurt. So an action is worth trying at a place unless it has been tried there
with at least the same *possessions*: what is held, and what has been built nearby.
"""

import json
from collections.abc import Iterable

import numpy as np

from dsr.methods.subgoals.events.rules.rule import Condition
from dsr.methods.subgoals.skills.chains import State
from dsr.methods.subgoals.skills.knowledge import Knowledge

AMOUNTS = (1, 2, 4)
"""Of a thing that can be gathered, possessions are so many times what one event gives."""
MOST_POSSESSIONS, MOST_CELLS = 256, 512
WISHED, MODEST = 0.75, 0.6
"""The chance that a wish includes any one kind of possession, and that it then takes the least amount."""
MOST_WISHED = 16
"""With very many kinds, a wish has about this many of them."""
ENOUGH, A_BLOW, A_CHANGE = 6, 2, 1
"""An experiment is over once its tries count for enough, as one try in vain does. An action that works on
other tiles counts as a blow, of which a deed may take several. A try that changes something counts least, so
that it is repeated until a rule can be told from a fluke."""

Place = tuple[int, ...]
"""How a tile is reached and that tile, or with no board the cell of the agent's coordinates."""


class Experiments:
    """One rank's record. A set of possessions is a number with one bit for each."""

    def __init__(self) -> None:
        self.possessions: dict[Condition, int] = {}
        """Each one's bit."""
        self.cells: dict[Place, None] = {}
        """Those that the agent has been in."""
        self.tried: dict[tuple[Place, int], dict[int, int]] = {}
        """For a place and an action, what the tries with each set of possessions count for."""
        self._due: dict[tuple[Place, int], dict[int, bool]] = {}

    def learn_of(self, knowledge: Knowledge) -> None:
        """Add the possessions that the rules can bring about."""
        found = []
        for rule in knowledge.chains.usable:
            for entry, is_added, value in (
                each for each in rule.effects if knowledge.is_possession[each.entry]
            ):
                amounts = AMOUNTS[: 1 if rule.spends else None]  # A second tool is no better than the first.
                if not is_added:
                    found.append(Condition("value", entry, (int(value),)))
                elif value > 0:
                    found += [Condition("range", entry, low=each * value) for each in amounts]
            if rule.made in knowledge.book.built and rule not in knowledge.openers:
                found.append(Condition("near", values=(rule.made,)))
        for each in found[: MOST_POSSESSIONS - len(self.possessions)]:
            self.possessions.setdefault(each, 1 << len(self.possessions))

    def held(self, state: State) -> int:
        return self.bits(filter(state.meets, self.possessions))

    def bits(self, conditions: Iterable[Condition]) -> int:
        return sum(self.possessions[each] for each in conditions)

    def is_due(self, place: Place, action: int, possessions: int) -> bool:
        known = self._due.setdefault((place, action), {})
        if possessions not in known:
            tried = self.tried.get((place, action), {})
            known[possessions] = (
                sum(tried[each] for each in tried if each & possessions == possessions) < ENOUGH
            )
        return known[possessions]

    def record(self, place: Place, action: int, possessions: int, counts_for: int) -> None:
        if not self.is_due(place, action, possessions):
            return
        tried = self.tried.setdefault((place, action), {})
        tried[possessions] = tried.get(possessions, 0) + counts_for
        if tried[possessions] >= ENOUGH:
            for lesser in [each for each in tried if each & possessions == each != possessions]:
                del tried[lesser]
        del self._due[place, action]

    def visit(self, cell: Place) -> None:
        if len(self.cells) < MOST_CELLS:
            self.cells[cell] = None

    def draw_wish(self, rng: np.random.Generator) -> list[Condition]:
        """Possessions to gather before experimenting: at most one of each kind."""
        kinds: dict[object, list[Condition]] = {}
        for each in self.possessions:
            kinds.setdefault(each if each.is_of_tiles else each.entry, []).append(each)
        wished = [own for own in kinds.values() if rng.random() < min(WISHED, MOST_WISHED / len(kinds))]
        return [
            own[0 if own[0].kind == "range" and rng.random() < MODEST else rng.integers(len(own))]
            for own in wished
        ]

    def saved(self) -> str:
        tried = [(*key, list(counts.items())) for key, counts in self.tried.items()]
        return json.dumps([list(self.possessions), list(self.cells), tried])

    def restore(self, saved: str) -> None:
        possessions, cells, tried = json.loads(saved)
        self.possessions = {Condition.of_plain(each): 1 << index for index, each in enumerate(possessions)}
        self.cells = dict.fromkeys(map(tuple, cells))
        self.tried = {(tuple(place), action): dict(counts) for place, action, counts in tried}
        self._due = {}
