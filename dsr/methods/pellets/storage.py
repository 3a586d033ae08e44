"""The replay's columns for pellets and Q-learning: how they are written, and what is read from them."""

import math
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict

from dsr.data.storage import FrameStorage, Layout, Slots, slot_layout
from dsr.data.writer import EpisodeWriter
from dsr.envs.actions import ACTION_MASK, Choice
from dsr.envs.base import as_tensordict
from dsr.envs.spec import EnvSpec
from dsr.methods.pellets.equations import epsilon_greedy_probs
from dsr.methods.pellets.returns import NEGLIGIBLE_DISCOUNT, Returns, discounted_returns
from dsr.training.loss import Key

RETURN_KEYS = [
    "action",
    "reward",
    "discount",
    "next",
    "steps_to_next_obs",
    "monte_carlo_return",
    "cut_discount",
    "cut",
]


def sample_keys(observed: list[str]) -> list[Key]:
    """What a sample of transitions holds, for a network that reads these keys."""
    states = [*observed, "collected"]
    nested = [(name, key) for name in ("next", "cut") for key in states]
    return [*states, *RETURN_KEYS, *nested, *(("next", key) for key in ("reward", "done", "terminated"))]


def pellet_layout(spec: EnvSpec, pellets: int, rescalable: bool = False, guided: bool = False) -> Layout:
    """Saved replays hold the columns in this order."""
    layout: Layout = {}
    for key, column in slot_layout(spec).items():
        layout[key] = column
        if key == "action":
            layout["greedy"] = layout["pellet"] = (), np.int32
        if key == "reward":
            layout["epsilon"] = (), np.float32
    layout["collected"] = (pellets,), np.bool_
    if rescalable:
        layout["task_reward"] = (), np.float32
    if guided:
        layout["paid_in"] = (), np.int32
    return layout


class PelletWriter(EpisodeWriter):
    def _first_state_columns(self) -> dict[str, Any]:
        return super()._first_state_columns() | {"collected": False}

    def _step_columns(self, step: dict[Any, np.ndarray]) -> dict[str, Any]:
        columns = super()._step_columns(step)
        columns["greedy"] = step.get("greedy", 0)
        columns["epsilon"] = step.get("epsilon", 1)
        columns["pellet"] = step.get("pellet", -1)
        if "task_reward" in self._storage.arrays:
            columns["task_reward"] = step.get(("next", "task_reward"), step["next", "reward"])[:, 0]
        if "paid_in" in self._storage.arrays:
            columns["paid_in"] = step["paid_in"]
        return columns

    def _next_state_columns(self, previous: Slots) -> dict[str, Any]:
        collected, pellet = (self._storage.arrays[key][previous] for key in ("collected", "pellet"))
        collected[pellet >= 0, pellet[pellet >= 0]] = True
        return super()._next_state_columns(previous) | {"collected": collected}

    def _mark_death_window(self, env: int) -> np.ndarray:
        """A death animation can enter a new partition, and must not be paid for it."""
        slots = super()._mark_death_window(env)
        self._storage.arrays["pellet"][env, slots] = -1
        return slots


class PelletStorage(FrameStorage):
    def __init__(self, spec: EnvSpec, layout: Layout, envs: int, capacity: int, returns: Returns) -> None:
        super().__init__(spec, layout, envs, capacity)
        self.returns = returns

    def state_keys(self) -> list[str]:
        return ["collected", *super().state_keys()]

    def transitions(self, envs: np.ndarray, slots: np.ndarray) -> TensorDict:
        """Steps with their n-step and Monte Carlo returns, in which pellets have today's values."""
        gamma, size = self.returns.gamma, len(envs)
        columns = [self.arrays[key] for key in ("acted", "reward", "terminated", "pellet")]
        columns.append(self.returns.pellet_values().numpy())
        reward, next_slots, discount = discounted_returns(envs, slots, self.returns.n_step, gamma, *columns)
        horizon = math.ceil(math.log(NEGLIGIBLE_DISCOUNT, gamma))
        monte_carlo, cut_slots, cut_discount = discounted_returns(envs, slots, horizon, gamma, *columns)
        cut_discount[cut_discount <= NEGLIGIBLE_DISCOUNT] = 0
        steps = {
            "action": self.actions(envs, slots),
            "index": np.stack([envs, slots], -1),
            "reward": reward,
            "discount": discount,
            "steps_to_next_obs": ((next_slots - slots) % self.capacity)[:, None],
            "monte_carlo_return": monte_carlo,
            "cut_discount": cut_discount,
        }
        terminated = (discount == 0)[:, None]
        done = ~self.arrays["acted"][envs, next_slots][:, None]
        outcome = {"reward": reward[:, None], "terminated": terminated, "done": done | terminated}
        batch = as_tensordict(self._states(envs, slots) | steps, size)
        batch["next"] = as_tensordict(self._states(envs, next_slots) | outcome, size)
        batch["cut"] = as_tensordict(self._states(envs, cut_slots, cut_discount > 0), size)
        return batch

    def pairs(self, start: Slots, length: np.ndarray, horizon: int) -> TensorDict:
        """Single observations `length` steps apart, and the actions between."""
        arrays, size, rows = self.arrays, len(length), start.envs[:, None]
        between = rows, (start.slots[:, None] + np.arange(horizon - 1)) % self.capacity
        batch = as_tensordict({"length": length, "actions": self.actions(*between)}, size)
        action = self.spec.action
        mask = torch.from_numpy(arrays[ACTION_MASK][between]) if ACTION_MASK in arrays else None
        # Slots that are past a pair's end may never have been written, and so allow nothing.
        at_random = action.uniform_mean(mask).nan_to_num()
        if isinstance(action, Choice):
            greedy = torch.from_numpy(arrays["greedy"][between]).long()
            epsilon = torch.from_numpy(arrays["epsilon"][between])
            batch["action_probs"] = epsilon_greedy_probs(greedy, epsilon, at_random)
        else:  # Only random play stores these.
            batch["actions"] = action.encoded(batch["actions"])
            batch["action_probs"] = at_random.expand(batch["actions"].shape)
        for name, first in (("pair", start.slots), ("next_pair", start.slots + 1)):
            pair = rows, np.stack([first, start.slots + length], 1) % self.capacity
            batch[name] = as_tensordict({key: arrays[key][pair] for key in self.spec.shapes}, size)
        return batch
