"""`dsr.SkillActions`: a run's skills as the actions of any other library's agent."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from dsr.analysis.run import Run, load
from dsr.api.recorder import Recorder, layer_for
from dsr.envs import backend_for
from dsr.envs.actions import action_spec, effective_action_space
from dsr.envs.gym.conventions import scalar
from dsr.envs.observations import Arrays, stack
from dsr.errors import DsrError


class SkillActions(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Action `i` follows the skill for subgoal `subgoal_ids[i]` until it is reached, or for `max_steps`.

    The reward is the sum over those steps. `info` gains their number as `env_steps`, and `subgoal_reached`.
    """

    def __init__(self, env: gymnasium.Env, run: Run | str | Path, max_steps: int = 100) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(
            self, run=run, max_steps=max_steps, _disable_deepcopy=True
        )
        gymnasium.Wrapper.__init__(self, env)
        if not max_steps >= 1:
            raise DsrError(f"A skill needs max_steps of at least 1, not {max_steps}.")
        self._run = run = run if isinstance(run, Run) else load(run)
        run.check_is_finished()
        if not (skills := run.skills()):
            raise DsrError(f"{run.folder} found no subgoal, so it has no skills to be actions.")
        self.subgoal_ids: list[Any] = [skill.id for skill in skills]
        self.action_names = [skill.name for skill in skills]
        self._env_spec, self._backend = run.snapshot.spec, backend_for(run.config.env)
        self._policy, self._max_steps = run.policy(), max_steps
        layer = layer_for(self._env_spec, env)
        own_actions = {str(action_spec(space)) for space in (env.action_space, effective_action_space(env))}
        if layer is None or str(self._env_spec.action) not in own_actions:
            raise DsrError(
                f"{run.folder} was made for other observations or actions than this env has. "
                "Wrap run.make_env(), or an env like it."
            )
        self._recorder = Recorder(layer)
        self.env = self._recorder.slip_into(env)
        self.action_space = gymnasium.spaces.Discrete(len(skills))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self._policy.seed(seed)
        self._policy.reset()
        return observation, _without_mask(info) | {"env_steps": 0, "subgoal_reached": False}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if np.size(action) != 1 or (index := np.asarray(action).item()) not in range(len(self.subgoal_ids)):
            raise DsrError(
                f"A skill is a whole number from 0 to {len(self.subgoal_ids) - 1}, not {action!r}."
            )
        subgoal, states = self.subgoal_ids[int(index)], self._read()
        self._policy.ask_for([subgoal])
        total, steps, is_reached, is_over = 0.0, 0, False, False
        while not (is_reached or is_over or steps >= self._max_steps):
            chosen = self._policy.act(states, [self._recorder.info])["action"][0].numpy()
            observation, reward, *endings, info = self.env.step(self._env_spec.action.to_env(chosen))
            terminated, truncated = (bool(scalar("ending", flag)) for flag in endings)
            total, steps = total + scalar("reward", reward), steps + 1
            states, is_over = self._read(), terminated or truncated
            is_reached = bool(self._policy.notice(states, np.array([is_over]))[0, subgoal])
        info = _without_mask(info) | {"env_steps": steps, "subgoal_reached": is_reached}
        return observation, total, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """Any skill can be tried. Without this, a mask of the env's own actions would show through."""
        return np.ones(len(self.subgoal_ids), bool)

    def _read(self) -> Arrays:
        return stack([self._recorder.state(self._env_spec, self._backend)])


def _without_mask(info: dict[str, Any]) -> dict[str, Any]:
    """The env's mask is of its own actions, which the agent no longer chooses among."""
    return {key: value for key, value in info.items() if key != "action_mask"}
