"""What a reacher is asked for: a user's goal, the env's own, or the spot at which a subgoal is reached."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dsr.envs.coordinates import entry_labels
from dsr.envs.goals import ACHIEVED, DESIRED, entries_under
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError, unknown
from dsr.methods.subgoals.events.objects.thing import NO_ANCHOR, Thing
from dsr.methods.subgoals.model import SubgoalModel
from dsr.methods.subgoals.reaching.atlas import Atlas

THE_ENVS_GOAL = {ACHIEVED: DESIRED}


class Wish(NamedTuple):
    """For each entry of the present vector: a value, or NaN, and an entry that is added to it, if any."""

    values: np.ndarray
    anchors: np.ndarray

    @classmethod
    def blank(cls, atlas: Atlas) -> "Wish":
        width = len(atlas.originals)
        return cls(np.full(width, np.nan, np.float32), np.full(width, NO_ANCHOR))

    @classmethod
    def stacked(cls, wishes: Sequence["Wish"]) -> "Wish":
        return cls(*map(np.stack, zip(*wishes, strict=True)))

    def targets(self, vectors: np.ndarray) -> np.ndarray:
        """The wanted value of each entry in these states [rows, entries]."""
        anchors = np.broadcast_to(self.anchors, vectors.shape)
        return self.values + np.take_along_axis(vectors, anchors, 1) * (anchors != NO_ANCHOR)


def wish_of(goal: Mapping[str, Any], atlas: Atlas) -> Wish:
    """A goal names parts or single entries. Each gets numbers, `None` for any, or the name of another part."""
    if not isinstance(goal, Mapping):
        raise DsrError(f'A goal gives values to parts, as {{"{ACHIEVED}": [1, 2]}} does, and {goal!r} does not.')
    spec, wish = atlas.present.spec, Wish.blank(atlas)
    for name, value in _leaves(goal):
        entries = np.array(atlas.originals)[_entries_named(spec, name)]
        given = np.array(_entries_named(spec, value)) if isinstance(value, str) else _numbers(name, value)
        if len(given) != len(entries):
            raise DsrError(f"{name} has {len(entries)} entries, and the goal gives it {len(given)}.")
        if isinstance(value, str):
            wish.values[entries], wish.anchors[entries] = 0, given
        else:
            wish.values[entries[~np.isnan(given)]] = given[~np.isnan(given)]
    asked = set(np.flatnonzero(~np.isnan(wish.values)).tolist())
    stuck = sorted(asked - {entry for thing in atlas.things for entry in thing.entries})
    if stuck or not asked:
        wrong = f"cannot move {entry_labels(spec)[stuck[0]]}" if stuck else "was given an empty goal"
        movable = ", ".join(thing.name(spec) for thing in atlas.things) or "nothing yet"
        raise DsrError(f"This run {wrong}. It can move {movable}. Give None for any other entry.")
    return wish


def _leaves(goal: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in goal.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _entries_named(spec: EnvSpec, name: str) -> list[int]:
    labels = entry_labels(spec)
    entries = entries_under(spec.fields, name) or [entry for entry, each in enumerate(labels) if each == name]
    if not entries:
        raise unknown("part", name, {*(field.name for field in spec.fields), *labels})
    return entries


def _numbers(name: str, value: Any) -> np.ndarray:
    try:
        numbers = np.array(value, np.float32).ravel()
    except (TypeError, ValueError):
        numbers = np.array([np.inf])
    if np.isinf(numbers).any():
        raise DsrError(f"The goal for {name} must be finite numbers, or None for any value, not {value!r}.")
    return numbers


def spot_of(id: int, model: SubgoalModel, atlas: Atlas, body: Thing) -> Wish:
    """Where the body was when it reached a place or a switch. That may be relative to some other entries."""
    wish, index = Wish.blank(atlas), int(model.event_indices(np.array(id)))
    if model.is_place(np.array(id)):
        state = model.places.found()[id - model.events.discovered].state
        example = atlas.present.of({"vector": state["vector"].cpu().numpy()})
    else:
        _, example = model.events.examples[index]
    wish.values[body.entries] = example["vector"][body.entries]
    switch = None if model.is_place(np.array(id)) else model.events.thing_of(index)
    for each in switch.conditions if switch else ():
        if each.anchor != NO_ANCHOR:
            wish.values[each.entry], wish.anchors[each.entry] = each.middle, each.anchor
    return wish
