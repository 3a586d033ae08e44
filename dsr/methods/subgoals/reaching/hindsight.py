"""Goals in hindsight for things (Andrychowicz et al. 2017): where a stored step's episode took its thing."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from tensordict import TensorDict

from dsr.data import scans
from dsr.data.replay import FrameReplay
from dsr.data.storage import Slots
from dsr.envs.goals import GoalReward
from dsr.methods.subgoals.reaching.atlas import Aims, Atlas
from dsr.methods.subgoals.reaching.network import INPUTS, Reacher
from dsr.methods.subgoals.skills.hindsight import HORIZON, later_slots

OF_THE_FUTURE, PLAINLY_OF_THE_FUTURE = 0.25, 0.8
"""The share of goals that the episode went on to reach: ours, and that of plain hindsight replay."""
BEFORE_A_MOVE, STEPS_BEFORE = 0.6, 10
"""This share of an object's samples come shortly before one of its moves: on average, by so many steps."""
LONGEST_FUTURE = 1000
"""Plain hindsight replay looks at most this many steps ahead."""
HEADING_STEP = 0.2
"""A step along a heading is discounted as this share of a step, so that it looks further ahead."""

Wishes = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Gives goals of the kind that will be asked for, from each row's thing and its present vector."""


class Samples(NamedTuple):
    which: np.ndarray
    steps: Slots


def samples_of(replay: FrameReplay, which: np.ndarray, moves: dict[int, Slots]) -> Samples:
    """One step for each row. `moves` has those of each object, which uniform draws would seldom meet."""
    storage, rng = replay.storage, replay.sampler.rng
    envs, slots = replay.sampler.draw(storage, len(which))
    is_focused = rng.random(len(which)) < BEFORE_A_MOVE
    for index, own in moves.items():
        rows = np.flatnonzero(is_focused & (which == index) & bool(len(own.envs)))
        picks = rng.integers(max(1, len(own.envs)), size=len(rows))
        env, slot = own.envs[picks], own.slots[picks]
        back = np.minimum(rng.geometric(1 / STEPS_BEFORE, len(rows)) - 1, storage.arrays["step"][env, slot])
        slot = (slot - back) % storage.capacity
        is_usable = storage.arrays["acted"][env, slot]  # The ring may have moved on since `moves` was made.
        envs[rows[is_usable]], slots[rows[is_usable]] = env[is_usable], slot[is_usable]
    return Samples(which, Slots(envs, slots))


def relabelled(
    replay: FrameReplay, samples: Samples, network: Reacher, wishes: Wishes, reward: GoalReward | None = None
) -> TensorDict:
    """Transitions with goals. They are paid for progress, or in plain hindsight replay its `reward`."""
    storage, rng, atlas = replay.storage, replay.sampler.rng, network.atlas
    which, (envs, slots) = samples
    stored, size = storage.transitions(envs, slots), len(which)
    before, after = (_present(atlas, side["vector"].numpy()) for side in (stored, stored["next"]))
    later = _any_later(replay, samples.steps) if reward else _soon_after(replay, samples.steps)
    reached = atlas.positions(which, _present(atlas, storage.arrays["vector"][envs, later]))
    is_future = rng.random((size, 1)) < (PLAINLY_OF_THE_FUTURE if reward else OF_THE_FUTURE)
    goals = np.where(is_future, reached, wishes(which, before))
    distances = np.linalg.norm(atlas.to_goals(which, before, goals), axis=1)
    aims = Aims.plain(which, goals) if reward else atlas.aims(which, before, goals, distances)
    moves = atlas.positions(which, after) - atlas.positions(which, before)
    next_aims = aims._replace(goals=aims.goals + aims.is_heading[:, None] * moves)
    shown, next_shown = atlas.shown(aims, before), atlas.shown(next_aims, after)
    if reward:
        width = len(atlas.things[0].entries)
        rewards = reward(atlas.positions(which, after)[:, :width], goals[:, :width])
    else:
        rewards = atlas.progress(aims, before, after)
    terminated = stored["next", "terminated"]
    outcome = {
        INPUTS: network.inputs(stored["next", "vector"], torch.from_numpy(next_shown)),
        "reward": torch.from_numpy(rewards).float()[:, None],
        "terminated": terminated,
        "done": terminated,
    }
    inputs = network.inputs(stored["vector"], torch.from_numpy(shown))
    horizon = torch.from_numpy(np.where(aims.is_heading, HEADING_STEP, 1)).float()[:, None]
    return TensorDict(
        {INPUTS: inputs, "action": stored["action"], "steps_to_next_obs": horizon, "next": outcome}, [size]
    )


def _soon_after(replay: FrameReplay, steps: Slots) -> np.ndarray:
    size = len(steps.envs)
    offsets = replay.sampler.rng.integers(HORIZON, size=size)
    return later_slots(replay.storage, *steps)[np.arange(size), offsets]


def _any_later(replay: FrameReplay, steps: Slots) -> np.ndarray:
    """Each later state of the episode has the same odds, as in the paper's strategy "future"."""
    arrays, capacity = replay.storage.arrays, replay.storage.capacity
    steps_left = scans.reach(*steps, LONGEST_FUTURE, arrays["acted"], arrays["doomed"])
    return (steps.slots + 1 + replay.sampler.rng.integers(steps_left)) % capacity


def _present(atlas: Atlas, vectors: np.ndarray) -> np.ndarray:
    return atlas.present.of({"vector": vectors})["vector"]
