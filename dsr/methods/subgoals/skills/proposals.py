"""What the planner hands to its actor."""

from typing import NamedTuple

from dsr.methods.subgoals.events.rules.rule import Condition

WAIT = -2
"""In place of an action: any that does nothing."""


class Goal(NamedTuple):
    """For the learner. It has one of the three."""

    subgoal: int | None = None
    tiles: tuple[int, ...] = ()
    place: tuple[Condition, ...] = ()


class Proposal(NamedTuple):
    pursuit: int
    weight: float
    steps: float | None = None
    """How long it would take. With `None`, the learner's value of the goal tells."""
    action: int | None = None
    """What to do now. If there is a goal too, the learner may overrule that."""
    goal: Goal | None = None
    chance: float = 0.0
    """If the action is the deed itself, how often that works."""
