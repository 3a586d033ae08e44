"""What must hold for something to start moving: a hand is near it, or a few entries lie in ranges.

Each start is compared with the steps at the same time of other episodes on which nothing started. That is
the control: what moves by itself, at random or at a set time, differs from those steps in nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from dsr.methods.subgoals.events.equations import split_information
from dsr.methods.subgoals.events.objects.thing import NO_ANCHOR, Range

FEWEST_STARTS, MOST_CONDITIONS, MOST_CONTROLS = 6, 6, 4000
LEFT_OUT, MARGIN = (0.03, 0.15), 0.05
"""A range leaves out one of these shares of the starts at each end, and widens by this share of its width."""
COST_OF_BOUNDS, COST_OF_SEARCHES = 3.0, 4.0
"""The nats that are gained by luck: by each range, whose bounds are fitted, and by searching many times."""
LEAST_RATIO = 5
"""The odds of a start are at least this many times higher where the conditions hold."""
HAND_SHARE = 0.6
"""A hand is preferred if it has this share of the evidence for plain ranges, since it holds anywhere."""

Pairing = tuple[list[int], list[int]]
"""Some entries, and the anchor of each."""


class Contrast(NamedTuple):
    """The vectors before the steps on which something started, and before those of the control."""

    starts: np.ndarray
    controls: np.ndarray

    def range_of(self, entry: int, anchor: int, left_out: float = LEFT_OUT[0]) -> Range:
        values = Range(entry, anchor, 0, 0, 0).values(self.starts)
        low, middle, high = np.quantile(values, [left_out, 0.5, 1 - left_out], method="nearest").tolist()
        margin = MARGIN * (high - low)
        return Range(entry, anchor, low - margin, high + margin, middle)

    def counts(self, conditions: list[Range]) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of starts and of controls where all the conditions hold, and where they do not."""
        inside = np.array([all_hold(conditions, vectors).sum() for vectors in self])
        return inside, np.array([len(vectors) for vectors in self]) - inside

    def evidence(self, conditions: list[Range], choices: float) -> float:
        """In nats, less what the best of so many choices would gain by luck."""
        cost = COST_OF_SEARCHES + math.log(choices) + COST_OF_BOUNDS * len(conditions)
        return float(split_information(*self.counts(conditions))) - cost

    def is_telling(self, conditions: list[Range]) -> bool:
        (starts_in, controls_in), (starts_out, controls_out) = self.counts(conditions)
        return bool(starts_in * controls_out >= LEAST_RATIO * (starts_out + 1) * (controls_in + 1))


def all_hold(conditions: list[Range], vectors: np.ndarray) -> np.ndarray:
    return np.all([each.holds(vectors) for each in conditions], axis=0)


def contrast_of(vectors: np.ndarray, times: np.ndarray, starts: np.ndarray, rests: np.ndarray) -> Contrast:
    """`vectors` and `times` are those before each step. `starts` and `rests` are masks of the steps.

    Every time gives about the same number of controls for each start, so the clock tells nothing.
    """
    starts_at, rests_at = (np.bincount(times[mask], minlength=times.max() + 1) for mask in (starts, rests))
    on_offer = rests_at[times[starts]] / starts_at[times[starts]]
    if not on_offer.any():
        return Contrast(vectors[:0], vectors[:0])
    ratio = min(np.median(on_offer[on_offer > 0]), MOST_CONTROLS / starts.sum())
    kept = np.minimum(starts_at, np.round(rests_at / ratio))
    return Contrast(vectors[_some(starts, times, kept)], vectors[_some(rests, times, np.round(ratio * kept))])


def _some(mask: np.ndarray, times: np.ndarray, quotas: np.ndarray) -> np.ndarray:
    """Random steps of the mask, up to each time's quota."""
    steps = np.random.default_rng(0).permutation(np.flatnonzero(mask))
    steps = steps[np.argsort(times[steps], kind="stable")]
    earlier_of_its_time = np.arange(len(steps)) - np.searchsorted(times[steps], times[steps])
    return steps[earlier_of_its_time < quotas[times[steps]]]


def fit_conditions(contrast: Contrast, pairings: list[Pairing], entries: list[int]) -> list[Range]:
    """The best of the `pairings`, or else ranges of some of the `entries`. Empty if none is telling."""
    if min(map(len, contrast)) < FEWEST_STARTS:
        return []
    ranges, of_ranges = _plain_ranges(contrast, entries)
    for_hands = [list(map(contrast.range_of, *pairing)) for pairing in pairings]
    for_hands = [each for each in for_hands if all(map(_is_around_zero, each))]
    of_hands = [contrast.evidence(each, len(pairings)) for each in for_hands]
    candidates = [ranges] if ranges else []
    if max(of_hands, default=0) > HAND_SHARE * of_ranges:
        candidates.insert(0, for_hands[int(np.argmax(of_hands))])
    return next(filter(contrast.is_telling, candidates), [])


def _is_around_zero(offset: Range) -> bool:
    """A hand that touches a thing is near it. It may always be a little to one side, or above."""
    return max(offset.low, -offset.high) <= offset.high - offset.low


def _plain_ranges(contrast: Contrast, entries: list[int]) -> tuple[list[Range], float]:
    """Add the best range for as long as it raises the evidence, which is returned too."""
    candidates = [contrast.range_of(entry, NO_ANCHOR, share) for entry in entries for share in LEFT_OUT]
    chosen, best = list[Range](), -math.inf
    while candidates and len(chosen) < MOST_CONDITIONS:
        choices = len(entries) ** (len(chosen) + 1)
        scores = [contrast.evidence([*chosen, each], choices) for each in candidates]
        if max(scores) <= best:
            break
        best = max(scores)
        chosen.append(candidates[int(np.argmax(scores))])
        candidates = [each for each in candidates if each.entry != chosen[-1].entry]
    return (sorted(chosen), best) if best > 0 else ([], 0)
