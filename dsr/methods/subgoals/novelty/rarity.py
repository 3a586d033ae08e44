"""How seldom the whole run has reached each subgoal and each state. The rare ones pay more."""

import math

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr import ranks
from dsr.envs.spec import EnvSpec
from dsr.methods.subgoals.model import MOST_SUBGOALS

RECENT_EPISODES, RECENT_BATCHES = 100, 20
"""The lengths of the moving averages for subgoals, and for states."""
MOST_FOR_A_SUBGOAL, MOST_FOR_A_STATE = 4, 10
"""The largest weights."""
BUCKETS, LEVELS_IN_A_SCALE = 2**16, 8
"""States are counted by a hash with so many values. Amounts are first rounded to eighths of their scale."""


class SubgoalRarity(nn.Module):
    episodes: Tensor
    reached: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("episodes", torch.zeros(()))
        self.register_buffer("reached", torch.zeros(MOST_SUBGOALS))

    def count(self, first_times: np.ndarray, episodes_begun: int) -> None:
        """Count the ids that a batch's episodes reached for the first time. All ranks call this together."""
        counts = np.append(np.bincount(first_times, minlength=MOST_SUBGOALS), episodes_begun)
        totals = ranks.total(torch.from_numpy(counts).to(self.reached))
        episodes = totals[-1]
        kept = (1 - 1 / RECENT_EPISODES) ** episodes
        self.episodes.mul_(kept).add_(episodes)
        self.reached.mul_(kept).add_(totals[:-1])

    def weights(self) -> np.ndarray:
        """For each id, 1 / sqrt(the share of recent episodes that reach it). It is 1 at first."""
        if not self.episodes:
            return np.ones(MOST_SUBGOALS)
        return (self.reached / self.episodes).rsqrt().clamp(1, MOST_FOR_A_SUBGOAL).cpu().numpy()


class StateRarity:
    """Counts how often each observation has been new to an episode. The features drift, so they cannot serve.

    Where no observation ever comes twice, all have about the same count, and so a weight of about 1.
    """

    def __init__(self, spec: EnvSpec) -> None:
        self.levels = LEVELS_IN_A_SCALE / np.array(spec.timeless().vector_scale or 1, np.float32)
        random = np.random.RandomState(0)
        self.codes = {
            key: random.randint(0, 2**64, math.prod(shape), np.uint64) for key, shape in spec.shapes.items()
        }

    def buckets(self, states: TensorDict, chosen: np.ndarray) -> np.ndarray:
        hashes = np.zeros(chosen.sum(), np.uint64)
        for key, codes in self.codes.items():
            rows = states[key].cpu().numpy()[chosen].reshape(-1, len(codes))
            rows = np.rint(rows * self.levels).astype(np.int64) if key == "vector" else rows
            hashes += np.einsum("ij,j->i", rows, codes, dtype=np.uint64, casting="unsafe")
        return (hashes // np.uint64(2**64 // BUCKETS)).astype(np.int64)

    def weights(self, states: TensorDict, is_new: np.ndarray, memory: dict[str, Tensor]) -> np.ndarray:
        """Count the new states in this rank's `memory`. Returns 1 / sqrt(count), over its recent mean."""
        if not memory:
            memory.update(counts=torch.zeros(BUCKETS, dtype=torch.int32), totals=torch.zeros(2))
        counts, totals = memory["counts"].numpy(), memory["totals"].numpy()
        np.add.at(counts, buckets := self.buckets(states, is_new), 1)
        novelty = counts[buckets] ** -0.5
        totals += ([novelty.sum(), len(novelty)] - totals) / RECENT_BATCHES
        recent_sum, recent_states = totals
        return np.minimum(novelty * recent_states / max(recent_sum, 1e-9), MOST_FOR_A_STATE)
