"""From proposals to actions: which proposal is best, and which action serves it."""

import math
from typing import NamedTuple

import numpy as np

from dsr.methods.subgoals.events.rules.motion import NOWHERE
from dsr.methods.subgoals.events.rules.tries import Situations
from dsr.methods.subgoals.skills.knowledge import Knowledge
from dsr.methods.subgoals.skills.proposals import WAIT, Proposal

GAMMA = 0.92
"""A value is read as a number of steps, as if it were this to that power."""
ADVICE = 0.3
"""The learner overrules a route only if it values another step this much more, as near a danger."""
TEMPERATURE = 0.02
"""The learner acts by a softmax at this share of its best value."""
SIDE_EFFECT = 0.5
"""Factor on the value of an action that would set off some other event, or that has just done nothing."""
LOYALTY = 1.5
"""Factor on the weight of what the agent has been pursuing, so that noisy values do not make it waver."""


class Valued(NamedTuple):
    proposal: Proposal
    values: np.ndarray | None
    """If it has a goal, the learner's value of each action."""


class Actions(NamedTuple):
    """What is known of each action in one env's state."""

    is_allowed: np.ndarray
    is_move: np.ndarray
    is_futile: np.ndarray
    harmlessness: np.ndarray
    """See `harmlessness_of`."""


def harmlessness_of(knowledge: Knowledge, states: Situations) -> np.ndarray:
    """Per state and action: 1, or less if a rule says that it does something, or 0 if that is an ending."""
    factors = np.ones((len(states.time), len(knowledge.reading.is_move)))
    for rule in knowledge.deeds:
        factors[rule.holds(states), rule.action] *= 0 if rule.ends_episode else SIDE_EFFECT
    if body := knowledge.reading.body:
        steps = body.motion_table[:, 1]
        factors[np.isin(states.around[:, steps], knowledge.ground.endings) & (steps != NOWHERE)] = 0
    return factors


def tests_of(knowledge: Knowledge, states: Situations) -> np.ndarray:
    """For each state, the actions whose rule lacks only a doubtful condition.

    An agent that always met such a condition would never find out that it is not needed.
    """
    tests = np.zeros((len(states.time), len(knowledge.reading.is_move)), bool)
    for rule in knowledge.deeds:
        if rule.doubtful and not rule.ends_episode:
            unmet = ~np.array([condition.holds(states) for condition in rule.conditions])
            tests[:, rule.action] |= (unmet.sum(0) == 1) & unmet[rule.doubtful].any(0)
    return tests


def best_of(candidates: list[Valued], effort: np.ndarray, pursued: int) -> Valued | None:
    """The one with the fewest steps for its weight. Effort in vain wears a weight down."""

    def steps_for_its_weight(candidate: Valued) -> float:
        proposal, values = candidate
        weight = proposal.weight / (1 + effort[proposal.pursuit] ** 2)
        if proposal.steps is not None:
            return (1 + proposal.steps) / weight
        assert values is not None
        steps = 1 + math.log(max(values.max(), 1e-6), GAMMA)
        return (1 + steps) / (weight * (LOYALTY if proposal.pursuit == pursued else 1))

    return min(candidates, key=steps_for_its_weight, default=None)


def action_for(chosen: Valued | None, actions: Actions, epsilon: float, rng: np.random.Generator) -> int:
    """With nothing chosen, the agent wanders. `epsilon` is the learner's share of random steps."""
    advised, values = (chosen.proposal.action, chosen.values) if chosen else (None, None)
    if values is not None:
        values = values * np.where(actions.is_futile, SIDE_EFFECT, 1)
    if advised is not None and advised != WAIT and actions.is_allowed[advised]:
        return advised if values is None else _advised_or_better(advised, values, actions)
    if values is None:
        return _at_random(actions, ~actions.is_move if advised == WAIT else actions.is_move, rng)
    if epsilon and rng.random() < epsilon:
        return _at_random(actions, actions.is_allowed, rng)
    assert chosen and chosen.proposal.goal
    if chosen.proposal.goal.subgoal is None:  # Going somewhere takes moves, and should do nothing else.
        values = values * actions.harmlessness * np.where(actions.is_move, 1, GAMMA)
    logits = values / (TEMPERATURE * max(values.max(), 1e-9)) + rng.gumbel(size=len(values))
    return int(np.where(actions.is_allowed, logits, -np.inf).argmax())


def _advised_or_better(advised: int, values: np.ndarray, actions: Actions) -> int:
    scores = values * actions.is_move * actions.harmlessness
    scores[advised] = values[advised] + ADVICE
    return int(scores.argmax())


def _at_random(actions: Actions, is_preferred: np.ndarray, rng: np.random.Generator) -> int:
    is_harmless = actions.harmlessness == 1
    choices = is_harmless & is_preferred, is_harmless, actions.harmlessness > 0, actions.is_allowed
    return int(rng.choice(np.flatnonzero(next(each for each in choices if each.any()))))
