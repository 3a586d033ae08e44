"""Our own wrappers, and helpers that look through the wrappers of a stock env."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np


def layers(env: gymnasium.Env) -> Iterator[gymnasium.Env]:
    """The env and everything under it, outermost first."""
    yield env
    if isinstance(env, gymnasium.Wrapper):
        yield from layers(env.env)


def observation_wrappers(env: gymnasium.Env) -> list[str]:
    """The names of the wrappers that change what the env shows."""
    return [type(layer).__name__ for layer in layers(env) if isinstance(layer, gymnasium.ObservationWrapper)]


class Listener(gymnasium.Wrapper):
    """A wrapper that dsr inserts between existing ones. It does not show in the env's `spec`."""

    @property
    def spec(self) -> Any:  # type: ignore[override]
        return self.env.spec

    def slip_into(self, outer: gymnasium.Env) -> gymnasium.Env:
        """Insert this wrapper into `outer`, directly above the layer that it wraps.

        Returns the outermost layer.
        """
        if outer is self.env:
            return self
        above: Any = next(layer for layer in layers(outer) if getattr(layer, "env", None) is self.env)
        above.env = self
        return outer


class OneLayout(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Every episode is reset with the same seed. Random events after the reset still differ."""

    def __init__(self, env: gymnasium.Env, layout_seed: int) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, layout_seed=layout_seed)
        gymnasium.Wrapper.__init__(self, env)
        self.layout_seed = layout_seed
        self.stream = np.random.default_rng()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self.stream = np.random.default_rng(seed)
        result = self.env.reset(seed=self.layout_seed, options=options)
        self.unwrapped.np_random = self.stream
        return result
