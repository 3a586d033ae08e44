"""A run's events, saved with its weights."""

import io
import json
from dataclasses import asdict, fields
from typing import NamedTuple

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.envs.observations import Arrays
from dsr.envs.present import Present
from dsr.envs.spec import EnvSpec
from dsr.methods.subgoals.events.changes import NO_CHANGES, Changes, Watch
from dsr.methods.subgoals.events.factors import Factors
from dsr.methods.subgoals.events.labels import ActionLabels
from dsr.methods.subgoals.events.objects.thing import Thing
from dsr.methods.subgoals.events.order import Order
from dsr.methods.subgoals.events.rules.reading import Seen
from dsr.methods.subgoals.events.rules.rulebook import Rulebook
from dsr.methods.subgoals.events.search import ANY_ACTION, Event
from dsr.methods.subgoals.events.triggers import UNMATCHED, Triggers

SIDES = ("before", "after")
PLAIN_PARTS = ("discovered", "settled", "place_needs")


class Transitions(NamedTuple):
    """Steps as flat arrays on the CPU."""

    before: Arrays
    after: Arrays
    labels: np.ndarray
    is_first: np.ndarray
    is_last: np.ndarray

    def example(self, step: int) -> tuple[Arrays, Arrays]:
        before, after = ({key: rows[step].copy() for key, rows in side.items()} for side in self[:2])
        return before, after


class Events(nn.Module):
    """An event's index never changes, since events are only ever added."""

    def __init__(self, spec: EnvSpec) -> None:
        super().__init__()
        self.present = Present(spec)
        self.spec, self.actions = self.present.spec, ActionLabels(spec.action)
        self.watch: Watch | None = None
        self.known: list[Event] = []
        self.discovered = self.settled = 0
        """How many events discovery has found, and how many it had when it last finished."""
        self.examples: dict[int, tuple[Arrays, Arrays]] = {}
        """For each event that has happened since it was found, the states before and after."""
        self.order = Order.empty()
        self.rulebook: Rulebook | None = None
        """A run of an older format has none."""
        self.things: list[Thing] = []
        """Under continuous actions: the objects, and the conditions of some other events."""
        self.place_needs: dict[str, list[int]] = {}
        """For each place's index, the events that come before it."""
        self.refresh()

    def __len__(self) -> int:
        return len(self.known)

    def refresh(self) -> None:
        """Call it when `known` has changed."""
        self.triggers = Triggers(self.known)
        self.needs_reading = any(event.has_own_keys for event in self.known)
        self.is_lasting = np.array([event.action == ANY_ACTION for event in self.known] + [False])
        """For each event, and last for `NO_EVENT`: whether it is a lasting change under any action."""

    def thing_of(self, index: int) -> Thing | None:
        return next((thing for thing in self.things if thing.event == index), None)

    def states(self, states: TensorDict) -> Arrays:
        """What events read of some states, with their positions: of a frame stack, only the newest frame."""
        flat = states.batch_dims - 1
        keys = [key for key in (*self.spec.shapes, "position") if key in states]
        return self.present.of({key: states[key].flatten(0, flat).cpu().numpy() for key in keys})

    def transitions(self, batch: TensorDict) -> Transitions:
        """Of a collector's batch [envs, time], env by env."""
        is_first, is_last = (
            flags.flatten().cpu().numpy() for flags in (batch["is_init"], batch["next", "done"])
        )
        labels = self.actions.of(batch["action"].flatten(0, 1))
        return Transitions(self.states(batch), self.states(batch["next"]), labels, is_first, is_last)

    def changes(self, steps: Transitions) -> Changes:
        """The watched changes."""
        if self.watch is None:
            return NO_CHANGES
        changes, blanks = (
            self.watch.changes(steps.before, steps.after, steps.labels[:, 0]),
            self._blanks(steps),
        )
        return Changes(*(column[~np.isin(changes.step, blanks)] for column in changes)) if blanks else changes

    def _blanks(self, steps: Transitions) -> list[int]:
        """Some envs end an episode on a blank observation, which shows no deed."""
        ends = np.flatnonzero(steps.is_last).tolist()
        return [step for step in ends if not any(steps.after[key][step].any() for key in self.spec.shapes)]

    def seen(self, steps: Transitions) -> tuple[Seen, Seen]:
        """Both sides of some steps, as rules read them."""
        assert self.rulebook
        before, after = map(self.rulebook.reading.read, (steps.before, steps.after))
        for step in self._blanks(steps):
            after.entries[step], after.views[step] = before.entries[step], before.views[step]
        return before, after

    def matches(self, steps: Transitions, changes: Changes) -> np.ndarray:
        """Which event each step is, as `Triggers.matches` says it. `changes` are the watched ones."""
        action = steps.labels[:, 0]
        if self.rulebook and self.needs_reading:
            reading, (before, after) = self.rulebook.reading, self.seen(steps)
            read = reading.changes(before.entries, after.entries, reading.moves(before, after, action).gone)
            changes = Changes(*map(np.append, changes, read))
        if not len(changes.step):
            return np.full(len(action), UNMATCHED)
        return self.triggers.matches(changes, action, steps.is_first)

    def get_extra_state(self) -> Tensor:
        """The bytes of an `.npz` file, since a `state_dict` holds tensors and these tables change in size."""
        if self.watch is None:
            return torch.zeros(0, dtype=torch.uint8)
        header = {
            "forms": self.watch.factors.forms,
            "coloured": self.watch.factors.coloured,
            "events": [asdict(event) for event in self.known],
            "things": [asdict(thing) for thing in self.things],
            **{name: getattr(self, name) for name in PLAIN_PARTS},
        }
        arrays = {f"watch/{each.name}": getattr(self.watch, each.name) for each in fields(Watch)[1:]}
        arrays |= {f"order/{name}": counts for name, counts in vars(self.order).items()}
        if self.rulebook:
            header["rulebook"], of_rules = self.rulebook.saved()
            arrays |= of_rules
        for index, example in sorted(self.examples.items()):
            for side, state in zip(SIDES, example, strict=True):
                arrays |= {f"{side} {index}/{key}": value for key, value in state.items()}
        file = io.BytesIO()
        np.savez_compressed(file, header=json.dumps(header), **arrays)
        return torch.frombuffer(bytearray(file.getvalue()), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        if len(state):
            self._load(np.load(io.BytesIO(state.cpu().numpy().tobytes()), allow_pickle=False))
            self.refresh()

    def _load(self, file: np.lib.npyio.NpzFile) -> None:
        header, groups = json.loads(file["header"].item()), dict[str, Arrays]()
        for name in file.files:
            group, _, key = name.partition("/")
            groups.setdefault(group, {})[key] = file[name]
        factors = Factors(self.spec, header["forms"], header.get("coloured", []))
        self.watch = Watch(factors, **groups["watch"])
        if "rulebook" in header:
            self.rulebook = Rulebook.restored(factors, header["rulebook"], groups)
        self.known = [Event(**event) for event in header["events"]]
        self.things = list(map(Thing.of_plain, header.get("things", [])))
        self.discovered, self.settled, self.place_needs = (header[name] for name in PLAIN_PARTS)
        self.order, self.examples = Order(**groups["order"]), {}
        for index in range(len(self.known)):
            if f"before {index}" in groups:
                self.examples[index] = groups[f"before {index}"], groups[f"after {index}"]
