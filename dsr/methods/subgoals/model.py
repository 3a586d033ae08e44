"""The model that `stage=subgoal_discovery` learns: events, control features and places.

A *lasting event* is one that no single action owns, such as walking onto a key. The first time that an
episode has it, a new *phase* begins, which has places of its own.
"""

from typing import Any

import numpy as np
import torch
from tensordict import TensorDict
from torch import nn

from dsr.analysis.subgoal import Found
from dsr.config.networks import EncoderSettings
from dsr.envs.spec import EnvSpec
from dsr.memory import blocks_of
from dsr.methods.subgoals.events.events import Events
from dsr.methods.subgoals.events.names import names_of
from dsr.methods.subgoals.events.order import always_before
from dsr.methods.subgoals.events.rules.rule import Rule
from dsr.methods.subgoals.events.search import ANY_ACTION, MOST_EVENTS
from dsr.methods.subgoals.events.stored_play import StoredPlay
from dsr.methods.subgoals.events.triggers import NO_EVENT
from dsr.methods.subgoals.events.words import RuleWords
from dsr.methods.subgoals.novelty.features import ControlDistance
from dsr.methods.subgoals.novelty.ruler import RandomSteps, Ruler
from dsr.methods.subgoals.places.places import MOST_PLACES, Places, Play

MOST_SUBGOALS = MOST_EVENTS + MOST_PLACES
PAIR_KEYS = ["pair", "length", "action", "terminated"]
"""What a loss that trains the features can read."""


class SubgoalModel(nn.Module):
    """Ids go to discovery's events, then to its places, and then to the events that are found later."""

    def __init__(self, spec: EnvSpec, model: EncoderSettings) -> None:
        super().__init__()
        shapes = spec.single_frame().shapes
        self.can_have_places = not spec.layout_varies
        self.events = Events(spec)
        self.ruler = Ruler(ControlDistance(spec, model))
        self.random_steps = RandomSteps(shapes, spec.action)
        self.places = Places(spec)

    @torch.no_grad()
    def fit(self, history: TensorDict, is_logged: bool = False) -> None:
        """Find the events and places of stored play. It is random play, unless it `is_logged`."""
        self.random_steps.sample(history)
        self.ruler.calibrate(self.random_steps)
        reached = StoredPlay(self.events, history).find_events(
            self.ruler.points(history) if is_logged else None
        )
        if self.can_have_places:
            self._find_places(history, reached)

    def ignore_settings(self, history: TensorDict) -> None:
        """Blind the features to entries that differ between episodes and never change within one.

        Such an entry, as a goal's position is, would make one place look like many.
        """
        if self.can_have_places and "vector" in history:
            vectors = history["vector"]
            is_setting = vectors.amin(0) < vectors.amax(0)
            for block in blocks_of(vectors.shape[1], len(vectors)):
                stays = vectors[1:, block] == vectors[:-1, block]
                is_setting[block] &= stays[history["acted"][:-1]].all(0)
            scale = self.ruler.features.encoder.scale
            if len(scale):
                scale[is_setting.to(scale.device)] = torch.inf

    def _find_places(self, history: TensorDict, reached: np.ndarray) -> None:
        is_first = np.roll(~history["acted"].numpy(), 1)
        starts, episode = np.flatnonzero(is_first), is_first.cumsum() - 1
        first_rows = np.full((len(starts), 1 + len(self.events)), len(episode))
        np.minimum.at(first_rows, (episode, reached), np.arange(len(episode)))
        phase = np.zeros(len(episode), np.int64)
        for rows in first_rows[:, self.events.is_lasting].T:
            phase += rows[episode] <= np.arange(len(episode))
        has_lost_its_start = history["step"].numpy()[starts] > 0
        phase[has_lost_its_start[episode]] = -1
        stretch = np.cumsum(is_first | (reached != NO_EVENT))
        self.places.fit(Play(history, episode, stretch, phase), self.ruler)
        self.events.place_needs = {}
        for index, is_near in enumerate(
            self.places.within_reach(history, self.ruler).T if self.places else ()
        ):
            visits = np.flatnonzero(is_near & (phase == int(self.places.phases[index])))
            visitors, firsts = np.unique(episode[visits], return_index=True)
            before = (first_rows[visitors, :-1] <= visits[firsts, None]).sum(0)
            self.events.place_needs[str(index)] = always_before(before, len(visitors))

    def __len__(self) -> int:
        """The number of subgoals, which is one more than the highest id."""
        return len(self.events) + len(self.places)

    def event_ids(self, index: np.ndarray) -> np.ndarray:
        return index + len(self.places) * (index >= self.events.discovered)

    def event_indices(self, id: np.ndarray) -> np.ndarray:
        """The reverse of `event_ids`."""
        return id - len(self.places) * (id >= self.events.discovered)

    def is_place(self, id: np.ndarray) -> np.ndarray:
        return (self.events.discovered <= id) & (id < self.events.discovered + len(self.places))

    def rule_of(self, id: int) -> Rule | None:
        """`None` for a place, for an object, and for an event that has not been seen to work."""
        book, index = self.events.rulebook, int(self.event_indices(np.array(id)))
        if not book or self.is_place(np.array(id)) or index >= len(book.rules):
            return None
        if (thing := self.events.thing_of(index)) and thing.entries:
            return None
        return book.rules[index] if book.rules[index].chance else None

    def ending_ids(self) -> list[int]:
        """The events that end the episode."""
        return self.event_ids(np.flatnonzero(self.events.order.ends_episode())).tolist()

    def found(self) -> list[Found]:
        """The events, the surest first, and then the places, the best first."""
        events, found = self.events, []
        names = names_of(events)
        for index, name in names.items():
            event = events.known[index]
            id = int(self.event_ids(np.array(index)))
            if (rule := self.rule_of(id)) and rule.is_refuted:
                continue
            after = {
                key: torch.tensor(value)
                for key, value in events.present.stacked(events.examples[index][1]).items()
            }
            found.append(
                Found(
                    "event",
                    after,
                    event.score,
                    visits=0,
                    is_step=True,
                    id=id,
                    name=name,
                    action=None if event.action == ANY_ACTION else events.actions.to_env(event.action),
                    ends_episode=bool(events.order.ends_episode()[index]),
                    outcomes=events.order.outcomes[index].copy(),
                    **self._rule_in_words(index, rule, names),
                )
            )
        found.sort(key=lambda each: -round(each.score, 2))
        for index, place in enumerate(self.places.found()):
            place.id, place.name = events.discovered + index, f"passage {index + 1}"
            place.needs = events.place_needs.get(str(index), [])
            found.append(place)
        return found

    def _rule_in_words(self, index: int, rule: Rule | None, names: dict[int, str]) -> dict[str, Any]:
        """With no rule, as in a run of an older format, an event needs those that always came before it."""
        book, thing = self.events.rulebook, self.events.thing_of(index)
        needs = {"needs": self.event_ids(np.array(self.events.order.needs(index), int)).tolist()}
        if thing and not rule:
            conditions = [each.in_words(self.events.spec) for each in thing.conditions]
            return needs | {"conditions": conditions, "effects": [names[index]], "chance": thing.chance}
        if not (book and rule):
            return needs
        words = RuleWords(book.reading)
        return {
            "needs": self.event_ids(np.array(rule.needs, int)).tolist(),
            "conditions": [words.condition(each, names) for each in rule.conditions],
            "effects": words.effects(rule),
            "chance": rule.chance,
        }
