"""The facts that hold on nearly all of an event's successes, each with what it costs to state.

A cost is in nats. It is about the log of the number of such facts, so that a fluke seldom pays for one.
"""

from collections.abc import Iterator

import numpy as np

from dsr.methods.subgoals.events.rules.motion import NO_TILE
from dsr.methods.subgoals.events.rules.reading import NO_ENTRY, Reading
from dsr.methods.subgoals.events.rules.rule import Condition
from dsr.methods.subgoals.events.rules.tries import Tries, bit_of

EXCEPTIONS = 0.03
"""The share of successes on which a condition may fail. With none, one misread step would undo a rule."""
TILE_COSTS = {"ahead": 3.5, "near": 4.0, "beside": 4.2, "under": 4.5}
PLAIN, EACH_FURTHER_VALUE, FAR_FETCHED = 4.3, 1.0, 7.0
"""Having any of a thing, or room for more, is plain. Another threshold, or an earlier event, is not."""
OWN_WORK = 2.5
"""A tile that the agent has put there costs this much less, since it is likely to be a workplace."""
MOST_THRESHOLDS = 10

Priced = Iterator[tuple[Condition, float]]


def candidates(reading: Reading, tries: Tries, successes: Tries) -> Priced:
    weight = successes.weight / successes.weight.sum()
    for entry, (column, values) in enumerate(zip(tries.entries.T, successes.entries.T, strict=True)):
        if column.min() == column.max():
            continue
        if not reading.is_amount[entry]:
            yield from _sets(Condition("value", entry), values, weight, PLAIN)
        elif reading.strides[entry]:
            yield from _places(entry, values, weight)
        else:
            yield from _thresholds(entry, column, values, weight)
    if reading.body:
        yield from _tiles(successes, weight)
    for event in np.flatnonzero(weight @ np.unpackbits(successes.had, axis=1) >= 1 - EXCEPTIONS):
        yield Condition("after", NO_ENTRY, (int(event),)), FAR_FETCHED


def _sets(condition: Condition, values: np.ndarray, weight: np.ndarray, cost: float) -> Priced:
    """All the values that successes had, and the same without the rarest."""
    seen, index = np.unique(values.astype(np.int64), return_inverse=True)
    shares = np.bincount(index, weight)
    order = np.argsort(shares, kind="stable")
    for left_out in range(1 + np.count_nonzero(shares[order].cumsum() <= EXCEPTIONS)):
        kept = tuple(sorted(seen[order[left_out:]].tolist()))
        if not (condition.is_of_tiles and NO_TILE in kept):
            yield condition._replace(values=kept), cost + EACH_FURTHER_VALUE * (len(kept) - 1)


def _bounds(values: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """The range of all but the exceptions."""
    order = values.argsort()
    low, high = values[order[weight[order].cumsum().searchsorted([EXCEPTIONS, 1 - EXCEPTIONS])]]
    return float(low), float(high)


def _places(entry: int, values: np.ndarray, weight: np.ndarray) -> Priced:
    for low, high in dict.fromkeys([(float(values.min()), float(values.max())), _bounds(values, weight)]):
        yield Condition("range", entry, low=low, high=high), PLAIN
    if not (values % 1).any():  # The same deed may work in a few separate places.
        yield from _sets(Condition("value", entry), values, weight, FAR_FETCHED)


def _thresholds(entry: int, column: np.ndarray, values: np.ndarray, weight: np.ndarray) -> Priced:
    """The successes may have had more than they needed, so looser bounds are candidates too."""
    seen, (low, high) = np.unique(column), _bounds(values, weight)
    is_whole = not (seen % 1).any()
    for kind, bounds in (("low", seen[1:][seen[1:] <= low]), ("high", seen[:-1][seen[:-1] >= high][::-1])):
        for index in np.unique(
            np.linspace(0, len(bounds) - 1, min(len(bounds), MOST_THRESHOLDS)).astype(int)
        ):
            bound = float(bounds[index])
            if is_whole:  # No try has had the values in between.
                previous = bounds[index - 1] if index else seen[0 if kind == "low" else -1]
                bound = float(previous + (1 if kind == "low" else -1))
            is_plain = is_whole and index == 0
            yield Condition("range", entry)._replace(**{kind: bound}), PLAIN if is_plain else FAR_FETCHED  # type: ignore[arg-type]


def _tiles(successes: Tries, weight: np.ndarray) -> Priced:
    yield from _sets(Condition("ahead"), successes.ahead, weight, TILE_COSTS["ahead"])
    yield from _sets(Condition("under"), successes.under, weight, TILE_COSTS["under"])
    for tile in np.unique(successes.around).tolist():
        for condition in (Condition("near", values=(tile,)), Condition("beside", values=(tile,))):
            if tile < NO_TILE and weight @ condition.holds(successes) >= 1 - EXCEPTIONS:
                is_own_work = (successes.has_made & bit_of(np.array(tile)) > 0).all()
                yield condition, TILE_COSTS[condition.kind] - OWN_WORK * is_own_work
