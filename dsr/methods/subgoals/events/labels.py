"""Actions as a few labels, and the probability that the policy gave to each label.

Whether an action causes a change can only be judged against what else the policy might have done.
"""

import math

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor

from dsr.envs.actions import ACTION_MASK, LEVELS, ActionSpec, Amounts, Choice
from dsr.memory import blocks_of

MOST_COMBINATIONS, MOST_ACTIONS = 64, 4095
"""A `MultiDiscrete` action with at most `MOST_COMBINATIONS` values counts as one choice among them all."""
NEIGHBOURS, MOST_COMPARED, DOUBT = 16, 16_384, 0.02
"""A logged policy is estimated from the nearest of so many steps. Its overall habits weigh `DOUBT`."""


class ActionLabels:
    """An action has one label for each of its parts. The labels of all parts are numbered in one sequence."""

    def __init__(self, action: ActionSpec) -> None:
        self.action = action
        combinations = math.prod(action.sizes)
        are_few = not isinstance(action, Amounts) and combinations <= MOST_COMBINATIONS
        self.is_one_choice = isinstance(action, Choice) or are_few
        self.sizes = [combinations] if self.is_one_choice else action.sizes
        self.can_be_quiet = self.is_one_choice and combinations <= MOST_ACTIONS

    def of(self, action: Tensor) -> np.ndarray:
        """The labels [steps, parts] of these actions."""
        labels = self.action.labels(action.cpu()).numpy()
        if self.is_one_choice:
            return np.ravel_multi_index(tuple(labels.T), self.action.sizes)[:, None]
        return labels + np.cumsum([0, *self.sizes[:-1]])

    def to_env(self, label: int) -> object:
        """The action of a label, where the action is one choice."""
        parts = np.unravel_index(label, self.action.sizes)
        return self.action.to_env(parts[0] if isinstance(self.action, Choice) else parts)

    def of_learner(self, steps: TensorDict) -> np.ndarray:
        """The probabilities [steps, labels] of the policy that collected a batch [envs, time]."""
        if "behaviour_logits" not in steps:
            epsilon = steps["epsilon"].cpu()[..., None]
            uniform = self.action.uniform_mean(steps.get(ACTION_MASK, None))
            greedy = self.action.encoded(steps["greedy"]).cpu()
            return ((1 - epsilon) * greedy + epsilon * uniform.cpu()).flatten(0, 1).numpy()
        logits = steps["behaviour_logits"].flatten(0, 1).float().cpu()
        if isinstance(self.action, Amounts):
            return _level_probabilities(*logits.chunk(2, -1)).flatten(1).numpy()
        return self._joined([part.softmax(-1).numpy() for part in logits.split(self.action.sizes, -1)])

    def allowed(self, mask: Tensor | None, steps: int) -> np.ndarray:
        if mask is None:
            return np.ones((steps, sum(self.sizes)), bool)
        return self._joined([part.numpy() for part in mask.bool().split(self.action.sizes, -1)]).astype(bool)

    def of_random_play(
        self, labels: np.ndarray, is_held: np.ndarray, is_quiet: np.ndarray, mask: Tensor | None
    ) -> np.ndarray:
        """Estimate the probabilities of random play by counting, where each action was allowed.

        It repeats the actions that have an effect, which depends on the state. So three groups are counted
        separately: new actions, repeated quiet ones and repeated loud ones.
        """
        is_held = is_held & (self.sizes != [2])  # With two actions, knowing the group would leave no choice.
        taken = np.zeros((len(labels), sum(self.sizes)), bool)
        np.put_along_axis(taken, labels, True, axis=1)
        allowed, took_quiet = self.allowed(mask, len(labels)), is_quiet[labels[:, 0]]
        if self.is_one_choice and self.sizes != [2]:
            is_alike = is_quiet == took_quiet[:, None]
            allowed &= np.where(is_held[:, None], is_alike, ~np.roll(taken, 1, axis=0))
        probabilities = np.zeros(taken.shape, np.float32)
        for rows in (~is_held, is_held & took_quiet, is_held & ~took_quiet):
            may = allowed[rows] | taken[rows]
            weights = may * (taken[rows].sum(0) / may.sum(0).clip(min=1))
            parts = np.split(weights, np.cumsum(self.sizes)[:-1], axis=1)
            probabilities[rows] = np.concatenate([part / part.sum(1, keepdims=True) for part in parts], 1)
        return probabilities

    def _joined(self, parts: list[np.ndarray]) -> np.ndarray:
        if not self.is_one_choice:
            return np.concatenate(parts, 1)
        joint = parts[0]
        for part in parts[1:]:
            joint = (joint[:, :, None] * part[:, None]).reshape(len(joint), -1)
        return joint


def _level_probabilities(mean: Tensor, log_std: Tensor) -> Tensor:
    """A Gaussian's mass in each level. The outer levels take the tails, since samples are clipped."""
    edges = torch.linspace(-1, 1, LEVELS + 1)
    edges[0], edges[-1] = -torch.inf, torch.inf
    return torch.special.ndtr((edges - mean[..., None]) / log_std.exp()[..., None]).diff(dim=-1)


def of_logged_play(
    features: Tensor, labels: np.ndarray, episode: np.ndarray, steps: np.ndarray, is_quiet: np.ndarray
) -> np.ndarray:
    """An unknown policy's probabilities on these `steps`: what other episodes did in the nearest states.

    A sure policy would give no evidence at all. So half of the quiet actions' share is spread evenly among
    them. That assumes that nothing happens by itself just when the policy prefers one of them to another.
    """
    taken = torch.zeros(len(labels), len(is_quiet)).scatter_(1, torch.from_numpy(labels), 1)
    # A policy may repeat its actions, so the last one is part of the state.
    states = torch.cat([features / features.std(0).norm().clamp(min=1e-6), taken.roll(1, 0)], 1)
    known = np.random.default_rng(0).permutation(len(labels))[:MOST_COMPARED]
    known_states, known_taken, known_episode = states[known], taken[known], episode[known]
    # Small results that were kept between the large temporary arrays would fragment the heap.
    nearby = np.empty((len(steps), len(is_quiet)), np.float32)
    for block in blocks_of(len(steps), len(known)):
        distances = torch.cdist(states[steps[block]], known_states)
        distances.add_(torch.from_numpy(episode[steps[block], None] == known_episode), alpha=1e3)
        nearest = distances.topk(min(NEIGHBOURS, len(known)), largest=False).indices
        nearby[block] = known_taken[nearest].mean(1).numpy()
    probabilities = (1 - DOUBT) * nearby + DOUBT * taken.mean(0).numpy()
    if is_quiet.any():
        quiet = probabilities[:, is_quiet]
        probabilities[:, is_quiet] = (quiet + quiet.mean(1, keepdims=True)) / 2
    return probabilities
