"""The planner says, at each step, what an env could do next. Whatever is nearest for its weight gets done.

Wanted are the subgoal that is asked for, or the task's prize, or else all that the episode has not had. Where
none of that can be done, it wants more.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dsr.methods.subgoals.events.rules.rule import Condition, Rule
from dsr.methods.subgoals.events.search import ANY_ACTION
from dsr.methods.subgoals.events.triggers import NO_EVENT
from dsr.methods.subgoals.model import SubgoalModel
from dsr.methods.subgoals.skills.agenda import Agenda, Option, Wanted, targets_of
from dsr.methods.subgoals.skills.chains import State
from dsr.methods.subgoals.skills.experimenter import CURIOSITY, Experimenter
from dsr.methods.subgoals.skills.experiments import Experiments
from dsr.methods.subgoals.skills.goals import PRIZE
from dsr.methods.subgoals.skills.knowledge import Knowledge
from dsr.methods.subgoals.skills.maps import built_at_hand, tiles_on
from dsr.methods.subgoals.skills.memory import EXPERIMENT, MEANS, SEARCHING, Memory
from dsr.methods.subgoals.skills.proposals import WAIT, Goal, Proposal
from dsr.methods.subgoals.skills.routes import ARRIVED, ENTER, Targets, best_route

NEARLY_THE_BEST = 0.8
"""A task's prize is sought if it is at least this share of the best one."""
AT_THE_END = 0.02
"""The weight of that prize in an episode that explores first."""
GIVING_UP = 2.5
"""The effort at which a pursuit counts as stuck."""
SHORTEST_WISH, LONGEST_WISH = 8, 80
"""A wish is drawn anew after so many steps: the first number if it is over, or cannot come true."""
SURE_ENOUGH = 0.5
"""A rule that names no place, and works less often, must be missing a condition."""
ASKED, UNDONE, ANYTHING = range(3)
"""How much is wanted: what is asked for, also all that the episode has not had, or whatever can be done."""


class Moment(NamedTuple):
    """One env's present."""

    env: int
    had: np.ndarray
    """A flag for each subgoal's id."""
    asked: tuple[int, ...]
    is_curious: bool
    is_taken: np.ndarray
    """For each action, whether it is masked, or a rule already says what it would do."""


@dataclass
class Aims:
    """What one env wants. It is kept for as long as its key stays the same."""

    key: object
    agenda: Agenda
    unruled: list[int]
    """The wanted subgoals that have no rule to go by."""
    is_curious: bool
    is_thorough: bool
    """It tries every action: its wish has come true, or nothing else is left."""
    needs_a_wish: bool = False
    curiosity: float = CURIOSITY
    near: tuple[Condition, ...] = ()
    """The built tiles of a wish that has come true."""


