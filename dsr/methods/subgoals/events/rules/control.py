"""When the agent has no control, as while it sleeps."""

import numpy as np

from dsr.methods.subgoals.events.rules.reading import Reading
from dsr.methods.subgoals.events.rules.rule import Condition
from dsr.methods.subgoals.events.rules.tries import Tries

NUMB, FEWEST_MOVES = 0.2, 50
"""Of at least so many moves in such a state, less than this share of the usual number work."""


def numb_states(reading: Reading, tries: Tries) -> list[Condition]:
    """The symbols under which the agent hardly moves, as in sleep. Its tries then say nothing of rules."""
    moves, numb = tries.rows(reading.is_move[tries.action]), []
    usual = moves.weight @ moves.has_moved / max(moves.weight.sum(), 1)
    for entry in np.flatnonzero(~reading.is_amount & ~reading.is_busy).tolist():
        values, index, counts = np.unique(moves.entries[:, entry], return_inverse=True, return_counts=True)
        rates = np.bincount(index, moves.weight * moves.has_moved) / np.bincount(index, moves.weight)
        if len(found := values[(counts >= FEWEST_MOVES) & (rates < NUMB * usual)]):
            numb.append(Condition("value", entry, tuple(found.astype(int).tolist())))
    return numb


def in_control(tries: Tries, numb: list[Condition]) -> np.ndarray:
    return ~np.any([np.zeros(tries.size, bool), *(condition.holds(tries) for condition in numb)], axis=0)
