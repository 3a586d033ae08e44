"""Bringing the atlas up to date from a replay: more objects, the body, and the chart of each."""

from dataclasses import replace

import numpy as np
from tensordict import TensorDict

from dsr import ranks
from dsr.data.storage import FrameStorage, Slots
from dsr.envs.goals import ACHIEVED, entries_under
from dsr.envs.spec import EnvSpec
from dsr.methods.subgoals.events.events import Events
from dsr.methods.subgoals.events.objects.finding import LONGEST_POSITION, ObjectSearch
from dsr.methods.subgoals.events.objects.motions import Motions
from dsr.methods.subgoals.events.objects.thing import Thing
from dsr.methods.subgoals.events.stored_play import StoredPlay
from dsr.methods.subgoals.events.triggers import NO_EVENT
from dsr.methods.subgoals.reaching.atlas import Atlas
from dsr.methods.subgoals.reaching.chart import Chart, Trips
from dsr.methods.subgoals.reaching.hindsight import moves_in

LEAST_MOVE = 1 / 30
"""A shorter step than this many units is no move."""
MOST_TRIPS = 100_000
"""A chart is made from at most this many of a rank's moves."""


def survey(atlas: Atlas, events: Events, history: TensorDict, has_task: bool) -> list[Thing]:
    """The things to move: the body first, and then the objects. Without a `watch`, no object is looked for."""
    play = StoredPlay(events, history)
    motions = play.motions()
    if events.watch:
        (search := ObjectSearch(events, motions)).find_objects()
    objects = [replace(thing) for thing in events.things if thing.entries]
    entries = _body_entries(events.spec, motions, objects, has_task)
    known = (thing for thing in atlas.things if thing.event == NO_EVENT and thing.entries == entries)
    bodies = [next(known, None) or Thing(entries, motions.unit_of(entries))] if entries else []
    if events.watch:
        play.find_switches(search, entries)
    atlas.originals = _originals(motions.before, [*bodies, *objects])
    return [*bodies, *objects]


def _body_entries(spec: EnvSpec, motions: Motions, objects: list[Thing], has_task: bool) -> list[int]:
    """What a goal env wants moved, beside the objects. Else it is the position, a hand, or two busy entries."""
    taken = {entry for thing in objects for entry in thing.entries}
    achieved = [entry for entry in entries_under(spec.fields, ACHIEVED) if entry not in taken]
    if spec.is_goal_env and achieved and (has_task or motions.is_busy[achieved].any()):
        return achieved
    named = entries_under(spec.fields, spec.position.key) if spec.position and spec.position.key else []
    hands = [thing.hand for thing in objects if thing.hand]
    busy = np.flatnonzero(motions.is_busy).tolist()
    return next(filter(None, [named[:LONGEST_POSITION], *hands, busy[:2]]), [])


def _originals(vectors: np.ndarray, things: list[Thing]) -> list[int]:
    originals, positions = np.arange(vectors.shape[1]), [entry for each in things for entry in each.entries]
    for entry in positions:
        originals[(vectors == vectors[:, [entry]]).all(0)] = entry
    originals[positions] = positions
    return originals.tolist()


def moves_of(atlas: Atlas, thing: Thing, storage: FrameStorage) -> Slots:
    return moves_in(storage, atlas.present.entries[thing.entries], LEAST_MOVE * thing.unit)


def chart_of(atlas: Atlas, thing: Thing, storage: FrameStorage, moves: Slots) -> Chart:
    """Of all ranks' replays. All ranks call this together."""
    vectors, entries = storage.arrays["vector"], atlas.present.entries[thing.entries]
    kept = np.random.default_rng(0).permutation(len(moves.envs))[:MOST_TRIPS]
    envs, slots = moves.envs[kept, None], moves.slots[kept, None]
    is_first = storage.arrays["acted"] & (storage.arrays["step"] == 0)
    starts = vectors[is_first if is_first.any() else np.s_[:, 0]][:, entries]
    own = Trips(starts, vectors[envs, slots, entries], vectors[envs, (slots + 1) % storage.capacity, entries])
    return Chart.of(Trips(*map(np.concatenate, zip(*ranks.gather(own), strict=True))), thing.unit)
