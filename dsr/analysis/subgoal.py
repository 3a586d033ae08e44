"""A subgoal as data: `Found` is what a bonus reports, and `Subgoal` is what a user gets."""

import re
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import torch
from minigrid.core.constants import COLOR_NAMES
from tensordict import TensorDict
from torch import Tensor

from dsr.envs.coordinates import shown_position
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError


class HeldOutEpisodes(Protocol):
    def __call__(self, one_layout: bool = False) -> list[TensorDict]:
        """Fresh episodes of a run's policy, each a batch [1, time]. They are played only if asked for."""


@dataclass
class Found:
    kind: str
    state: dict[str, Tensor]
    """An example, under the keys that networks read, with its `position`."""
    score: float
    visits: int
    moments: list[tuple[int, int]] = field(default_factory=list)
    """Each time that a held-out episode reached it: that episode's index, and the step."""
    is_step: bool = False
    """It is something that happens, not a state. Maps mark it wherever episodes reach it."""
    needs_one_layout: bool = False
    """It has no position if the layout changes from one episode to the next."""
    id: int | None = None
    """With `None`, its position in the list stands in."""
    name: str = ""
    action: Any = None
    """For an event that only one action causes: that action, as the env takes it."""
    needs: list[int] = field(default_factory=list)
    """The ids of the subgoals that must come before it."""
    conditions: list[str] = field(default_factory=list)
    effects: list[str] = field(default_factory=list)
    chance: float | None = None
    """An event's rule, in words: when it works, what it does, and how often it then works."""
    ends_episode: bool = False
    """The episode usually ends with it, as with a death."""
    outcomes: np.ndarray | None = None
    """Numbers of training episodes: [whether they had it, whether they succeeded]."""

    def number(self, rank: int) -> int:
        """What figures call it: its id if it has a name, and else its rank from 1."""
        return self.id if self.name and self.id is not None else rank + 1


@dataclass
class Subgoal:
    kind: str
    observation: Any = field(repr=False)
    """An example, as the run's env gives it; for an event, the one after."""
    position: np.ndarray | None
    score: float
    visits: int
    id: int
    name: str
    action: Any
    needs: list[int]
    ends_episode: bool
    conditions: list[str]
    effects: list[str]
    chance: float | None

    @classmethod
    def of(cls, found: Found, rank: int, spec: EnvSpec, observation: Any = None) -> "Subgoal":
        position = shown_position(spec, found.state.get("position", torch.zeros(0)).numpy())
        id, name = rank if found.id is None else found.id, found.name or usual_name(found.kind, rank)
        return cls(
            found.kind,
            observation,
            position,
            found.score,
            found.visits,
            id,
            name,
            found.action,
            found.needs,
            found.ends_episode,
            found.conditions,
            found.effects,
            found.chance,
        )

    def plain(self) -> dict[str, Any]:
        values = {key: value for key, value in vars(self).items() if key != "observation"}
        return values | {key: np.asarray(values[key]).tolist() for key in ("position", "action")}


def usual_name(kind: str, rank: int) -> str:
    return f"{kind.replace('_', ' ')} {rank + 1}"


def id_of(subgoal: int | str, found: list[Found]) -> int:
    """The id of the subgoal that a user means: by its id, its name, or a part that only its name has."""
    return ids_of(subgoal, found, may_be_several=False)[0]


def ids_of(subgoal: int | str, found: list[Found], may_be_several: bool = True) -> list[int]:
    """The same, or the ids of several that differ only in colour, as for "key" where keys have colours."""
    names = {each.id: each.name for each in found if each.id is not None}
    text = str(subgoal)
    if text.isdecimal() or not isinstance(subgoal, str):
        meant = [id for id in names if str(id) == text]
    else:
        meant = [id for id in names if names[id] == text] or [id for id in names if text in names[id]]
    kinds = {re.sub("|".join(COLOR_NAMES), "", names[id]) for id in meant}
    if text and (len(meant) == 1 or (may_be_several and len(kinds) == 1)):
        return meant
    listed = "".join(f"\n  {id}: {names[id]}" for id in sorted(meant or names)) or " none"
    if meant:
        raise DsrError(f"{subgoal!r} does not name one subgoal. It fits:{listed}")
    raise DsrError(f"There is no subgoal {subgoal!r}. The run has:{listed}")


def state_at(episode: TensorDict, step: int) -> dict[str, Tensor]:
    """The state that a step reached."""
    return dict(episode["next"][0, step].items())
