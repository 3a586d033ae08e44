"""The stock Crafter as a Gymnasium env, for a release that has none of its own."""

from typing import Any

import crafter
import gymnasium
import numpy as np


class Crafter(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    observation_space = gymnasium.spaces.Box(0, 255, (64, 64, 3), np.uint8)
    action_space = gymnasium.spaces.Discrete(17)

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.game = crafter.Env(seed=int(self.np_random.integers(2**31)))
        return self.game.reset(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        frame, reward, done, _ = self.game.step(action)
        return frame, reward, done, False, {}

    def render(self) -> np.ndarray:
        return self.game.render((256, 256))


gymnasium.register("Crafter-v0", Crafter, max_episode_steps=10_000)
