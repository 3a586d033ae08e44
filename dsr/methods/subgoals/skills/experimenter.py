"""Choosing experiments: what to gather first, and where to try which action."""

from functools import cached_property

import numpy as np

from dsr.methods.subgoals.events.rules.motion import DIRECTIONS, NO_TILE, NOWHERE, UP
from dsr.methods.subgoals.events.rules.needs import is_given
from dsr.methods.subgoals.events.rules.rule import Condition, Rule
from dsr.methods.subgoals.skills.agenda import Option
from dsr.methods.subgoals.skills.chains import State
from dsr.methods.subgoals.skills.experiments import (
    A_BLOW,
    A_CHANGE,
    ENOUGH,
    MOST_POSSESSIONS,
    Experiments,
    Place,
)
from dsr.methods.subgoals.skills.knowledge import Knowledge
from dsr.methods.subgoals.skills.memory import EXPERIMENT, Memory
from dsr.methods.subgoals.skills.proposals import WAIT, Goal, Proposal
from dsr.methods.subgoals.skills.routes import ENTER, FACE, STAND

CURIOSITY, HASTE = 0.7, 4
"""The weight of an experiment and of gathering for it. It is higher where the other subgoals would spoil the
wish, as taking a plate spoils holding an onion."""
DRAWS = 8
"""A wish is drawn up to this often, until one leaves something to try."""
STEPPING = -1
"""In place of an action: a step onto a tile, from whichever side."""

Due = dict[Place, list[int]]


