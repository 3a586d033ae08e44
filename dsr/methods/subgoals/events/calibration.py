"""Deciding, from a sample of play, which factors to watch and which actions are quiet.

The constants were chosen on Crafter, KeyCorridor with noise, Sokoban, FetchPush and the point maze.
"""

from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from dsr.envs.observations import Arrays
from dsr.envs.spec import EnvSpec
from dsr.memory import blocks_of
from dsr.methods.subgoals.events.boards import (
    aliases_of,
    coloured_symbols,
    gains_by_shifting,
    is_a_small_view,
    scrolling_pixels,
)
from dsr.methods.subgoals.events.changes import AMOUNT, PIXEL, SHADE, STATE_NUMBER, SYMBOL, TEXT, Watch
from dsr.methods.subgoals.events.factors import Factors, Part
from dsr.methods.subgoals.events.labels import ActionLabels

SLOW_RATE, SELDOM_RATE = 0.1, 0.25
"""A slow factor changes on less than the first share of steps. A seldom effect follows less than the second
share of an action's tries."""
FEWEST_TRIES = 100
"""With fewer, an action's own rate is too noisy, and only the rate over all actions counts."""
LOUDER = 0.38
"""An action is loud if it changes more factors than the quietest does, by this much of Cliff's delta."""
LEAST_SHARE_OF_RANGE = 0.003
"""The smallest change of an amount that is no whole number."""
CLEAR_SHIFT, SLIGHT_SHIFT = 4, 2
"""A step scrolls a board if a shift by one cell explains this many changes, in a large or a small view."""
SHIFTING_RATE = 0.05
"""In a small room walking seldom works. It is still loud if it scrolls the view this often."""
SWEEPING_SHARE = 0.04
"""A picture scrolls if some action often changes this share of its pixels."""
PIXEL_STRIDE = 3
"""Of the pixels that are not slow, only those on a lattice of this spacing are watched, to save time."""
NOISE_MARGIN = 8
"""In a factor with white noise, a change must be this many times the median difference between steps."""
MOST_SYMBOLS = 32
"""An id outside a board that takes more values than this is a state number."""
WIDEST_FLAG = 1.5
"""An amount that shows only 0 and 1 is a symbol, unless its `vector_scale` is larger than this."""


class Sample(NamedTuple):
    """Some steps of play."""

    before: Arrays
    after: Arrays
    beyond: Arrays
    """The states that follow `after`."""
    labels: np.ndarray


