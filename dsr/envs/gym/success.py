"""Whether an episode succeeded. It is only ever read from the env, and never guessed from its rewards."""

from collections.abc import Callable
from typing import Any

import gymnasium

from dsr.config.env import GymSettings
from dsr.envs.wrappers import Listener

STOCK_KEY = "stock_success"
USUAL_KEYS = ("is_success", "success", STOCK_KEY)
Rule = Callable[[Any, float], bool]
STOCK_RULES: dict[str, Rule] = {
    "minigrid.": lambda env, reward: reward > 0,
    "gymnasium.envs.toy_text.frozen_lake": lambda env, reward: env.desc.flat[env.s] == b"G",
    "gymnasium.envs.toy_text.blackjack": lambda env, reward: reward > 0,
    "gymnasium.envs.toy_text.cliffwalking": lambda env, reward: True,
    "gymnasium.envs.toy_text.taxi": lambda env, reward: True,
    "gymnasium.envs.classic_control.acrobot": lambda env, reward: True,
    "gymnasium.envs.classic_control.mountain_car": lambda env, reward: True,
    "gymnasium.envs.classic_control.continuous_mountain_car": lambda env, reward: True,
    "gymnasium.envs.box2d.lunar_lander": lambda env, reward: reward == 100,
}
"""Which terminations are successes, by the module that defines the env's `step`."""


class StockJudge(Listener):
    """Applies a stock env's rule under all wrappers, where its rewards are still its own."""

    def __init__(self, world: gymnasium.Env, module: str) -> None:
        super().__init__(world)
        self.module = module

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        success = bool(terminated and STOCK_RULES[self.module](self.unwrapped, float(reward)))
        return observation, reward, terminated, truncated, {**info, STOCK_KEY: success}


def with_stock_rule(env: gymnasium.Env) -> gymnasium.Env:
    home = type(env.unwrapped).step.__module__
    for module in STOCK_RULES:
        if home.startswith(module):
            return StockJudge(env.unwrapped, module).slip_into(env)
    return env


def success_so_far(
    settings: GymSettings, before: bool | None, reward: float, terminated: bool, info: dict[str, Any]
) -> bool | None:
    """Would the episode be a success if it ended after this step? `None` while the env has not said."""
    if settings.success == "reward":
        return bool(terminated and reward > 0)
    key = next((key for key in ([settings.success] if settings.success else USUAL_KEYS) if key in info), None)
    if key is None:
        return before
    # Envs with `is_success`, such as Fetch, ask to end at the goal. Those with `success`, such as
    # Meta-World and the mazes of Gymnasium-Robotics, ask to get there.
    counted_steps = settings.success_at or ("last" if key == "is_success" else "any")
    return bool(info[key]) or (counted_steps == "any" and bool(before))