class Experimenter:
    """It lasts as long as its knowledge, and the record longer."""

    def __init__(self, knowledge: Knowledge, record: Experiments, has_task: bool) -> None:
        self.knowledge, self.reading, self.record, self.has_task = (
            knowledge,
            knowledge.reading,
            record,
            has_task,
        )
        record.learn_of(knowledge)
        self.resting = np.flatnonzero(~self.reading.is_move).tolist()
        self.idle = [each for each in self.resting if all(rule.action != each for rule in knowledge.deeds)]
        self._wishes: dict[bytes, tuple[Rule, float]] = {}
        self._held: dict[bytes, int] = {}

    # Wishes

    def wish_of(self, flags: np.ndarray) -> tuple[Rule, float]:
        """A rule whose conditions are the wished possessions, and its weight."""
        if (key := flags.tobytes()) not in self._wishes:
            wished = [each for each, flag in zip(self.record.possessions, flags, strict=False) if flag]
            is_fragile = any(
                each.kind == "value" and not is_given(each, self.knowledge.starts, []) for each in wished
            )
            self._wishes[key] = Rule(WAIT, wished, chance=1), HASTE if is_fragile else CURIOSITY
        return self._wishes[key]

    def new_wish(self, on_the_map: set[int], rng: np.random.Generator) -> np.ndarray:
        """One that is new at a place where something is known to work, or else anywhere."""
        anywhere = [*self.record.cells, *((FACE, tile) for tile in on_the_map if tile < NO_TILE)]
        wishes = [self.record.draw_wish(rng) for _ in range(DRAWS)]
        wish = next(
            (
                wish
                for places in (self._known_places(), anywhere)
                for wish in wishes
                if any(self._due_at(place, self.resting, self.record.bits(wish)) for place in places)
            ),
            [],
        )
        flags = np.zeros(MOST_POSSESSIONS, bool)
        flags[: len(self.record.possessions)] = [each in wish for each in self.record.possessions]
        return flags

    def _known_places(self) -> list[Place]:
        if self.reading.body:
            return [(FACE, tile) for tile in self.knowledge.ground.passable]
        return [cell for cell in self._cells_of_deeds if cell in self.record.cells]

    @cached_property
    def _cells_of_deeds(self) -> list[Place]:
        """Where each event has happened most often."""
        tries, cells = self.knowledge.book.tries, []
        for rule in self.knowledge.book.rules:
            if rule.chance and any(each.entry in self.reading.coordinates for each in rule.conditions):
                own = [self._cell(entries) for entries in tries.next_entries[tries.event == rule.event][-32:]]
                cells.append(max(own, key=own.count))
        return list(dict.fromkeys(cells))

    def _due_at(self, place: Place, actions: list[int], possessions: int) -> list[int]:
        return [action for action in actions if self.record.is_due(place, action, possessions)]

    # On a board

    def due_on_the_board(self, tiles: set[int], possessions: int, is_thorough: bool) -> Due:
        """Actions that work on some tile are always tried, and the others only if it `is_thorough`."""
        knowledge, ground, due = self.knowledge, self.knowledge.ground, {}
        for tile in sorted(each for each in tiles if each < NO_TILE):
            for how in (FACE, STAND) if tile in ground.passable else (FACE,):
                due[how, tile] = self._due_at(
                    (how, tile), self.resting if is_thorough else knowledge.versatile[how], possessions
                )
            is_unjudged = self.has_task and tile in ground.endings and tile not in knowledge.judged_tiles
            if tile not in ground.tried or is_unjudged:
                due[ENTER, tile] = self._due_at((ENTER, tile), [STEPPING], 0)
            elif is_thorough and tile not in ground.passable and tile not in ground.endings:
                due[ENTER, tile] = self._due_at((ENTER, tile), [STEPPING], possessions)
        return {place: actions for place, actions in due.items() if actions}

    @staticmethod
    def options(due: Due, weight: float, near: tuple[Condition, ...]) -> list[Option]:
        faced = tuple(tile for how, tile in due if how == FACE)
        entered = tuple(tile for how, tile in due if how == ENTER or (how == STAND and not near))
        return [Option(None, weight, *way, near) for way in ((faced, FACE), (entered, ENTER)) if way[0]]

    def due_here(
        self, due: Due, memory: Memory, env: int, is_taken: np.ndarray, possessions: int
    ) -> int | None:
        """An action to try at once. Where a rule already says what one does, it is struck off."""
        if (held := self.possessions(memory, env)) & possessions != possessions:
            return None
        for place in self._places(memory, env):
            for action in due.get(place, ()):
                if not is_taken[action]:
                    return action
                self.record.record(place, action, held, ENOUGH)
        return None

    def in_passing(self, memory: Memory, env: int, is_taken: np.ndarray) -> int | None:
        """An action that has never worked, to try while the agent faces open ground or something built."""
        place, held = self._places(memory, env)[0], self.possessions(memory, env)
        if place[1] not in self.knowledge.ground.passable and place[1] not in self.knowledge.book.built:
            return None
        return next((each for each in self._due_at(place, self.idle, held) if not is_taken[each]), None)

    # With no board

    def among_cells(self, memory: Memory, env: int, is_taken: np.ndarray, weight: float) -> list[Proposal]:
        """Go to the nearest cell with a due action. Those where something is known to work come first."""
        here, held = self._cell(memory.entries[env]), self.possessions(memory, env)
        for action in np.flatnonzero(is_taken).tolist():
            self.record.record(here, action, held, ENOUGH)
        moves = np.flatnonzero(self.reading.is_move).tolist()
        # A move is tried once in each cell, which finds the next cells, and again when nothing else is left.
        rounds = (self._known_places(), self.resting, held), (self.record.cells, self.resting, held)
        for cells, actions, possessions in (
            *rounds,
            (self.record.cells, moves, 0),
            (self.record.cells, moves, held),
        ):
            due = [cell for cell in cells if self._due_at(cell, actions, possessions)]
            if here in due:
                return [Proposal(EXPERIMENT, weight, 0, self._due_at(here, actions, possessions)[0])]
            if due:
                nearest = due[np.abs(np.array(due) - here).sum(1).argmin()]
                return [Proposal(EXPERIMENT, weight, goal=Goal(place=self._bounds_of(nearest)))]
        return []

    def _cell(self, entries: np.ndarray) -> Place:
        coordinates = self.reading.coordinates
        return tuple(np.round(entries[coordinates] / self.reading.strides[coordinates]).astype(int).tolist())

    def _bounds_of(self, cell: Place) -> tuple[Condition, ...]:
        strides = self.reading.strides.tolist()
        return tuple(
            Condition("range", entry, low=(value - 0.5) * strides[entry], high=(value + 0.5) * strides[entry])
            for entry, value in zip(self.reading.coordinates.tolist(), cell, strict=True)
        )

    # Keeping the record

    def note(self, memory: Memory, env: int, next_view: np.ndarray, has_changed: bool) -> None:
        """Count the last action, whyever it was taken. `has_changed` is about the possessions."""
        action, body, held = int(memory.action[env]), self.reading.body, self.possessions(memory, env)
        if not body:
            self.record.visit(cell := self._cell(memory.entries[env]))
            self.record.record(cell, action, held, A_CHANGE if has_changed else ENOUGH)
        elif not self.reading.is_move[action]:
            places = self._places(memory, env)
            has_changed |= places[0] != (FACE, self._tile_ahead(memory, env, next_view))
            for place in places:
                in_vain = A_BLOW if action in self.knowledge.versatile[place[0]] else ENOUGH
                self.record.record(place, action, held, A_CHANGE if has_changed else in_vain)
        elif (step := body.motions[action][1]) != NOWHERE:
            self.record.record((ENTER, _tile_towards(memory.views[env], step)), STEPPING, held, A_BLOW)

    def possessions(self, memory: Memory, env: int) -> int:
        entries, view = memory.entries[env], memory.views[env]
        middle = len(view) // 2
        near = set(view[middle - 1 : middle + 2, middle - 1 : middle + 2].ravel().tolist())
        built = near.intersection(self.knowledge.book.built)
        if (
            key := entries[self.knowledge.is_possession].tobytes() + bytes(str(sorted(built)), "ascii")
        ) not in self._held:
            self._held[key] = self.record.held(State(entries.tolist(), built, set()))
        return self._held[key]

    def _places(self, memory: Memory, env: int) -> list[Place]:
        return [(FACE, self._tile_ahead(memory, env, memory.views[env])), (STAND, int(memory.under[env]))]

    def _tile_ahead(self, memory: Memory, env: int, view: np.ndarray) -> int:
        assert self.reading.body
        heading = UP if self.reading.body.turns else memory.pose[env, 2]
        return NO_TILE if heading == NOWHERE else _tile_towards(view, heading)


def _tile_towards(view: np.ndarray, direction: int) -> int:
    row, column = len(view) // 2 + DIRECTIONS[direction]
    return int(view[row, column])