def calibrated(spec: EnvSpec, sample: Sample, is_logged: bool) -> Watch:
    """The sample is of random play, unless it `is_logged`."""
    coloured = coloured_symbols(sample.before["grid"]) if "grid" in sample.before else []
    factors, labels = Factors(spec, coloured=coloured), sample.labels
    old, new = factors.values(sample.before), factors.values(sample.after)
    types = np.concatenate([_types(spec, part, new[:, part.factors]) for part in factors.parts])
    thresholds = thresholds_of(types, old, new, factors.values(sample.beyond))
    blocks = blocks_of(len(types), len(old))
    has_changed = np.hstack([np.abs(new[:, each] - old[:, each]) > thresholds[each] for each in blocks])
    actions = ActionLabels(spec.action)
    is_quiet = np.zeros(sum(actions.sizes), bool)
    if actions.can_be_quiet:
        is_busy = (types == AMOUNT) & (has_changed.mean(0) > SELDOM_RATE)
        is_loud = np.zeros_like(is_quiet)
        for block in blocks:
            differences = (new[:, block] - old[:, block])[:, is_busy[block]]
            is_loud |= _steering_actions(differences, labels[:, 0], len(is_quiet))
        is_quiet = _quiet_actions(has_changed, labels[:, 0], is_loud)
    if actions.can_be_quiet and is_logged:
        is_quiet |= _quiet_actions_of_an_expert(has_changed, labels[:, 0], len(is_quiet))

    scrolls, widths, aliases = np.zeros(factors.count, bool), np.zeros(factors.count, np.int64), []
    for board in (part for part in factors.parts if part.is_board):
        sides = old[:, board.factors], new[:, board.factors]
        gains, own_aliases = gains_by_shifting(board, *sides), aliases_of(*sides)
        shifts = _rate_by_label(gains >= CLEAR_SHIFT, labels, len(is_quiet))
        if shifts.max() > SLOW_RATE:
            scrolls[board.factors] = True
            is_quiet &= shifts < SLOW_RATE
        elif is_a_small_view(board, sides[0], own_aliases):
            scrolls[board.factors] = True
            slight_shifts = _rate_by_label(gains >= SLIGHT_SHIFT, labels, len(is_quiet))
            is_quiet &= slight_shifts < slight_shifts.min() + SHIFTING_RATE
        else:
            widths[board.factors] = board.shape[-1]
            aliases += [(board.first, *pair) for pair in own_aliases.items()]

    quiet_rate, highest_rate = _rates(has_changed, labels, is_quiet)
    # A good policy takes a quiet action only where it works, so its changes are counted among all steps.
    is_calm = (
        quiet_rate * is_quiet[labels[:, 0]].mean() < SELDOM_RATE if is_logged else quiet_rate < SLOW_RATE
    )
    is_calm = (is_calm | (types >= STATE_NUMBER)) & is_quiet.any()
    for image in (part for part in factors.parts if part.form == "image"):
        is_sweeping = has_changed[:, image.factors].mean(1) > SWEEPING_SHARE
        if _rate_by_label(is_sweeping, labels, len(is_quiet)).max() > SELDOM_RATE:
            scrolls[image.factors] = scrolling_pixels(image, (highest_rate - quiet_rate)[image.factors])
        else:
            is_calm[image.factors] = False  # In a still picture, a busy pixel only shows what moves about.
        is_calm[image.factors] &= (np.indices(image.shape) % PIXEL_STRIDE == 1).all(0).ravel()
    is_slow = (widths > 0) | ((highest_rate < SLOW_RATE) & ~scrolls & (types != TEXT))
    # A mask or a logged policy may leave only one quiet action, so that is compared with all the others.
    under_any = is_slow | ((spec.has_action_mask | (is_logged & ~scrolls)) & is_calm & (types != PIXEL))
    return Watch(
        factors=factors,
        types=types,
        thresholds=thresholds,
        board_widths=widths,
        aliases=np.array(aliases).reshape(-1, 3),
        is_slow=is_slow,
        under_quiet=is_calm | under_any,
        under_any=under_any,
        is_quiet=is_quiet,
    )


