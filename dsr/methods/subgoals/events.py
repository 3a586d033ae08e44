"""Sorting the events of many episodes into kinds, to list and to draw."""

from typing import NamedTuple

import torch
from tensordict import TensorDict
from torch import Tensor

from dsr.analysis.subgoal import Found, state_at

MOST_KINDS, MOST_COMPARED, ALIKE = 8, 4000, 0.5


class Event(NamedTuple):
    episode: int
    step: int
    action: int | None
    """`None` for a step that is never taken back, whichever action it took."""
    change: Tensor


def kinds_of(events: list[Event], episodes: list[TensorDict]) -> list[Found]:
    """Every kind scores 1, above any place. Those that most episodes reach come first."""
    groups: list[list[Event]] = []
    for action in dict.fromkeys(event.action for event in events):
        groups += _alike([event for event in events if event.action == action][:MOST_COMPARED])
    found = []
    for group in groups:
        moments = [(event.episode, event.step) for event in group]
        example = state_at(episodes[group[0].episode], group[0].step)
        visits = len({event.episode for event in group})
        found.append(Found("event", example, 1.0, visits, moments, group[0].action, is_step=True))
    return sorted(found, key=lambda kind: -kind.visits)[:MOST_KINDS]


def _alike(events: list[Event]) -> list[list[Event]]:
    """The event that is like the most others leads a group of those, and so on with the rest."""
    directions = torch.nn.functional.normalize(torch.stack([event.change for event in events]))
    cosines = (directions @ directions.T).fill_diagonal_(2)
    is_left, groups = torch.ones(len(events), dtype=torch.bool), list[list[Event]]()
    while is_left.any() and len(groups) < MOST_KINDS:
        likeness = cosines * ((cosines > ALIKE) & is_left & is_left[:, None])
        row = likeness[likeness.sum(1).argmax()]
        groups.append([events[i] for i in row.argsort(descending=True, stable=True).tolist() if row[i] > 0])
        is_left &= row == 0
    return groups
