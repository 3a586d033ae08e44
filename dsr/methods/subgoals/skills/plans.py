"""`run.plan`: the chain of events that leads from one observation to a subgoal."""

import numpy as np

from dsr.envs.observations import Arrays, stack
from dsr.errors import DsrError
from dsr.methods.subgoals.events.triggers import NO_EVENT
from dsr.methods.subgoals.model import SubgoalModel
from dsr.methods.subgoals.skills.chains import Chains, State

NO_RULES = "This run is of an older format, and has no rules. Give it as pretrained= to stage=skill_learning."


def plan_from(model: SubgoalModel, observation: Arrays, id: int) -> list[int]:
    """It is empty if no chain of rules leads there. A mere means, such as dropping a key, has no id."""
    if not (book := model.events.rulebook):
        raise DsrError(NO_RULES)
    if not (rule := model.rule_of(id)):
        return [*next(each.needs for each in model.found() if each.id == id), id]
    seen = book.reading.read(model.events.present.of(stack([observation])))
    in_view = set(seen.views.ravel().tolist())
    is_in_view = all(in_view.intersection(each.values) for each in rule.conditions if each.is_of_tiles)
    # A door that hides it must be opened first, and the plainest door comes before one that needs a key.
    openers = (
        []
        if is_in_view
        else sorted((book.rules[each] for each in rule.openers), key=lambda each: len(each.needs))
    )
    chains, state, events = Chains(book), State(seen.entries[0].tolist(), in_view, set()), []
    for goal in (*openers, rule):
        plan = chains.plan(goal, state) or chains.plan(goal, state, is_patient=True)
        if plan is None and goal is rule:
            return []
        for step in plan or ():
            state.apply(step)
            events += [step.event] * (step.event != NO_EVENT)
    return model.event_ids(np.array(events, int)).tolist()
