"""`dsr.SubgoalBonus`: a run's bonus for any other library's agent."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from minigrid.minigrid_env import MiniGridEnv

from dsr.analysis.run import Run, load
from dsr.api.recorder import Recorder, layer_for
from dsr.envs import backend_for
from dsr.envs.base import success_code
from dsr.envs.grid.tiles import objects_in
from dsr.envs.gym.conventions import scalar
from dsr.envs.observations import Arrays
from dsr.errors import DsrError
from dsr.training.bonus import Bonus
from dsr.training.fading import BonusFade
from dsr.training.feedback import feedback_of

ALLOWANCE = 2
"""A bonus that fades pays an episode at most this many times its `scale`.

The agent adds the bonus to its reward, and would put off the goal for a bonus that never ran out.
"""
PAID_EPISODES = 100
"""The agent's budget is unknown, so such a bonus fades over this many episodes in which the task has paid."""


def _bonus_of(run: Run) -> Bonus:
    run.check_is_finished()
    stage = run.config.stage_class
    if stage.handed_bonus(run.config):
        run.check_has_learnt()
    bonus = stage.frozen_bonus(run.snapshot)
    if bonus.pays_nothing():
        raise DsrError(f"{run.folder} was trained with bonus=none. Give a run that has subgoals.")
    return bonus


class SubgoalBonus(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Adds a run's bonus to the reward. `info` gains `task_reward`, `bonus`, `subgoal` and `subgoal_id`.

    The bonus is frozen: episodic counts and memory run, but nothing is learnt. `scale` multiplies it, and
    `ignore` takes the ids or names of subgoals to switch off. The bonus of `subgoal_discovery` fades out as
    the task pays, and the task's reward alone is left.
    """

    _success: bool | None

    def __init__(
        self, env: gymnasium.Env, run: Run | str | Path, scale: float = 1.0, ignore: Sequence[int | str] = ()
    ) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(
            self, run=run, scale=scale, ignore=ignore, _disable_deepcopy=True
        )
        gymnasium.Wrapper.__init__(self, env)
        run = run if isinstance(run, Run) else load(run)
        self._env_spec, self._backend = run.snapshot.spec, backend_for(run.config.env)
        self._bonus, self._scale = _bonus_of(run), scale
        if len(ignore):
            self._bonus.switch_off([ignore] if isinstance(ignore, str) else ignore)
        self._state: Arrays = {}
        self._lives = 0
        self._fade = BonusFade([0, 1], PAID_EPISODES) if self._bonus.fade else None
        self._paid_episodes, self._weight = 0, 1.0
        self._begin_episode()
        layer = layer_for(self._env_spec, env)
        if layer is None:
            raise DsrError(
                f"{run.folder} was made for other observations or actions than this env has at any of its "
                "wrappers. Wrap run.make_env(), or an env like it."
            )
        self._recorder = Recorder(layer)
        self.env = self._recorder.slip_into(env)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        if self._env_spec.only_rooms and isinstance(self.unwrapped, MiniGridEnv):
            self._env_spec.check_sees(objects_in(self.unwrapped.grid.encode()))
        self._state = self._read() | {"is_init": np.array([True])}
        self._lives = self._recorder.info.get("lives", 0)
        self._begin_episode()
        return observation, {**info, "task_reward": 0.0, "bonus": 0.0, "subgoal": -1, "subgoal_id": -1}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        reward = scalar("reward", reward)
        terminated, truncated = bool(scalar("terminated", terminated)), bool(scalar("truncated", truncated))
        reached, lives = self._read(), self._recorder.info.get("lives", 0)
        life_lost = self._env_spec.has_lives and lives < self._lives
        flags = {"terminated": terminated or life_lost, "truncated": truncated, "life_lost": life_lost}
        flags["done"] = any(flags.values())
        outcome = {key: np.array([flag]) for key, flag in flags.items()}
        outcome["reward"] = np.array([reward], np.float32)
        self._success = self._backend.success(self._success, reward, terminated, info)
        outcome["success"] = success_code(self._success)[None]
        taken = {"action": self._env_spec.action.from_env(self._recorder.action)}
        with torch.no_grad():
            bonus = self._bonus.of_one_step(self._state | taken, reached | outcome)
        if self._fade:
            bonus = self._faded(bonus)
            self._steps.append((reward, taken["action"], flags["terminated"]))
            if flags["done"]:
                self._judge_episode(self._fade)
        bonus *= self._scale
        self._state, self._lives = reached | {"is_init": np.array([life_lost])}, lives
        info = {**info, "task_reward": reward, "bonus": bonus}
        info |= {"subgoal": self._bonus.subgoal(), "subgoal_id": self._bonus.subgoal_id()}
        return observation, reward + bonus, terminated, truncated, info

    def _begin_episode(self) -> None:
        self._success = None
        self._spent = 0.0
        self._steps: list[tuple[float, np.ndarray, bool]] = []

    def _faded(self, bonus: float) -> float:
        paid = min(bonus, ALLOWANCE * self._bonus.scale - self._spent)
        self._spent += paid
        return self._weight * paid

    def _judge_episode(self, fade: BonusFade) -> None:
        rewards, actions, terminated = map(np.array, zip(*self._steps, strict=True))
        effort = self._env_spec.action.encoded(torch.from_numpy(actions)).square().numpy()
        feedback = feedback_of(rewards, effort, terminated, success_code(self._success))
        fade.observe(feedback, self._paid_episodes)
        self._paid_episodes += feedback.has_paid
        self._weight = fade.bonus_weight(self._paid_episodes)
        self._begin_episode()

    def _read(self) -> Arrays:
        return self._recorder.state(self._env_spec, self._backend)
