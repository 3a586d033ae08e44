"""Every kind of env has a batched version for training, and a stock Gymnasium version for scoring."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor
from torchrl.data import Categorical, Composite, Unbounded
from torchrl.envs import EnvBase

from dsr.envs.achievements import ACHIEVEMENTS_KEY
from dsr.envs.actions import ACTION_MASK
from dsr.envs.masks import given_mask, read_mask
from dsr.envs.observations import Arrays, privileged, read
from dsr.envs.spec import EnvSpec, Moments

Info = dict[str, Any]
Started = tuple[gymnasium.Env, Any, Info]
"""A stock env that has been reset, with its first observation and info."""
FLAGS = ("done", "terminated", "truncated")
UNKNOWN = -1
"""The `success` of an episode whose env has not said."""


def success_code(success: bool | None) -> np.ndarray:
    return np.array(UNKNOWN if success is None else success, np.int8)


def as_tensordict(arrays: Arrays, size: int) -> TensorDict:
    return TensorDict({key: torch.from_numpy(value) for key, value in arrays.items()}, [size])


def running_rows(step: TensorDict) -> Tensor | slice:
    """The rows whose episodes are still running. In scoring, finished episodes keep their rows."""
    return step.get("is_running", slice(None))


class BatchedEnv(EnvBase):
    """Envs that step together and restart themselves; `next` always holds the true last observation."""

    works_ahead = False
    """It can step while its caller does something else. Such an env cannot `save`."""
    upcoming: TensorDict
    """The observations on which the next actions will be chosen."""

    def __init__(self, env_spec: EnvSpec, size: int) -> None:
        super().__init__(batch_size=[size])
        self.env_spec = env_spec
        self.size = size
        self.never = np.zeros((size, 1), bool)
        self.pending: dict[str, Arrays] = {}
        """Observations for the next reset to return: `observation` after `restore`, and `restarted` after a
        step.
        """
        self.countdown = np.zeros(size, np.int64)
        """Steps until each env's first episode is cut short; 0 once it has ended."""

        dtypes = {"grid": torch.uint8, "pixels": torch.uint8, "cell": torch.int64, "room": torch.int64}
        shapes = {"cell": (), "room": (), "landmark": (), "goal": (2,), **env_spec.shapes}
        if env_spec.position:
            shapes["position"] = (len(env_spec.position.low),)
        leaves = {
            key: Unbounded((size, *shapes[key]), dtype=dtypes.get(key, torch.float32))
            for key in (*env_spec.shapes, *env_spec.extras)
        }
        if env_spec.has_action_mask:
            leaves[ACTION_MASK] = Categorical(2, (size, env_spec.action.width), dtype=torch.bool)
        flag = Categorical(2, (size, 1), dtype=torch.bool)
        self.observation_spec = Composite(leaves | {"is_init": flag}, shape=[size])
        self.done_spec = Composite({key: flag.clone() for key in FLAGS}, shape=[size])
        self.action_spec = env_spec.action.batched(size)
        self.reward_spec = Unbounded((size, 1))

    @abstractmethod
    def restart(self, which: np.ndarray) -> Arrays:
        """Start a new episode in the envs of this mask, and return every env's observation."""

    def begin(self) -> Arrays:
        return self.restart(np.ones(self.size, bool))

    def stagger(self) -> None:
        """Cut the first episodes short at evenly spread times.

        Otherwise all envs would be at the same point of their episodes, and each batch would be biased.
        """
        self.countdown = np.ceil(np.linspace(0, self.env_spec.episode_steps, self.size + 1)[1:]).astype(
            np.int64
        )

    @abstractmethod
    def advance(self, action: np.ndarray) -> tuple[Arrays, Arrays, Arrays]:
        """Step. Returns the observations reached, the outcome, and the observations to act on next.

        The outcome holds `reward`, `terminated`, `truncated`, each [envs], and either `success`
        or, in a game with lives, `life_lost` and `game_over`. If the spec names achievements, the
        observations reached also hold `achievements`, [envs, names].
        """

    def send(self, action: np.ndarray) -> None:
        """Begin the next `advance` in the background, in an env that `works_ahead`."""
        raise NotImplementedError

    def statistics(self) -> list[list[Moments]]:
        """For each env, the running statistics of its normalising wrappers."""
        return []

    def save(self) -> dict[str, Any]:
        """What `restore` needs to go on mid-episode; empty if this env cannot."""
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from `save`, at the next reset."""

    def step_and_maybe_reset(self, tensordict: TensorDict) -> tuple[TensorDict, TensorDict]:
        # TorchRL's own version costs three times as much on envs as cheap as ours.
        reached, current = self._advance(tensordict)
        tensordict.set("next", reached)
        self.upcoming = as_tensordict(current, self.size)
        return tensordict, self.upcoming

    def _advance(self, tensordict: TensorDict) -> tuple[TensorDict, Arrays]:
        reached, outcome, current = self.advance(tensordict.get("action").numpy())
        if self.countdown.any() and (cut := self._count_down(outcome)).any():
            current = self.restart(cut)
        outcome = {key: value[:, None] for key, value in outcome.items()}
        done = outcome["terminated"] | outcome["truncated"]
        return (
            as_tensordict({**reached, **outcome, "done": done}, self.size),
            {**current, **dict.fromkeys(FLAGS, self.never), "is_init": done},
        )

    def _count_down(self, outcome: Arrays) -> np.ndarray:
        """Returns which first episodes are cut at this step, and marks them in `outcome` as truncated."""
        ended = outcome.get("game_over", outcome["terminated"] | outcome["truncated"])
        self.countdown[ended] = 0
        cut = self.countdown == 1
        self.countdown = np.maximum(self.countdown - 1, 0)
        for key in outcome.keys() & {"truncated", "game_over"}:
            outcome[key] = outcome[key] | cut
        return cut

    def _step(self, tensordict: TensorDict) -> TensorDict:
        reached, self.pending["restarted"] = self._advance(tensordict)
        reached = reached.exclude("success", "life_lost", "game_over", ACHIEVEMENTS_KEY)
        return reached.set("is_init", torch.tensor(self.never))

    def _reset(self, tensordict: TensorDict | None, **kwargs: Any) -> TensorDict:
        if tensordict is not None and "_reset" in tensordict:
            arrays = self.pending["restarted"]
        else:
            arrays = self.pending.pop("observation", {}) or {**self.begin(), "is_init": ~self.never}
        return as_tensordict(arrays, self.size).clone()

    def _set_seed(self, seed: int | None) -> None:
        raise NotImplementedError("A dsr env is seeded when it is made.")


class Backend(ABC):
    """One configured kind of env."""

    settings: Any

    @property
    def keeps_copies_apart(self) -> bool:
        """No process may have two copies of the env open at once."""
        return False

    @abstractmethod
    def kind(self) -> str:
        """`grid`, `pixels` or `vector`: what the env shows. Default settings follow this."""

    def shows_a_scene(self) -> bool:
        """Does it show images, or a board such as a map of tiles?"""
        return self.kind() == "pixels"

    def view_moves(self) -> bool:
        """Is it known to have no fixed background, as a first-person or a scrolling game has none?"""
        return False

    def actions(self) -> str:
        """`discrete` or `continuous`."""
        return "discrete"

    def takes_one_choice(self) -> bool:
        """Are its actions `Discrete`, and not compound or continuous?"""
        return True

    def is_goal_env(self) -> bool:
        """Does it show an `achieved_goal` and a `desired_goal`, and have a `compute_reward`?"""
        return False

    @abstractmethod
    def task(self) -> dict[str, Any]:
        """The `task`, if it is one that recipes know, and its `room_size`."""

    @abstractmethod
    def describe(self, earlier: EnvSpec | None = None) -> EnvSpec:
        """Check the settings, and say what the env offers. `earlier` is the pretrained run's spec."""

    @abstractmethod
    def batched(self, spec: EnvSpec, size: int, seed: int) -> BatchedEnv:
        """The env to train on."""

    @abstractmethod
    def stock(self, render: bool = False) -> gymnasium.Env:
        """The Gymnasium env to score on."""

    def success(self, before: bool | None, reward: float, terminated: bool, info: Info) -> bool | None:
        """An episode's success after a step of the stock env, given what was known `before` it."""
        return None

    def started(self, seed: int, render: bool = False) -> Started:
        env = self.stock(render)
        return env, *env.reset(seed=seed)

    def started_for_score(self, seeds: Sequence[int]) -> list[Started]:
        """Like `started`, for episodes that are only scored. A backend may then use a faster env."""
        return [self.started(seed) for seed in seeds]

    def step_each(self, envs: list[gymnasium.Env], actions: list[Any]) -> list[Any]:
        return [env.step(action) for env, action in zip(envs, actions, strict=True)]

    def read(self, spec: EnvSpec, env: gymnasium.Env, observation: Any, info: dict[str, Any]) -> Arrays:
        """What the batched env would give for this state of a stock one."""
        arrays = read(spec.fields, observation)
        if spec.has_action_mask:
            arrays[ACTION_MASK] = read_mask(spec.action, given_mask(observation, info))
        return arrays | privileged(spec.position, env, observation, info, arrays) if spec.position else arrays

    def true_position(self, env: gymnasium.Env, arrays: Arrays) -> np.ndarray | None:
        """The true position, against which learnt distances are scored. `None` if it is unknown."""
        return arrays.get("position")

    def level(self) -> np.ndarray | None:
        """The tiles [x, y] of the one layout that every episode uses, if there is one."""
        return None
