"""What a reacher is asked for: a user's goal, the env's own, or the spot at which a subgoal is reached."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dsr.envs.coordinates import entry_labels
from dsr.envs.goals import ACHIEVED, DESIRED, entries_under
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError, unknown
from dsr.methods.subgoals.events.objects.thing import NO_ANCHOR
from dsr.methods.subgoals.model import SubgoalModel
from dsr.methods.subgoals.reaching.atlas import Atlas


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


class Errand(NamedTuple):
    """One subgoal on the way to that which is asked for."""

    id: int
    odds: np.ndarray
    """Without a spot, the things are given any goals, with these odds."""
    spot: Wish | None = None


def covers_the_task(atlas: Atlas) -> bool:
    """Is it of a goal env, and does each entry of `achieved_goal` belong to one of its things?"""
    spec = atlas.present.spec
    return spec.is_goal_env and set(entries_under(spec.fields, ACHIEVED)) <= set(atlas.entries[atlas.is_used])


def task_wish(atlas: Atlas) -> Wish:
    """A goal env's own goal."""
    wish, fields = Wish.blank(atlas), atlas.present.spec.fields
    achieved = entries_under(fields, ACHIEVED)
    wish.values[achieved], wish.anchors[achieved] = 0, entries_under(fields, DESIRED)
    return wish


def wish_of(goal: Mapping[str, Any], atlas: Atlas) -> Wish:
    """A goal names parts or entries. Each gets numbers, `None` for any, or the name of another part."""
    if not isinstance(goal, Mapping):
        raise DsrError(
            f'A goal gives values to parts, as {{"{ACHIEVED}": [1, 2]}} does, and {goal!r} does not.'
        )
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


def errands_for(id: int, model: SubgoalModel, atlas: Atlas) -> list[Errand]:
    """The subgoals that it needs, in order, and then itself."""
    needs = {each.id: each.needs for each in model.found()}
    earlier = sorted(needs.get(id, []), key=lambda each: len(needs.get(each, [])))
    return [_errand(each, model, atlas) for each in (*earlier, id)]


def _errand(id: int, model: SubgoalModel, atlas: Atlas) -> Errand:
    """An object is moved anywhere. For any other subgoal, the body goes to where it was once reached."""
    index = None if model.is_place(np.array(id)) else int(model.event_indices(np.array(id)))
    is_meant = np.array([thing.event == index for thing in atlas.things])
    if is_meant.any():
        return Errand(id, is_meant)
    body = next((thing for thing in atlas.things if thing.is_body), None)
    found = next((each for each in model.found() if each.id == id), None)
    if not (body and found):
        return Errand(id, ~is_meant)
    spot, example = Wish.blank(atlas), atlas.present.of({"vector": found.state["vector"].cpu().numpy()})
    spot.values[body.entries] = example["vector"][body.entries]
    # A key may lie elsewhere in each episode. Its event's conditions then name the entries that say where.
    switch = None if index is None else model.events.thing_of(index)
    for each in switch.conditions if switch and switch.hand == body.entries else ():
        spot.values[each.entry], spot.anchors[each.entry] = each.middle, each.anchor
    return Errand(id, ~is_meant, spot)
