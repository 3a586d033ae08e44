"""The tries of each action, the failed ones too: what held before each, and what came of it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dsr.compiled import compiled
from dsr.methods.subgoals.events.rules.motion import NO_TILE, NOWHERE, UNSEEN
from dsr.methods.subgoals.events.rules.reading import Reading, Seen
from dsr.methods.subgoals.events.search import MOST_EVENTS
from dsr.methods.subgoals.events.triggers import UNMATCHED, event_of

LOOK_AHEAD = 4
"""A tile is gone for good if the view has fewer of its kind for this many steps."""
HEADING, UNDER, TIME, TRIED, MADE, HAD = range(6)
"""The columns of what an episode carries from step to step. One for each event begins at `HAD`."""


class Situations(NamedTuple):
    """What conditions are about. `Tries` begins with the same columns."""

    entries: np.ndarray
    around: np.ndarray
    ahead: np.ndarray
    """The tile that the agent faces, or that its action steps towards."""
    under: np.ndarray
    """The tile that it last stepped on. It is `NO_TILE` after an event, which may have used that up."""
    had: np.ndarray
    """The events that the episode has had, as packed bits."""
    time: np.ndarray


class Tries(NamedTuple):
    entries: np.ndarray
    around: np.ndarray
    ahead: np.ndarray
    under: np.ndarray
    had: np.ndarray
    time: np.ndarray
    action: np.ndarray
    is_a_repeat: np.ndarray
    """The action has been tried before, since the agent last moved or had an event."""
    has_made: np.ndarray
    """The kinds of tile that have appeared beside the agent so far in the episode, as `bit_of` each."""
    next_entries: np.ndarray
    has_moved: np.ndarray
    gone: np.ndarray
    made: np.ndarray
    stays_gone: np.ndarray
    """1 or 0, or NaN where the steps after it are unknown."""
    match: np.ndarray
    """How its changes match an event: see `Triggers.matches`."""
    terminated: np.ndarray
    prize: np.ndarray
    """What the task paid for it. It is NaN in a stage that reads no reward."""
    weight: np.ndarray
    """How many steps it stands for."""

    @property
    def size(self) -> int:
        return len(self.action)

    @property
    def event(self) -> np.ndarray:
        return event_of(self.match)

    def rows(self, chosen: np.ndarray | slice) -> "Tries":
        return Tries(*(column[chosen] for column in self))

    @classmethod
    def joined(cls, parts: Sequence["Tries"]) -> "Tries":
        return cls(*map(np.concatenate, zip(*(part for part in parts if part is not NO_TRIES), strict=True)))

    def thinned(self, groups: np.ndarray, most: int, rng: np.random.Generator) -> "Tries":
        """Keep at most this many, by cutting the largest groups to one size. Rare kinds of try all stay.

        This is priority sampling (Duffield et al. 2007), so weighted sums stay unbiased.
        """
        _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        limit = most
        while limit > 1 and np.minimum(sizes, limit).sum() > most:
            limit = limit * 3 // 4
        priority = self.weight / (1 - rng.random(self.size))
        order = np.lexsort((-priority, group))
        place = np.arange(self.size) - (sizes.cumsum() - sizes)[group[order]]
        first_left_out, threshold = order[place == limit], np.zeros(len(sizes))
        threshold[group[first_left_out]] = priority[first_left_out]
        weight = np.maximum(self.weight, threshold[group]).astype(np.float32)
        return self._replace(weight=weight).rows(np.sort(order[place < limit]))


NO_TRIES = Tries(*np.zeros((len(Tries._fields), 0)))


def bit_of(numbers: np.ndarray) -> np.ndarray:
    """A few numbers share each bit."""
    return 1 << numbers % 31


def has_had(had: np.ndarray, event: int) -> np.ndarray:
    return (had[:, event // 8] >> (7 - event % 8)) & 1 > 0


def swaps(tries: Tries) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each two tiles that turn into each other, of which only one is walked on, as with a door: the steps
    that open it, and those that shut it.
    """
    walked_on = set(tries.gone[tries.has_moved].tolist())
    is_swap = (tries.gone != NO_TILE) & (tries.made != NO_TILE)
    pairs = set(zip(tries.gone[is_swap].tolist(), tries.made[is_swap].tolist(), strict=True))
    for shut, open in sorted(pairs):
        if (open, shut) in pairs and open in walked_on and shut not in walked_on:
            yield (tries.gone == shut) & (tries.made == open), (tries.gone == open) & (tries.made == shut)


def nothing_carried(envs: int) -> np.ndarray:
    carried = np.zeros((envs, HAD + MOST_EVENTS), np.int32)
    carried[:, HEADING], carried[:, UNDER] = NOWHERE, NO_TILE
    return carried


class Outcomes(NamedTuple):
    """Of some steps, env by env."""

    action: np.ndarray
    match: np.ndarray
    is_first: np.ndarray
    terminated: np.ndarray
    prize: np.ndarray


