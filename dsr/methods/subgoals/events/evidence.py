"""What a log says about each key: whether the agent causes that change, how often, and whether it lasts."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from dsr.methods.subgoals.events.change_log import HORIZON, Log
from dsr.methods.subgoals.events.changes import SYMBOL, Watch, arrival_of, factor_of, key_of, reverse_of
from dsr.methods.subgoals.events.equations import confidence, information, overall_surprise, surprise

FEWEST_CHANGES = 2
"""A change that has happened only once is not tested."""
LEAST_DOUBT = 0.02
"""A step is no evidence unless two draws from the policy would differ with more than this chance."""
MOST_CAUSES, SILENCE = 3, 10
"""A factor never changes by itself if at most `MOST_CAUSES` actions have changed it, and another never did
where `SILENCE` changes were expected."""
HABIT = 0.2
"""A policy is sure if it is this far from random play on the way to certainty."""
CAUTION = 5
"""The number of tests is multiplied by this, so that few envs get even one false event."""


class Verdict(NamedTuple):
    """Arrays [keys, labels] for a change under one action, or [keys] for a change under any."""

    confidence: np.ndarray
    """How sure it is that the change depends on the action, from 0 to 1."""
    strength: np.ndarray
    """Under one action: the share of occurrences that another would have avoided. Under any: the nats that
    an occurrence tells about the action."""


class Evidence:
    """Sums over the steps of a log. Where a method takes `is_open`, that marks the steps that count."""

    def __init__(self, log: Log, watch: Watch) -> None:
        keys, index, counts = np.unique(log.changes.key, return_inverse=True, return_counts=True)
        is_tested = counts >= FEWEST_CHANGES
        rows = is_tested[index]
        key, step = (is_tested.cumsum() - 1)[index[rows]], log.changes.step[rows]
        self.keys, self.steps, self.watch = keys[is_tested], log.steps, watch
        self.factors = factor_of(self.keys)
        self.has_key = self._matrix(key, step, len(self.keys))
        """Whether each key happened on each step: [keys, steps]."""
        lasts = ~log.is_fleeting[rows]
        self.has_lasting_key = self._matrix(key[lasts], step[lasts], len(self.keys))
        self.first_in_episode = self._first_in_each(self.has_key, self.steps.episode)
        self.oldest = np.full(len(self.keys), np.inf)
        np.minimum.at(self.oldest, key, self.steps.clock[step].astype(float))

        probabilities = self.steps.probabilities
        self.taken = np.zeros_like(probabilities)
        np.put_along_axis(self.taken, self.steps.labels, 1, axis=1)
        # This must not look at the action that was taken, or only the unlikely ones would be left.
        self.had_a_choice = (probabilities * (1 - probabilities)).sum(1) > LEAST_DOUBT

        # Each key is tested as a whole, and once for each of its details.
        detail = log.changes.detail[rows]
        pairs, pair = np.unique(np.stack([key, detail])[:, detail > 0], axis=1, return_inverse=True)
        self.tested_key = np.concatenate([np.arange(len(self.keys)), pairs[0]])
        tests = sparse.vstack([self.has_key, self._matrix(pair, step[detail > 0], pairs.shape[1])], "csr")
        holds = self.steps.episode * (1 + int(self.steps.hold.max(initial=0))) + self.steps.hold
        self.occurrences = self._first_in_each(tests, holds)
        """The steps of each test. Changes within one hold of an action are one piece of evidence."""

    def _matrix(self, row: np.ndarray, step: np.ndarray, rows: int) -> sparse.csr_array:
        matrix = sparse.csr_array((np.ones(len(row), np.float32), (row, step)), (rows, len(self.steps.time)))
        matrix.data[:] = 1
        return matrix

    def _first_in_each(self, matrix: sparse.csr_array, group: np.ndarray) -> sparse.csr_array:
        """Keep the first step from each group of steps, in each row."""
        order = np.argsort(group, kind="stable")
        row, place = matrix[:, order].sorted_indices().tocoo().coords
        step = order[place]
        firsts = np.ones(len(row), bool)
        firsts[1:] = (row[1:] != row[:-1]) | (group[step[1:]] != group[step[:-1]])
        return self._matrix(row[firsts], step[firsts], matrix.shape[0])

    # How often, and in what order

    def counts(self, is_open: np.ndarray) -> np.ndarray:
        """How often each key came with each label: [keys, labels]."""
        return self.has_key @ (self.taken * is_open[:, None])

    def rates(self, clock: int) -> np.ndarray:
        """On what share of steps each label would give each key, if it were always taken: [keys, labels].

        Each occurrence is weighted by one over its probability, so a skilled agent does not make a deed look
        common. A weight is at most what it is in random play.
        """
        uniform = self.steps.labels.shape[1] / self.taken.shape[1]
        weights = self.taken / self.steps.probabilities.clip(min=uniform)
        return (self.has_key @ weights) / (clock - self.oldest[:, None])

    def times_in_an_episode(self) -> np.ndarray:
        """The mean, over the episodes that have the key."""
        return self.has_key.sum(1) / self.first_in_episode.sum(1)

    def is_policy_sure(self) -> bool:
        chance = self.steps.labels.shape[1] / self.taken.shape[1]
        probability = (self.taken * self.steps.probabilities).sum(1).mean() / self.steps.labels.shape[1]
        return bool(probability > chance + HABIT * (1 - chance))

    def is_punctual(self) -> np.ndarray:
        """Whether each key always comes at the same step of an episode, as a clock's does."""
        counts, time = self.has_key.sum(1), self.steps.time.astype(float)
        return self.has_key @ time**2 / counts - (self.has_key @ time / counts) ** 2 < 0.5

    def changes_of_its_factor(self) -> np.ndarray:
        """For a pixel's key with shades: how often that pixel changes in an episode in which it does."""
        plain = np.searchsorted(self.keys, key_of(self.factors, 0 * self.factors, 0 * self.factors))
        return self.times_in_an_episode()[plain]

    def lasting_share(self) -> np.ndarray:
        """An episode's first steps are left out, since what came before them is unknown."""
        is_late = (self.steps.time >= HORIZON).astype(np.float32)
        return (self.has_lasting_key @ is_late) / np.maximum(self.has_key @ is_late, 1)

    def is_undoing(self) -> np.ndarray:
        """Whether each key mostly leaves a symbol that its episode had made, and can make again.

        Closing a door does, since the door was first opened or unlocked.
        """
        key, step = self.has_key.tocoo().coords
        is_deed = self.watch.is_slow[self.factors[key]] | self.watch.is_quiet[self.steps.labels[step, 0]]
        is_kept = is_deed & (self.watch.types[self.factors[key]] == SYMBOL)
        made, firsts = dict[tuple[int, int], int](), dict[tuple[int, int], bool]()
        arrivals, departures = arrival_of(self.keys), arrival_of(reverse_of(self.keys))
        for each, at in zip(key[is_kept].tolist(), step[is_kept].tolist(), strict=True):
            place = arrivals[each], self.steps.episode[at]
            made[place] = min(made.get(place, at), at)
        for each, at in zip(key[is_kept].tolist(), step[is_kept].tolist(), strict=True):
            episode = self.steps.episode[at]
            firsts.setdefault((each, episode), made.get((departures[each], episode), at) < at)
        votes = np.zeros(len(self.keys))
        for (each, _), came_later in firsts.items():
            votes[each] += 1 if came_later else -1
        return (votes > 0) & np.isin(reverse_of(self.keys), self.keys)

    # Whether the agent causes it

    def of_quiet_actions(self, is_open: np.ndarray) -> Verdict:
        """Does each action make each change more likely than the other actions do?"""
        observed, expected = self._observed_and_expected(is_open)
        total = observed.sum(1, keepdims=True)
        evidence = np.where(observed > expected, surprise(observed, expected, total), 0) * self.watch.is_quiet
        strength = np.zeros_like(evidence)
        tests, actions = np.nonzero(evidence > 1)
        strength[tests, actions] = _share_above_background(observed[tests], expected[tests], actions)
        rivals = np.where(self._is_silent, 1, self._rivals * self.watch.is_quiet.sum())
        return self._best_of_each_key(confidence(evidence, rivals[:, None]), strength)

    def of_any_action(self, is_open: np.ndarray, searches: int) -> Verdict:
        """Does each change depend on how the agent moves? Walking onto a key does, from whichever side.

        Each of a run's `searches` is one more chance of a fluke.
        """
        is_quiet = self.watch.is_quiet & ~self.watch.is_quiet.all()
        could_move = self.steps.probabilities[:, ~is_quiet].any(1)
        observed, expected = self._observed_and_expected(is_open & could_move & (self.steps.time >= HORIZON))
        if is_quiet.any():
            # All quiet actions count as one. Otherwise drinking would make thirst seem to be a deed.
            observed, expected = (
                np.c_[each[:, ~is_quiet], each[:, is_quiet].sum(1)] for each in (observed, expected)
            )
        parts = self.steps.labels.shape[1]
        freedom = np.maximum(1, (expected > 0).sum(1) - parts)
        total = np.maximum(observed.sum(1) / parts, 1)
        nats = information(observed, expected, total * parts)
        strength = (nats - freedom / 2) / total  # Chance alone gives half a nat for each degree of freedom.
        return self._best_of_each_key(
            confidence(overall_surprise(nats, freedom), searches * self._rivals), strength
        )

    def _observed_and_expected(self, is_open: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each test and label. A factor that is watched only under quiet actions compares those."""
        weights = (is_open & self.had_a_choice)[:, None].astype(np.float32)
        expected = self.occurrences @ (self.steps.probabilities * weights)
        if len(rows := np.flatnonzero(~self.watch.under_any[self.factors[self.tested_key]])):
            quiet = self.steps.probabilities * self.watch.is_quiet
            quiet /= quiet.sum(1, keepdims=True).clip(min=1e-9)
            expected[rows] = self.occurrences[rows] @ (quiet * weights)
        return (self.occurrences @ (self.taken * weights)).astype(float), expected.astype(float)

    @cached_property
    def _rivals(self) -> np.ndarray:
        """The correction for multiple testing: the tests in each one's field, times the fields with tests."""
        firsts = [part.first for part in self.watch.factors.parts]
        parts = np.searchsorted(firsts, self.factors[self.tested_key], "right")
        return CAUTION * np.bincount(parts)[parts] * len(np.unique(parts))

    @cached_property
    def _is_silent(self) -> np.ndarray:
        """For each test, whether its factor is known never to change by itself. Two changes then suffice."""
        keys = len(self.keys)
        observed, expected = self._observed_and_expected(np.ones(len(self.steps.time), bool))
        factors, index = np.unique(self.factors, return_inverse=True)
        sums = sparse.csr_array((np.ones(keys), (index, np.arange(keys))), (len(factors), keys))
        observed, expected = sums @ observed[:keys], sums @ expected[:keys]
        is_silent = ((observed == 0) & (expected >= SILENCE)).any(1) & ((observed > 0).sum(1) <= MOST_CAUSES)
        return is_silent[index][self.tested_key]

    def _best_of_each_key(self, sureness: np.ndarray, strength: np.ndarray) -> Verdict:
        keys = len(self.keys)
        best = Verdict(sureness[:keys].copy(), strength[:keys].copy())
        for test, key in enumerate(self.tested_key[keys:], keys):
            is_better = sureness[test] * strength[test] > best.confidence[key] * best.strength[key]
            for column, values in zip(best, (sureness, strength), strict=True):
                column[key] = np.where(is_better, values[test], column[key])
        return best


def _share_above_background(observed: np.ndarray, expected: np.ndarray, action: np.ndarray) -> np.ndarray:
    """For each row: how much of the rate under its `action` exceeds the median rate under the others.

    The median allows a change to have several causes, as wood is spent on both tables and swords.
    """
    rows, rates = np.arange(len(action)), observed / expected.clip(min=1e-9)
    others = np.ma.masked_array(rates, expected <= 0)
    others[rows, action] = np.ma.masked
    # One more occurrence under the other actions keeps a few lucky ones from giving certainty.
    background = np.ma.median(others, axis=1).filled(0) + 1 / (1 + expected.sum(1) - expected[rows, action])
    return 1 - background / rates[rows, action]
