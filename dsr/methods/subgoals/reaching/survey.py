"""Bringing the atlas up to date from a replay: more objects, the body, and the chart of each."""

from dataclasses import replace

import numpy as np
from tensordict import TensorDict

from dsr import ranks
from dsr.data.storage import FrameStorage, Slots
from dsr.envs.goals import ACHIEVED, entries_under
from dsr.methods.subgoals.events.events import Events
from dsr.methods.subgoals.events.objects.finding import LONGEST_POSITION, ObjectSearch
from dsr.methods.subgoals.events.objects.motions import Motions
from dsr.methods.subgoals.events.objects.thing import LEAST_MOVE, Thing
from dsr.methods.subgoals.events.stored_play import StoredPlay
from dsr.methods.subgoals.reaching.atlas import Atlas
from dsr.methods.subgoals.reaching.chart import Chart, Trips

MOST_TRIPS = 100_000
"""A chart is made from at most this many of a rank's moves."""


class Survey:
    """What the newest play of all ranks shows. Where the `events` watch nothing, it looks for no object."""

    def __init__(self, events: Events, history: TensorDict, atlas: Atlas, has_task: bool) -> None:
        self.atlas, self.spec = atlas, events.spec
        play = StoredPlay(events, history)
        self.motions: Motions = play.motions()
        search = ObjectSearch(events, self.motions) if events.watch else None
        if search:
            search.find_objects()
        self.objects = [replace(thing) for thing in events.things if thing.entries]
        self.achieved = entries_under(self.spec.fields, ACHIEVED) if self.spec.is_goal_env else []
        self.body = self._body_entries(has_task)
        if search:
            play.find_switches(search, self.body)

    @property
    def can_move_the_goal(self) -> bool:
        """Is some of `achieved_goal` an object, or does it move all the time?"""
        is_an_object = any(entry in self.achieved for thing in self.objects for entry in thing.entries)
        return is_an_object or bool(self.motions.is_busy[self.achieved].any())

    def _body_entries(self, has_task: bool) -> list[int]:
        """What a goal env wants moved, beside its objects. Else a position, a hand, or two busy entries."""
        spec, is_busy = self.spec, self.motions.is_busy
        taken = {entry for thing in self.objects for entry in thing.entries}
        achieved = [entry for entry in self.achieved if entry not in taken]
        if achieved and (has_task or is_busy[achieved].any()):
            return achieved
        named = entries_under(spec.fields, spec.position.key) if spec.position and spec.position.key else []
        hands = [thing.hand for thing in self.objects if thing.hand]
        keeps = [thing.entries for thing in self.atlas.things if thing.is_body]
        busy = [entry for entry in np.flatnonzero(is_busy).tolist() if entry not in taken]
        return next(filter(None, [named[:LONGEST_POSITION], *hands, *keeps, busy[:2]]), [])

    def update_atlas(self, storage: FrameStorage) -> dict[int, Slots]:
        """Returns this rank's stored moves of each object, by its index. All ranks call this together."""
        atlas = self.atlas
        old = {
            tuple(thing.entries): (thing, chart)
            for thing, chart in zip(atlas.things, atlas.charts, strict=True)
        }
        things = list(self.objects)
        if self.body:
            known = old.get(tuple(self.body))
            things.append(Thing(self.body, known[0].unit if known else self.motions.unit_of(self.body)))
        moves, charts = dict[int, Slots](), []
        for index, thing in enumerate(things):
            entries = atlas.present.entries[thing.entries]
            own = _moves_in(storage, entries, LEAST_MOVE * thing.unit)
            trips = ranks.gather(_trips(storage, entries, own))
            chart = Chart.of(Trips(*map(np.concatenate, zip(*trips, strict=True))), thing.unit)
            _, earlier = old.get(tuple(thing.entries), (thing, chart))
            # A pretrained run's chart serves until this run has played nearly as much.
            charts.append(earlier if earlier.visits.sum() > 2 * chart.visits.sum() else chart)
            moves |= {} if thing.is_body else {index: own}
        atlas.update(things, charts)
        atlas.originals = self._originals([entry for thing in things for entry in thing.entries])
        return moves

    def _originals(self, positions: list[int]) -> list[int]:
        vectors = self.motions.before
        originals = np.arange(vectors.shape[1])
        for entry in positions:
            originals[(vectors == vectors[:, [entry]]).all(0)] = entry
        originals[positions] = positions
        return originals.tolist()


def _moves_in(storage: FrameStorage, entries: np.ndarray, least: float) -> Slots:
    """The stored steps that move these entries by more than the `least` distance."""
    filled = np.s_[:, : storage.written.max()]
    positions = storage.arrays["vector"][filled][..., entries]
    distances = np.linalg.norm(np.roll(positions, -1, axis=1) - positions, axis=-1)
    return Slots(*np.nonzero((distances > least) & storage.arrays["acted"][filled]))


def _trips(storage: FrameStorage, entries: np.ndarray, moves: Slots) -> Trips:
    vectors = storage.arrays["vector"]
    kept = np.random.default_rng(0).permutation(len(moves.envs))[:MOST_TRIPS]
    envs, slots = moves.envs[kept, None], moves.slots[kept, None]
    is_first = storage.arrays["acted"] & (storage.arrays["step"] == 0)
    # The ring may be shorter than an episode.
    starts = vectors[is_first] if is_first.any() else vectors[:, 0]
    after = vectors[envs, (slots + 1) % storage.capacity, entries]
    return Trips(starts[:, entries], vectors[envs, slots, entries], after)
