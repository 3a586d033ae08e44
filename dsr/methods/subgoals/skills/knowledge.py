"""All that the planner reads from one version of a rulebook."""

from functools import cache

import numpy as np

from dsr.methods.subgoals.events.rules.control import in_control
from dsr.methods.subgoals.events.rules.motion import NO_TILE, OUTSIDE, TILES
from dsr.methods.subgoals.events.rules.needs import opens_a_way
from dsr.methods.subgoals.events.rules.rule import Rule
from dsr.methods.subgoals.events.rules.rulebook import Rulebook
from dsr.methods.subgoals.events.search import ANY_ACTION
from dsr.methods.subgoals.skills.chains import Chains, State
from dsr.methods.subgoals.skills.hazards import gauges_of, ground_of, threats_of
from dsr.methods.subgoals.skills.maps import TRODDEN
from dsr.methods.subgoals.skills.routes import FACE, STAND, Terrain

DETOUR = 20
"""Asked for one thing, the agent walks this many steps more rather than dig through what it does not need."""
UNDERSTOOD = 0.05
"""A rule that works less often is taken to be missing a condition, and its action stays an experiment."""
DANGER = 2
"""Within this many cells of a threat or a deadly tile, the learner is asked whether the route is safe."""
LEAST_CHANCE = 0.1
"""A route does not count on a rule that works less often."""


class Knowledge:
    def __init__(self, book: Rulebook) -> None:
        self.book, self.version, self.reading = book, book.version, book.reading
        self.chains, self.starts = Chains(book), book.tries.rows(book.tries.time == 0)
        self.gauges = gauges_of(book.reading, book.tries)
        self.threats = threats_of(book.reading, book.tries) if book.reading.body else []
        self.ground = ground_of(book.reading, book.tries.rows(in_control(book.tries, book.numb)))
        self.rules = [*book.rules, *book.means, *book.prizes]
        self.deeds = [
            rule
            for rule in self.rules
            if rule.chance >= UNDERSTOOD
            and rule.action != ANY_ACTION
            and not self.reading.is_move[rule.action]
        ]
        """The rules of the actions that are done on the spot."""
        self.numbing = {rule for rule in self.rules if any(map(rule.supplies, book.numb))}
        """Those that leave the agent helpless for a while."""
        self.clearing = [rule for rule in self.chains.usable if self._clears(rule)]
        """The rules that remove an obstacle, and cost nothing."""
        self.openers = [rule for rule in self.clearing if opens_a_way(rule, book.built)]
        of_tiles = [
            each for rule in self.rules for each in self.chains.prerequisites(rule) if each.is_of_tiles
        ]
        self.workplaces = np.array(sorted({tile for each in of_tiles for tile in each.values}), np.int16)
        """The built tiles that some rule needs."""
        judged = book.tries.rows(~np.isnan(book.tries.prize) & book.tries.terminated)
        self.judged_events = set(judged.event.tolist())
        self.judged_tiles = set(judged.ahead[book.reading.is_move[judged.action]].tolist())
        """The endings of which the task has said what they are worth."""
        self.highest = np.maximum(book.tries.entries, book.tries.next_entries).max(0, initial=0)
        self.is_possession = ~book.reading.is_busy
        """For each entry, whether only events change it."""
        self.is_possession[[*self.gauges, *(each.entry for each in book.numb)]] = False
        self.is_passable = np.isin(np.arange(TILES), [*self.ground.passable, TRODDEN])
        self.is_dangerous = np.isin(np.arange(TILES), [*self.ground.endings, *self.threats])
        self.is_threat = np.isin(np.arange(TILES), self.threats)
        self.versatile = {FACE: self._acting_on("ahead", "beside"), STAND: self._acting_on("under")}
        """The actions that work on some tile for nothing, and so may work on others."""
        self.workplaces_with = cache(self._workplaces_with)
        self._terrain = cache(self._terrain_of)

    def _clears(self, rule: Rule) -> bool:
        is_an_obstacle = rule.gone != NO_TILE and rule.gone not in self.ground.passable
        leaves_room = rule.made == NO_TILE or rule.made in self.ground.passable
        is_free = not (rule.spends or rule.sets_a_symbol) or opens_a_way(rule, self.book.built)
        is_sure = rule.action != ANY_ACTION and rule.chance >= LEAST_CHANCE
        return is_an_obstacle and leaves_room and is_free and is_sure

    def _acting_on(self, *kinds: str) -> list[int]:
        rules = [rule for rule in self.book.rules if any(each.kind in kinds for each in rule.conditions)]
        actions = {rule.action for rule in rules if not rule.spends} - {ANY_ACTION}
        return sorted(action for action in actions if not self.reading.is_move[action])

    def is_in_danger(self, view: np.ndarray) -> bool:
        around = slice(max(0, len(view) // 2 - DANGER), len(view) // 2 + DANGER + 1)
        return bool(self.is_dangerous[view[around, around]].any())

    def _workplaces_with(self, wish: Rule) -> np.ndarray:
        wished = [each.values[0] for each in wish.conditions if each.is_of_tiles]
        return np.union1d(self.workplaces, wished).astype(np.int16)

    def is_ready(self, rule: Rule, state: State) -> bool:
        return all(map(state.meets, self.chains.prerequisites(rule)))

    def terrain(self, state: State, welcome: set[int] | None) -> Terrain:
        """Removing an obstacle is an event. If some are `welcome`, the others are avoided."""
        passable = tuple(tile for tile, rule in self.ground.passable.items() if self.is_ready(rule, state))
        clearing = tuple(
            (rule, welcome is None or rule.event in welcome or rule in self.openers)
            for rule in self.clearing
            if self.is_ready(rule, state)
        )
        return self._terrain(passable, clearing)

    def _terrain_of(self, passable: tuple[int, ...], clearing: tuple[tuple[Rule, bool], ...]) -> Terrain:
        terrain = Terrain(np.zeros(TILES, np.int16), np.full(TILES, -1), self.is_threat)
        terrain.costs[[*passable, TRODDEN]] = 1
        terrain.costs[[*self.ground.endings, OUTSIDE]] = -1
        for rule, is_welcome in clearing:
            terrain.costs[rule.gone] = 1 + round(1 / rule.chance) + (0 if is_welcome else DETOUR)
            terrain.clearing[rule.gone] = rule.action
        return terrain
