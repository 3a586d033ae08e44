"""Whether an episode succeeded. It is only ever read from the env, and never guessed from its rewards."""

from collections.abc import Callable
from typing import Any

import gymnasium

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
        success = bool(terminated and STOCK_RULES[self.module](self.env, float(reward)))
        return observation, reward, terminated, truncated, {**info, STOCK_KEY: success}


def with_stock_rule(env: gymnasium.Env) -> gymnasium.Env:
    home = type(env.unwrapped).step.__module__
    for module in STOCK_RULES:
        if home.startswith(module):
            return StockJudge(env.unwrapped, module).slip_into(env)
    return env


def reported_success(
    chosen: str | None, reward: float, terminated: bool, info: dict[str, Any]
) -> bool | None:
    """What one step says, if anything. `chosen` is `env.success`."""
    if chosen == "reward":
        return bool(terminated and reward > 0)
    for key in [chosen] if chosen else USUAL_KEYS:
        if key in info:
            return bool(info[key])
    return None