def _rate_by_label(happened: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    tries = np.bincount(labels.ravel(), minlength=count)
    return np.bincount(labels[happened].ravel(), minlength=count) / tries.clip(min=1)


def _rates(
    has_changed: np.ndarray, labels: np.ndarray, is_quiet: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How often each factor changes under the quiet actions, and the most often that it does under any."""
    quiet_steps = has_changed[is_quiet[labels[:, 0]]]
    quiet_rate = quiet_steps.sum(0) / max(1, len(quiet_steps))
    loud = np.flatnonzero(~is_quiet & (np.bincount(labels.ravel(), minlength=len(is_quiet)) >= FEWEST_TRIES))
    loud_rates = [has_changed[(labels == label).any(1)].mean(0) for label in loud]
    return quiet_rate, np.max([has_changed.mean(0), quiet_rate, *loud_rates], axis=0)


def _types(spec: EnvSpec, part: Part, values: np.ndarray) -> np.ndarray:
    if part.form == "amounts":
        is_narrow = np.array(spec.vector_scale[part.entries] or 1) <= WIDEST_FLAG
        return np.where(np.isin(values, (0, 1)).all(0) & is_narrow, SYMBOL, AMOUNT)
    if part.form == "symbols":
        return np.array(
            [STATE_NUMBER if len(np.unique(each)) > MOST_SYMBOLS else SYMBOL for each in values.T]
        )
    return np.full(values.shape[1], {"image": PIXEL, "text": TEXT}.get(part.form, SYMBOL))


def thresholds_of(types: np.ndarray, old: np.ndarray, new: np.ndarray, beyond: np.ndarray) -> np.ndarray:
    """For each factor, the largest difference that is no change."""
    blocks = blocks_of(len(types), len(old))
    return np.hstack(
        [_thresholds(types[each], old[:, each], new[:, each], beyond[:, each]) for each in blocks]
    )


def _thresholds(types: np.ndarray, old: np.ndarray, new: np.ndarray, beyond: np.ndarray) -> np.ndarray:
    thresholds = np.where(types == PIXEL, SHADE, 0.5).astype(np.float32)
    is_real = (types == AMOUNT) & (new % 1 != 0).any(0)
    rounding = 1e-5 * np.abs(new[:, is_real]).max(0)
    thresholds[is_real] = LEAST_SHARE_OF_RANGE * np.ptp(new[:, is_real], axis=0) + rounding
    # White noise takes back about half of each difference on the next step.
    first, second = new - old, beyond - new
    takes_back = -(first * second).sum(0) > (first**2).sum(0) / 4
    is_noisy = (types <= PIXEL) & takes_back & ((first != 0).mean(0) > 0.5)
    noise = NOISE_MARGIN * np.median(np.abs(first[:, is_noisy]), axis=0)
    thresholds[is_noisy] = np.maximum(thresholds[is_noisy], noise)
    return thresholds


def _steering_actions(differences: np.ndarray, action: np.ndarray, count: int) -> np.ndarray:
    """Which actions usually push an amount their own way, even if noise changes it all the time."""
    tried, steers = np.unique(action), np.zeros(count, bool)
    medians = np.array([np.median(differences[action == each], axis=0) for each in tried])
    scatter = np.median(np.abs(differences - medians[np.searchsorted(tried, action)]), axis=0)
    steers[tried] = (np.abs(medians - np.median(medians, axis=0)) > 2 * scatter + 1e-6).any(1)
    return steers & (np.bincount(action, minlength=count) >= FEWEST_TRIES)


def _quiet_actions(has_changed: np.ndarray, action: np.ndarray, is_loud: np.ndarray) -> np.ndarray:
    """An action that the sample lacks counts as quiet if any is: a mask may allow it only later."""
    tried = np.unique(action)
    lowest_rates = np.min([has_changed[action == each].mean(0) for each in tried], axis=0)
    # A factor that often changes under every action says nothing about them, unless there is no other.
    is_telling = lowest_rates < SELDOM_RATE
    changed = has_changed[:, is_telling if has_changed[:, is_telling].any() else ~is_telling].sum(1)
    ranks = rankdata(changed)
    quietest = min(tried, key=lambda each: ranks[action == each].mean())
    count = len(is_loud)
    is_loud[tried] |= [
        _cliffs_delta(changed[action == each], changed[action == quietest]) > LOUDER for each in tried
    ]
    if is_loud.any():
        return ~is_loud
    # A mask may allow an action only where it works, so compare with at least the mean number of tries.
    tries = np.maximum(np.bincount(action, minlength=count), len(action) / len(tried))
    return np.bincount(action, changed > 0, minlength=count) < SELDOM_RATE * tries


def _quiet_actions_of_an_expert(has_changed: np.ndarray, action: np.ndarray, count: int) -> np.ndarray:
    """Its every action does something. The quiet ones leave alone what its other actions keep busy."""
    tried = np.unique(action)
    rates = np.array([has_changed[action == each].mean(0) for each in tried])
    loudness = np.zeros(count)
    loudness[tried] = (rates - rates.min(0)) @ has_changed.mean(0) ** 2
    return loudness < SELDOM_RATE * loudness.max()


def _cliffs_delta(first: np.ndarray, second: np.ndarray) -> float:
    """The chance that a value of `first` exceeds one of `second`, minus the chance of the opposite."""
    below, not_above = (np.searchsorted(np.sort(second), first, side) for side in ("left", "right"))  # type: ignore[call-overload]
    return float((below + not_above).mean() / len(second) - 1)
