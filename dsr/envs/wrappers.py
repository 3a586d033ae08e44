"""Finding one's way through the wrappers of a stock env."""

from collections.abc import Iterator
from typing import Any

import gymnasium


def layers(env: gymnasium.Env) -> Iterator[gymnasium.Env]:
    """The env and everything under it, outermost first."""
    yield env
    if isinstance(env, gymnasium.Wrapper):
        yield from layers(env.env)


def observation_wrappers(env: gymnasium.Env) -> list[str]:
    """The names of the wrappers that change what the env shows."""
    return [type(layer).__name__ for layer in layers(env) if isinstance(layer, gymnasium.ObservationWrapper)]


class Listener(gymnasium.Wrapper):
    """A wrapper that is slipped in among others, and is no part of the env's recipe."""

    @property
    def spec(self) -> Any:  # type: ignore[override]
        return self.env.spec

    def slip_into(self, outer: gymnasium.Env) -> gymnasium.Env:
        """Take the place of the layer that this one wraps. Returns the outermost layer."""
        if outer is self.env:
            return self
        above: Any = next(layer for layer in layers(outer) if getattr(layer, "env", None) is self.env)
        above.env = self
        return outer
