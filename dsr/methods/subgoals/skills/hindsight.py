"""Goals in hindsight (Andrychowicz et al. 2017): mostly what a stored step's episode went on to reach."""

import numpy as np
import torch
from tensordict import TensorDict

from dsr.data import scans
from dsr.data.replay import FrameReplay
from dsr.data.storage import FrameStorage
from dsr.methods.subgoals.events.events import Events
from dsr.methods.subgoals.events.rules.motion import NO_TILE
from dsr.methods.subgoals.events.rules.reading import Seen
from dsr.methods.subgoals.skills.goals import NOTHING, Goals, window_of
from dsr.methods.subgoals.skills.knowledge import Knowledge
from dsr.methods.subgoals.skills.network import GOAL_KEY

REACHED_KEY, REACHED_IDS = "arrivals", 3
"""The replay stores the ids that the step into each state reached: an event, a place and the prize."""
HORIZON = 32
"""Goals come from at most this many steps later."""
OF_SUBGOALS, OF_ELSEWHERE, LEFT_OPEN = 0.25, 0.3, 0.15
"""The shares of goals that are subgoals, that come from another episode, and that leave a coordinate open."""


def later_slots(storage: FrameStorage, envs: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """The states that follow each step, [steps, `HORIZON`]. An episode's last one is repeated."""
    steps_left = scans.reach(envs, slots, HORIZON, storage.arrays["acted"], storage.arrays["doomed"])
    return (slots[:, None] + 1 + np.minimum(np.arange(HORIZON), steps_left[:, None] - 1)) % storage.capacity


def relabelled(
    replay: FrameReplay, size: int, events: Events, knowledge: Knowledge, subgoals: int
) -> TensorDict:
    """Transitions with goals. `subgoals` is the number of ids."""
    storage, rng, reading = replay.storage, replay.sampler.rng, knowledge.reading
    envs, slots = replay.sampler.draw(storage, size)
    batch = storage.transitions(envs, slots)
    later = later_slots(storage, envs, slots)
    before, after = (reading.read(events.states(side)) for side in (batch, batch["next"]))
    goals = Goals.blank(size, reading)
    kinds = rng.choice(3, size, p=_shares(bool(reading.body), bool(len(reading.coordinates))))
    is_elsewhere = rng.random(size) < OF_ELSEWHERE
    rows = kinds == 0
    future = storage.arrays[REACHED_KEY][envs[rows, None], later[rows]]
    goals.subgoal[rows] = _subgoals(future, is_elsewhere[rows], subgoals, rng)
    if (rows := kinds == 1).any():
        goals.tiles[rows, 0] = _tiles_in_view(after.rows(rows), rng)
    if (rows := kinds == 2).any():
        gaps = np.minimum(rng.geometric(0.25, size), HORIZON) - 1
        sources = np.where(is_elsewhere, np.roll(np.arange(size), 1), np.arange(size))[rows]
        states = storage.transitions(envs[sources], later[sources, gaps[sources]])
        values = reading.read(events.states(states)).entries[:, reading.coordinates]
        margin = np.where(
            rng.random(values.shape) < LEFT_OPEN, np.inf, reading.strides[reading.coordinates] / 2
        )
        goals.low[rows], goals.high[rows] = values - margin, values + margin
    is_met = torch.from_numpy(goals.are_met(reading, after, batch["next", REACHED_KEY].numpy()))[:, None]
    batch["next", "reward"], batch["next", "terminated"] = (
        is_met.float(),
        batch["next", "terminated"] | is_met,
    )
    for side, seen in ((batch, before), (batch["next"], after)):
        side[GOAL_KEY] = torch.from_numpy(goals.shown(reading, seen, knowledge.is_passable))
    return batch


def _shares(has_tiles: bool, has_coordinates: bool) -> np.ndarray:
    shares = np.array([OF_SUBGOALS, (1 - OF_SUBGOALS) * has_tiles, (1 - OF_SUBGOALS) * has_coordinates])
    shares[2] /= 10 if has_tiles else 1  # On a board, few rules are about coordinates.
    return shares / shares.sum()


def _subgoals(future: np.ndarray, is_any: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """One of the ids that each row's `future` has, with the same odds for each however often it comes."""
    ids = future.reshape(len(future), HORIZON * REACHED_IDS).astype(np.int64)
    chosen = _one_kind(ids, ids != NOTHING, rng)
    return np.where(is_any | (chosen == NOTHING), rng.integers(max(count, 1), size=len(ids)), chosen)


def _tiles_in_view(seen: Seen, rng: np.random.Generator) -> np.ndarray:
    tiles = window_of(seen).reshape(len(seen.entries), -1).astype(np.int64)
    is_a_thing = tiles < NO_TILE
    is_a_thing[:, tiles.shape[1] // 2] = False
    return _one_kind(tiles, is_a_thing, rng)


def _one_kind(values: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw one of each row's different values that count, by giving each value a random priority."""
    priorities = rng.random(251)[(values + 1) * rng.integers(1, 251, (len(values), 1)) % 251]
    return np.take_along_axis(values, np.where(counts, priorities, -1).argmax(1, keepdims=True), 1)[:, 0]
