"""What the tries say about staying alive and getting about: gauges, threats, and where one can walk."""

from typing import NamedTuple

import numpy as np

from dsr.methods.subgoals.events.rules.fitting import fit_rule
from dsr.methods.subgoals.events.rules.motion import NO_TILE, NOWHERE
from dsr.methods.subgoals.events.rules.reading import Reading
from dsr.methods.subgoals.events.rules.rule import Rule
from dsr.methods.subgoals.events.rules.tries import Tries
from dsr.methods.subgoals.events.search import ANY_ACTION
from dsr.methods.subgoals.events.triggers import NO_EVENT

DRAIN = 0.002
"""A *gauge* is an amount that falls on more than this share of steps, with no event, as food does."""
VITAL = 0.8
"""An amount is *vital* if it falls on this share of the steps that end an episode."""
HURTING, MORE_THAN_USUAL = 0.05, 5
"""A tile is a *threat* if a vital amount falls beside it on this share of steps, so many times as often as
elsewhere."""
FEWEST = 3


class Ground(NamedTuple):
    passable: dict[int, Rule]
    """The tiles that the agent can step on, each with the conditions for that."""
    endings: list[int]
    """The tiles on which an episode ends, such as lava or a goal."""
    tried: list[int]
    """The tiles that it has tried to step on."""


def _falls(reading: Reading, tries: Tries) -> np.ndarray:
    return (tries.entries - tries.next_entries > reading.thresholds) & reading.is_amount & ~reading.is_busy


def gauges_of(reading: Reading, tries: Tries) -> dict[int, float]:
    """Each gauge's entry, and its highest value. It starts at half of that or more."""
    rates = (tries.weight * (tries.event == NO_EVENT)) @ _falls(reading, tries) / tries.weight.sum()
    highest, at_a_start = tries.entries.max(0, initial=0), tries.entries[tries.time == 0].max(0, initial=0)
    is_gauge = (rates > DRAIN) & (at_a_start >= highest / 2) & (highest > 0)
    return {entry: float(highest[entry]) for entry in np.flatnonzero(is_gauge).tolist()}


def threats_of(reading: Reading, tries: Tries) -> list[int]:
    falls, is_death = _falls(reading, tries), tries.terminated & ~(tries.prize > 0)
    if is_death.sum() < FEWEST:
        return []
    is_vital = np.average(falls[is_death], axis=0, weights=tries.weight[is_death]) >= VITAL
    is_hurt, threats = falls[:, is_vital].any(1) & ~tries.has_moved, []
    for tile in np.unique(tries.around[is_hurt, :4]).tolist():
        is_beside = (tries.around[:, :4] == tile).any(1)
        here, elsewhere = (tries.weight * rows * ~tries.has_moved for rows in (is_beside, ~is_beside))
        rate, usual = (rows @ is_hurt / max(rows.sum(), 1) for rows in (here, elsewhere))
        if rate > max(HURTING, MORE_THAN_USUAL * usual) and (is_hurt & is_beside).sum() >= FEWEST:
            threats.append(tile)
    return threats


def ground_of(reading: Reading, tries: Tries) -> Ground:
    ground = Ground({}, [], [])
    if not reading.body:
        return ground
    steps = tries.rows(reading.body.motion_table[tries.action, 1] != NOWHERE)
    # Whether a step works may depend on what is carried, but not on the other tiles.
    steps = steps._replace(
        around=np.full_like(steps.around, NO_TILE), under=np.full_like(steps.under, NO_TILE)
    )
    for tile in np.unique(steps.ahead[steps.ahead != NO_TILE]).tolist():
        own = steps.rows(steps.ahead == tile)
        ground.tried.append(tile)
        if np.average(own.terminated, weights=own.weight) > 0.5:
            ground.endings.append(tile)
        elif np.average(own.has_moved, weights=own.weight) > 0.5:
            ground.passable[tile] = Rule(ANY_ACTION, chance=1)
        elif (rule := fit_rule(reading, own, own.has_moved, ANY_ACTION)).chance > 0.5:
            ground.passable[tile] = rule
    return ground
