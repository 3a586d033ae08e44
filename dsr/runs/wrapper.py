"""`dsr.SubgoalBonus`: a run's bonus for any other library's agent."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from minigrid.minigrid_env import MiniGridEnv

from dsr.config.components import build
from dsr.config.compose import configure
from dsr.config.schema import InfoBotConfig, RewardConfig
from dsr.envs.base import as_tensordict
from dsr.envs.grid.stock import goal_vector
from dsr.envs.observations import Arrays, read, stack
from dsr.errors import DsrError
from dsr.runs.run import Run, load, untrusted
from dsr.subgoals import Bonus

BONUS_FROM = {"option_discovery": "decision_states", "infobot_pretrain": "infobot", "ee_pretrain": "pellets"}


def frozen_bonus(run: Run) -> Bonus:
    """The bonus that a run ended with, or else the default one that is made from it."""
    snapshot, config = run.snapshot, run.config
    trained = isinstance(config, RewardConfig) and not isinstance(config, InfoBotConfig)
    recipe = "recipe=paper" if config.recipe == "paper" else "recipe=fast"
    later = (
        config if trained else configure("stage=goal_transfer", recipe, f"bonus={BONUS_FROM[config.stage]}")
    )
    assert isinstance(later, RewardConfig)
    if not later.bonus.target.startswith("dsr.subgoals.") and not run.trust:
        raise untrusted(later.bonus.target)
    if later.bonus.target == "dsr.subgoals.Bonus":
        raise DsrError(f"{run.folder} was trained with bonus=none. Give a run that has subgoals.")
    source = snapshot.source if trained else snapshot
    partitions = getattr(config, "partitions", later.partitions)
    with torch.random.fork_rng(devices=[]):
        bonus = build(
            "bonus",
            later.bonus,
            Bonus,
            spec=snapshot.spec,
            model=config.model,
            partitions=partitions,
            source=source,
        )
    if trained:
        bonus.load_state_dict(snapshot.part("bonus"))
    return bonus.requires_grad_(False).eval()


class SubgoalBonus(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Adds a run's bonus to the reward, and puts `task_reward`, `bonus` and `subgoal` in `info`.

    The bonus is frozen: episodic counts and memory run, but nothing is learnt. `scale` multiplies it.
    """

    def __init__(self, env: gymnasium.Env, run: Run | str | Path, scale: float = 1.0) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, run=run, scale=scale, _disable_deepcopy=True)
        gymnasium.Wrapper.__init__(self, env)
        self._run = run if isinstance(run, Run) else load(run)
        self._bonus, self._scale = frozen_bonus(self._run), scale
        self._state: Arrays = {}
        self._lives = 0
        if not isinstance(env.unwrapped, MiniGridEnv):
            try:
                read(self._run.snapshot.spec.fields, deepcopy(env.observation_space).sample())
            except (LookupError, TypeError):
                raise DsrError(
                    f"{self._run.folder} was made for other observations than {env.observation_space}."
                ) from None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._state = self._read(observation, info) | {"is_init": np.array([True])}
        self._lives = info.get("lives", 0)
        return observation, {**info, "task_reward": 0.0, "bonus": 0.0, "subgoal": -1}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        spec, reached = self._run.snapshot.spec, self._read(observation, info)
        life_lost = spec.has_lives and info.get("lives", 0) < self._lives
        flags = {"terminated": terminated or life_lost, "truncated": truncated, "life_lost": life_lost}
        outcome = {key: np.array([flag]) for key, flag in (flags | {"done": any(flags.values())}).items()}
        batch = as_tensordict(stack([self._state | {"action": np.array(action) - spec.first_action}]), 1)
        batch["next"] = as_tensordict(
            stack([reached | outcome | {"reward": np.array([reward], np.float32)}]), 1
        )
        with torch.no_grad():
            bonus = self._scale * float(self._bonus(batch.unsqueeze(1)))
        self._state, self._lives = reached | {"is_init": np.array([life_lost])}, info.get("lives", 0)
        info = {**info, "task_reward": float(reward), "bonus": bonus, "subgoal": self._bonus.subgoal()}
        return observation, float(reward) + bonus, terminated, truncated, info

    def _read(self, observation: Any, info: dict[str, Any]) -> Arrays:
        spec, world = self._run.snapshot.spec, self.env.unwrapped
        if isinstance(world, MiniGridEnv) and "grid" in spec.shapes:
            # Agents often flatten the observation before it gets here.
            observation = observation if isinstance(observation, dict) else world.gen_obs()
            if "goal" in spec.shapes:
                observation = {**observation, "goal": goal_vector(world)}
        return self._run.backend.read(spec, self.env, observation, info)