class Planner:
    def __init__(self, model: SubgoalModel, ignored: list[int], has_task: bool) -> None:
        self.model, self.ignored, self.has_task = model, ignored, has_task
        self.experiments = Experiments()
        self._experimenter: Experimenter | None = None
        self._aims: dict[tuple[int, int], Aims] = {}

    def __getstate__(self) -> dict[str, object]:
        """What has been worked out from the rules stays behind."""
        return vars(self) | {"_experimenter": None, "_aims": {}}

    @property
    def experimenter(self) -> Experimenter:
        book = self.model.events.rulebook
        assert book
        if not self._experimenter or self._experimenter.knowledge.version != book.version:
            self._experimenter = Experimenter(Knowledge(book), self.experiments, self.has_task)
            self._aims = {}
            self._pursuits = {rule: self._pursuit_of(rule) for rule in self.knowledge.rules}
            self._rules = list(map(self.model.rule_of, range(len(self.model))))
        return self._experimenter

    @property
    def knowledge(self) -> Knowledge:
        return self.experimenter.knowledge

    def _pursuit_of(self, rule: Rule) -> int:
        if rule.prize:
            return PRIZE
        return MEANS if rule.event == NO_EVENT else int(self.model.event_ids(np.array(rule.event)))

    def proposals(self, memory: Memory, moment: Moment, rng: np.random.Generator) -> list[Proposal]:
        """Those of the first level at which something can be done that has not proved futile."""
        env, book, found = moment.env, self.knowledge.book, list[Proposal]()
        if any(each.accepts(memory.entries[env, each.entry]) for each in book.numb):
            return [Proposal(SEARCHING, 1.0, 0, WAIT)]
        is_directed = moment.asked or (self.has_task and book.prizes and not moment.is_curious)
        for level in range(ASKED if is_directed else UNDONE, ANYTHING + 1):
            aims = self._aims_of(memory, moment, level)
            own = list(self._off_the_board(aims, memory, env))
            if book.reading.body:
                own += self._on_the_board(aims, memory, moment)
            elif aims.is_thorough:
                own += self.experimenter.among_cells(memory, env, moment.is_taken, aims.curiosity)
            is_over = aims.is_thorough and all(each.pursuit != EXPERIMENT for each in own)
            patience = SHORTEST_WISH if aims.needs_a_wish or is_over else LONGEST_WISH
            if aims.is_curious and (memory.age[env] > patience or not memory.age[env]):
                memory.wish[env] = self.experimenter.new_wish(aims.agenda.on_the_map, rng)
                memory.age[env] = 0
            found += own
            if any(memory.effort[env, each.pursuit] < GIVING_UP for each in own):
                break
        return found

    # What is wanted

    def _aims_of(self, memory: Memory, moment: Moment, level: int) -> Aims:
        knowledge, env = self.knowledge, moment.env
        wish, _ = self.experimenter.wish_of(memory.wish[env])
        built, on_the_map = knowledge.workplaces_with(wish), tiles_on(memory.chart[env])
        at_hand = built[built_at_hand(memory.chart[env], memory.pose[env], built)] if len(built) else built
        is_curious = level == ANYTHING or (level == UNDONE and moment.is_curious)
        arrays = (
            memory.entries[env, ~knowledge.reading.is_busy],
            moment.had,
            on_the_map,
            at_hand,
            memory.wish[env],
        )
        key = moment.asked, is_curious, *(array.tobytes() for array in arrays)
        if (aims := self._aims.get((env, level))) and aims.key == key:
            return aims
        had = {rule.event for rule, flag in zip(self._rules, moment.had, strict=False) if rule and flag}
        state = State(memory.entries[env].tolist(), set(at_hand.tolist()), had)
        wanted, unruled = self._wanted(moment, level)
        agenda = Agenda(knowledge, state, set(on_the_map.tolist()), wanted, is_single_minded=level == ASKED)
        aims = self._aims[env, level] = Aims(key, agenda, unruled, is_curious, is_thorough=level == ANYTHING)
        if is_curious:
            self._add_wish(aims, memory.wish[env])
        return aims

    def _wanted(self, moment: Moment, level: int) -> tuple[list[Wanted], list[int]]:
        knowledge, ids = self.knowledge, list(moment.asked)
        if level > ASKED:
            others = np.flatnonzero(~moment.had[: len(self._rules)] | (level == ANYTHING)).tolist()
            ids += [id for id in others if id not in (*ids, *self.ignored) and not self._is_shunned(id)]
        wanted = [Wanted(rule, is_asked_for=id in moment.asked) for id in ids if (rule := self._rules[id])]
        if self.has_task and not moment.asked and (prizes := knowledge.book.prizes):
            least = NEARLY_THE_BEST * max(rule.prize for rule in prizes)
            weight = AT_THE_END if level == UNDONE else 1.0
            wanted += [Wanted(rule, weight, is_asked_for=True) for rule in prizes if rule.prize >= least]
        return wanted, [id for id in ids if not self._rules[id]]

    def _is_shunned(self, id: int) -> bool:
        """An ending is sought only on request, or to get an example of it, or to see what the task pays."""
        rule = self._rules[id]
        if rule and rule.is_refuted:
            return True
        if not (rule and rule.ends_episode and rule.event in self.model.events.examples):
            return False
        return not self.has_task or rule.event in self.knowledge.judged_events

    def _add_wish(self, aims: Aims, flags: np.ndarray) -> None:
        rule, weight = self.experimenter.wish_of(flags)
        plan = self.knowledge.chains.plan(rule, aims.agenda.state)
        aims.needs_a_wish = plan is None or not rule.conditions
        if plan == [rule]:
            aims.is_thorough, aims.curiosity = True, weight
            aims.near = tuple(each for each in rule.conditions if each.is_of_tiles)
        elif plan:
            aims.agenda.wanted.append(Wanted(rule, weight))

    # How to get there

    def _off_the_board(self, aims: Aims, memory: Memory, env: int) -> Iterator[Proposal]:
        """What needs no route: subgoals with no rule, and rules with no tile but the one underfoot."""
        knowledge = self.knowledge
        for id in aims.unruled:
            yield Proposal(id, 1.0, goal=Goal(subgoal=id))
        for option in aims.agenda.options:
            rule = option.rule
            if not rule or (rule in knowledge.numbing and knowledge.is_threat[memory.views[env]].any()):
                continue
            pursuit = self._pursuits[rule]
            if option.arrival == ENTER and not rule.is_a_step and memory.under[env] in option.tiles:
                yield self._deed(option, option.delay)
            elif not option.is_on_the_board:
                yield self._by_the_learner(option, memory, env)
            elif pursuit != MEANS and memory.effort[env, pursuit] > 1 and rule.chance < SURE_ENOUGH:
                yield Proposal(
                    pursuit, option.weight, goal=Goal(subgoal=pursuit)
                )  # It may know what the rule lacks.

    def _by_the_learner(self, option: Option, memory: Memory, env: int) -> Proposal:
        """If doing as the rule says does not work, the event itself becomes the learner's goal."""
        rule, strides = option.rule, self.knowledge.reading.strides
        assert rule
        pursuit = self._pursuits[rule]
        place = tuple(each for each in rule.conditions if each.entry >= 0 and strides[each.entry])
        if not all(each.accepts(memory.entries[env, each.entry]) for each in place):
            return Proposal(pursuit, option.weight, goal=Goal(place=place))
        is_vague = not place and (rule.chance < SURE_ENOUGH or rule.action == ANY_ACTION)
        if (is_vague or memory.effort[env, pursuit] > GIVING_UP) and pursuit != MEANS and not rule.is_delayed:
            return Proposal(pursuit, option.weight, goal=Goal(subgoal=pursuit))
        return self._deed(option, option.delay)

    def _deed(self, option: Option, steps: float) -> Proposal:
        rule = option.rule
        assert rule
        action = WAIT if rule.action == ANY_ACTION else rule.action
        return Proposal(self._pursuits[rule], option.weight, steps, action, chance=rule.chance)

    def _on_the_board(self, aims: Aims, memory: Memory, moment: Moment) -> list[Proposal]:
        """An experiment that is due where the agent stands, and the best route."""
        if not aims.is_curious:
            return self._route(aims.agenda, [], memory, moment.env)
        experimenter, agenda, env = self.experimenter, aims.agenda, moment.env
        held = self.experiments.held(
            State(agenda.state.entries, {each.values[0] for each in aims.near}, set())
        )
        due = experimenter.due_on_the_board(agenda.on_the_map, held, aims.is_thorough)
        action = experimenter.in_passing(memory, env, moment.is_taken)
        if action is None:
            action = experimenter.due_here(due, memory, env, moment.is_taken, held)
        if action is None:
            return self._route(agenda, experimenter.options(due, aims.curiosity, aims.near), memory, env)
        return [Proposal(EXPERIMENT, aims.curiosity, 0, action), *self._route(agenda, [], memory, env)]

    def _route(self, agenda: Agenda, experiments: list[Option], memory: Memory, env: int) -> list[Proposal]:
        """The first step towards the best of these options, if any can be reached."""
        knowledge, options, targets = self.knowledge, agenda.on_the_board + experiments, agenda.targets
        if not options or not (body := knowledge.reading.body):
            return []
        if experiments:
            targets = Targets(
                *map(np.concatenate, zip(targets, targets_of(experiments, knowledge), strict=True))
            )
        pursuits = [
            self._pursuits[option.rule] if option.rule else SEARCHING for option in agenda.on_the_board
        ]
        pursuits += [EXPERIMENT] * len(experiments)
        weights = np.array([option.weight for option in options]) / (1 + memory.effort[env, pursuits] ** 2)
        place = memory.chart[env], memory.pose[env]
        best, score, action = best_route(*place, body.motion_table, agenda.terrain, targets, weights)
        if best < 0:
            return []
        option, steps = options[best], score * weights[best] - 1
        proposal = Proposal(pursuits[best], option.weight, steps, WAIT if action == ARRIVED else action)
        if not (rule := option.rule):
            return [proposal]
        if action == ARRIVED:
            return [self._deed(option, steps)]
        steps_left = steps - option.delay
        if rule.is_a_step and steps_left < 0.5:
            return [proposal._replace(chance=rule.chance)]
        if steps_left > 1 and knowledge.reading.is_move[action] and knowledge.is_in_danger(memory.views[env]):
            return [proposal._replace(goal=Goal(tiles=option.tiles or option.near[0].values))]
        return [proposal]
