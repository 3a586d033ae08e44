"""A trained run acting on stock observations."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict

from dsr.envs.actions import ACTION_MASK
from dsr.envs.base import as_tensordict
from dsr.envs.grid.tiles import objects_in
from dsr.envs.masks import given_mask, read_mask
from dsr.envs.observations import Arrays, read, stack
from dsr.errors import DsrError
from dsr.models.actors import NO_GOALS, SkillActor
from dsr.runs.snapshot import Snapshot

NO_SKILLS = (
    "This run has practised no subgoals, so it cannot be asked for one. Give a run of stage=skill_learning."
)


class Policy:
    """Call `reset()` at each episode's start, and then `policy(observation)` for each action.

    It acts as in training, by sampling or epsilon-greedily, from a random stream of its own.
    """

    def __init__(
        self, snapshot: Snapshot, seed: int, option: int | None = None, envs: Iterable[Any] = ()
    ) -> None:
        """`envs` are those that the run has made, whose action masks it can look up."""
        self._envs = envs
        stage, self._spec = snapshot.config.stage_class, snapshot.spec
        self._actor = (
            stage.trained_actor(snapshot) if option is None else stage.option_actor(snapshot, option)
        )
        self.seed(seed)
        self.reset()

    def __getstate__(self) -> dict[str, Any]:
        """A copy is given other observations than those that the run's envs have made."""
        return vars(self) | {"_envs": ()}

    def seed(self, seed: int) -> None:
        if not 0 <= seed < 2**64:
            raise DsrError(f"A policy's seed must be from 0 to 2**64 - 1, not {seed}.")
        self._actor.generator = torch.Generator().manual_seed(seed)

    def ask_for(self, subgoals: Sequence[int], at_random: bool = False) -> None:
        """From now on head for one of the subgoals with these ids, if any. A control acts `at_random`."""
        self._skills.ask_for(subgoals)
        self._skills.plays_at_random = at_random

    def aim_at(self, *goals: Mapping[str, Any]) -> None:
        """From now on bring the named parts to these values. Episodes played together may have one each."""
        if not isinstance(self._actor, SkillActor):
            raise DsrError(NO_GOALS)
        self._actor.aim_at(goals)

    def notice(self, states: Arrays, is_last: np.ndarray) -> np.ndarray:
        """Which ids the last actions reached, [episodes, ids], given the states that they led to."""
        with torch.no_grad():
            return self._skills.notice(as_tensordict(states | {"is_last": is_last}, len(is_last)))

    @property
    def _skills(self) -> SkillActor:
        if not isinstance(self._actor, SkillActor):
            raise DsrError(NO_SKILLS)
        return self._actor

    def reset(self) -> None:
        self._actor.per_env.clear()
        self._lives: np.ndarray | None = None

    def __call__(
        self, observation: Any, info: dict[str, Any] | None = None, reward: float | None = None
    ) -> Any:
        """`info` gives the action mask. With Atari's, a lost life renews the pellets, as in training.

        With the last step's `reward`, a Q-learner that has long earned nothing acts at random for a while.
        """
        state = read(self._spec.fields, observation)
        if self._spec.only_rooms:
            self._spec.check_sees(objects_in(state["grid"]))
        if self._spec.has_action_mask:
            state[ACTION_MASK] = self._mask(observation, info)
        rewards = None if reward is None else np.array([reward], np.float32)
        step = self.act(stack([state]), [info or {}], rewards=rewards)
        return self._spec.action.to_env(step["action"][0].numpy())

    def _mask(self, observation: Any, info: dict[str, Any] | None) -> np.ndarray:
        action = self._spec.action
        if (mask := given_mask(observation, info or {})) is not None:
            return read_mask(action, mask)
        masks = [
            read_mask(action, given_mask(*env.latest)) for env in self._envs if env.latest[0] is observation
        ]
        if masks and all((mask == masks[0]).all() for mask in masks):
            return masks[0]
        if info is not None and not self._spec.has_mask_method:
            return read_mask(action, None)  # Some envs give a mask only where it forbids something.
        raise DsrError(
            "This run was trained with action masks. Call policy(observation, info), or for an env with an "
            'action_masks() method, policy(observation, {"action_mask": env.action_masks()}).'
        )

    @torch.no_grad()
    def act(
        self,
        states: Arrays,
        infos: list[dict[str, Any]],
        is_running: np.ndarray | None = None,
        rewards: np.ndarray | None = None,
    ) -> TensorDict:
        """One step of several episodes that began together. An actor may skip those that are over."""
        lives = np.array([info.get("lives", 0) if self._spec.has_lives else 0 for info in infos])
        is_init = np.ones(len(infos), bool) if self._lives is None else lives < self._lives
        self._lives = lives
        states = states | {"is_init": is_init[:, None]}
        if is_running is not None:
            states["is_running"] = is_running
        if rewards is not None:
            states["last_reward"] = rewards
        return self._actor(as_tensordict(states, len(infos)))