def tries_of(reading: Reading, before: Seen, after: Seen, outcomes: Outcomes, carried: np.ndarray) -> Tries:
    """`carried` has a row for each env, and is brought up to date."""
    action, count = outcomes.action, len(outcomes.action)
    moves, around = reading.moves(before, after, action), before.around()
    tried = reading.body.motion_table[action, 1] if reading.body else np.full(count, NOWHERE)
    has_moved = moves.step != NOWHERE
    stepped_on = np.where(has_moved, moves.gone, NO_TILE)
    if not reading.body:
        has_moved = (np.abs(after.entries - before.entries) > reading.thresholds)[:, reading.coordinates].any(
            1
        )
    is_elsewhere = has_moved if reading.is_move.any() else (before.entries != after.entries).any(1)
    action_bit = bit_of(action)
    columns = (
        outcomes.is_first,
        tried,
        stepped_on,
        event_of(outcomes.match),
        action_bit,
        is_elsewhere,
        bit_of(moves.made) * (moves.made != NO_TILE),
    )
    states = _follow(carried, nothing_carried(1)[0], *(each.reshape(len(carried), -1) for each in columns))
    pointing = np.where(tried == NOWHERE, reading.heading(before, states[:, HEADING]), tried)
    return Tries(
        entries=before.entries,
        around=around,
        ahead=np.where(pointing == NOWHERE, NO_TILE, around[np.arange(count), pointing]).astype(np.int16),
        under=states[:, UNDER].astype(np.int16),
        had=np.packbits(states[:, HAD:] > 0, axis=1),
        time=states[:, TIME].copy(),
        action=action.astype(np.int16),
        is_a_repeat=states[:, TRIED] & action_bit > 0,
        has_made=states[:, MADE].copy(),
        next_entries=after.entries,
        has_moved=has_moved,
        gone=moves.gone.astype(np.int16),
        made=moves.made.astype(np.int16),
        stays_gone=_stays_gone(
            before.views, after.views, moves.gone, outcomes.is_first, count // len(carried)
        ),
        match=outcomes.match.astype(np.int16),
        terminated=outcomes.terminated,
        prize=outcomes.prize.astype(np.float32),
        weight=np.ones(count, np.float32),
    )


def with_forbidden(reading: Reading, tries: Tries, is_allowed: np.ndarray) -> Tries:
    """A mask allows an action only where it works. So a step also counts as a failure of one that it forbids.

    On a board that leaves out moves, since each has another tile ahead.
    """
    if is_allowed.all():
        return tries
    count, actions = is_allowed.shape
    action = np.random.default_rng(int(tries.time.sum())).integers(actions, size=[count])
    has_its_tile = ~(reading.is_move[action] | reading.is_move[tries.action]) | (not reading.body)
    nothing = np.full(count, NO_TILE, np.int16)
    failures = tries._replace(
        action=action.astype(np.int16),
        next_entries=tries.entries,
        is_a_repeat=np.zeros(count, bool),
        has_moved=np.zeros(count, bool),
        gone=nothing,
        made=nothing,
        match=np.full(count, UNMATCHED, np.int16),
        terminated=np.zeros(count, bool),
        prize=0 * tries.prize,
    )
    return Tries.joined([tries, failures.rows(~is_allowed[np.arange(count), action] & has_its_tile)])


@compiled
def _follow(
    carried: np.ndarray,
    at_a_start: np.ndarray,
    is_first: np.ndarray,
    tried: np.ndarray,
    stepped_on: np.ndarray,
    event: np.ndarray,
    action_bit: np.ndarray,
    is_elsewhere: np.ndarray,
    made_bit: np.ndarray,
) -> np.ndarray:
    """What each step's episode carried into it."""
    envs, length = is_first.shape
    states = np.zeros((envs * length, carried.shape[1]), np.int32)
    for env in range(envs):
        state = carried[env]
        for t in range(length):
            if is_first[env, t]:
                state[:] = at_a_start
            states[env * length + t] = state
            state[TIME] += 1
            state[MADE] |= made_bit[env, t]
            state[TRIED] = (
                0 if is_elsewhere[env, t] or event[env, t] >= 0 else state[TRIED] | action_bit[env, t]
            )
            if tried[env, t] != NOWHERE:
                state[HEADING] = tried[env, t]
            if stepped_on[env, t] != NO_TILE:
                state[UNDER] = stepped_on[env, t]
            if event[env, t] >= 0:
                state[HAD + event[env, t]] = 1
                state[UNDER] = NO_TILE
    return states


@compiled
def _stays_gone(
    before: np.ndarray, after: np.ndarray, gone: np.ndarray, is_first: np.ndarray, length: int
) -> np.ndarray:
    stays = np.full(len(gone), np.nan, np.float32)
    for step, tile in enumerate(gone):
        last = step + LOOK_AHEAD
        # A view that does not show what lies behind the agent loses sight of whatever it walks over.
        middle = len(after[step]) // 2
        if (
            tile < NO_TILE
            and after[step, middle + 1, middle] != UNSEEN
            and step % length + LOOK_AHEAD <= length
            and not is_first[step + 1 : last].any()
        ):
            most = max([np.count_nonzero(after[later] == tile) for later in range(step, last)])
            stays[step] = most < np.count_nonzero(before[step] == tile)
    return stays
