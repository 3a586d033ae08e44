"""Random play on one stock env, to find out what its spaces do not say."""

import random
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from copy import deepcopy
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from dsr.envs.actions import ActionSpec, Amounts, action_spec, effective_action_space
from dsr.envs.fields import TEXT, Part
from dsr.envs.masks import given_mask, read_mask
from dsr.envs.observations import array_of, leaf_of
from dsr.errors import DsrError

COMPARED_STEPS = 30
MOST_KEPT_ENTRIES, FEWEST_EXAMPLES = 20_000_000, 20
"""Of a large array, only as many examples are kept as hold this many entries."""


class Step(NamedTuple):
    observation: Any
    info: dict[str, Any]
    length: int = 0
    """The steps of its episode so far."""
    reward: float = 0.0
    has_ended: bool = False


def actions_of(env: gymnasium.Env) -> ActionSpec:
    if (action := action_spec(effective_action_space(env))) is None:
        raise DsrError(
            f"This env has the actions {env.action_space}, and dsr takes Discrete, MultiDiscrete, "
            "MultiBinary or Box. Register it with a wrapper that gives one of those."
        )
    return action


def has_mask(action: ActionSpec, step: Step) -> bool:
    return not isinstance(action, Amounts) and given_mask(step.observation, step.info) is not None


def random_play(env: gymnasium.Env, seed: int = 0, hold: int = 1) -> Iterator[Step]:
    """Yields every state of random play, first states included.

    Without masks, an action is held `hold` steps.
    """
    action, generator = actions_of(env), torch.Generator().manual_seed(seed)
    step = Step(*env.reset(seed=seed))
    while True:
        yield step
        if step.has_ended:
            step = Step(*env.reset())
            continue
        if has_mask(action, step):
            mask = torch.from_numpy(read_mask(action, given_mask(step.observation, step.info)))
            taken = action.uniform(1, generator, mask[None])
        elif step.length % hold == 0:
            taken = action.uniform(1, generator)
        observation, reward, terminated, truncated, info = env.step(action.to_env(taken.numpy()[0]))
        step = Step(observation, info, step.length + 1, float(reward), terminated or truncated)


def survey_play(env: gymnasium.Env, steps: int, resets: int) -> Iterator[Step]:
    """Some random play, and then more resets, since a goal or a mission may only change between episodes."""
    yield from islice(random_play(env), steps)
    for _ in range(resets):
        yield Step(*env.reset())


def with_examples(parts: list[Part], steps: Iterator[Step]) -> list[Part]:
    """Give each part the values that it took. The steps are played only if some part needs them."""
    if all(isinstance(part.space, spaces.Discrete) for part in parts):
        return parts
    examples: list[list[Any]] = [[] for _ in parts]
    goes_on = []
    for step in steps:
        goes_on.append(step.length > 0)
        for part, kept in zip(parts, examples, strict=True):
            if isinstance(part.space, TEXT):
                kept.append(leaf_of(step.observation, part))
            elif isinstance(part.space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary):
                values = array_of(step.observation, part.field("box"))
                if len(kept) < max(FEWEST_EXAMPLES, MOST_KEPT_ENTRIES // max(1, values.size)):
                    kept.append(values.reshape(part.space.shape).copy())
    return [
        replace(part, examples=kept, goes_on=goes_on[: len(kept)])
        for part, kept in zip(parts, examples, strict=True)
    ]


def shares_state(env: gymnasium.Env, make: Callable[[], gymnasium.Env]) -> bool | None:
    """Does a seeded episode go another way while a second copy is stepped beside it, or is that refused?

    The answer is `None` for an env that does not follow its seed.
    """

    def recorded(steps: Iterator[Step]) -> list[Any]:
        return [deepcopy(step._replace(info={})) for step in islice(steps, COMPARED_STEPS)]

    def are_equal(first: list[Step], second: list[Step]) -> bool:
        return data_equivalence(tuple(first), tuple(second), exact=True)

    alone = recorded(random_play(env))
    follows_its_seed = are_equal(alone, recorded(random_play(env)))
    try:
        with closing(make()) as other:
            beside = recorded(
                step for step, _ in zip(random_play(env), random_play(other, seed=1), strict=True)
            )
    except Exception:  # The first copy works, so this env refuses a second, in whatever way.
        return True
    return not are_equal(alone, beside) if follows_its_seed else None


def seed_global_streams(seed: int) -> None:
    """For envs that draw from `np.random` or `random`, and not from their own `np_random`."""
    np.random.seed(seed % 2**32)
    random.seed(seed)


@contextmanager
def fixed_global_streams(seed: int = 0) -> Iterator[None]:
    """Seed `np.random` and `random` for a while, so that an env that uses them is the same on every rank."""
    of_numpy, of_python = np.random.get_state(), random.getstate()
    seed_global_streams(seed)
    try:
        yield
    finally:
        np.random.set_state(of_numpy)
        random.setstate(of_python)
