"""Playing a run's policy on the stock env."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tensordict import TensorDict

from dsr.envs.base import Backend, as_tensordict
from dsr.envs.gym.probes import fixed_global_streams
from dsr.envs.logged import LOGGED_ACTION
from dsr.envs.observations import Arrays, stack
from dsr.models.actors import NOTHING
from dsr.runs.policy import Policy
from dsr.runs.run import SavedRun

FIRST_HELD_OUT_SEED = 2**31
"""Training seeds are all below this."""
LOCKSTEP = 50
"""This many episodes are played side by side, so that the policy acts on batches."""
Keep = Callable[[Any], Any] | None


@dataclass
class Episode:
    seed: int
    backend: Backend
    """The env that it was played in."""
    length: int = 0
    success: bool | None = None
    """`None` if the env has not said."""
    terminated: bool = False
    option: int = -1
    actions: list[np.ndarray] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    states: list[Arrays] = field(default_factory=list)
    """They include `true_position` where it is known. Without `keep_states`, only the latest is kept."""
    frames: list[Any] = field(default_factory=list)
    notes: list[Any] = field(default_factory=list)
    """What `keep_info` made of each `info`, the reset's included."""

    steps_to: dict[int, int] = field(default_factory=dict)
    """If the policy was given a request: the steps until it first reached each subgoal, by id."""

    @property
    def total(self) -> float:
        return sum(self.rewards)

    def batch(self) -> TensorDict:
        return episode_batch(self.states, self.actions, self.terminated)


def play(
    run: SavedRun,
    seeds: Sequence[int],
    limit: float = math.inf,
    keep_states: bool = False,
    keep_frame: Keep = None,
    keep_info: Keep = None,
    subgoal: int | None = None,
    at_random: bool = False,
    goals: Sequence[Mapping[str, Any]] = (),
) -> list[Episode]:
    """Play one episode for each seed, to its end or to `limit` steps.

    With `keep_frame`, every step is rendered, and that function's result is kept. With the id of a `subgoal`,
    or -1 for none, the policy is asked for that, and an episode also ends when it is reached.
    `at_random` keeps the policy's account of subgoals, and takes random actions in place of its own.
    `goals` has one goal for each seed, as `run.policy` takes it.
    """
    limit, episodes = min(limit, run.config.stage_class.episode_limit(run.config)), []
    together = 1 if run.backend.keeps_copies_apart else LOCKSTEP
    with fixed_global_streams(seeds[0] if seeds else 0):
        for start in range(0, len(seeds), together):
            some = seeds[start : start + together]
            policy = run.policy(seed=some[0])
            if subgoal is not None:
                policy.ask_for([subgoal] * (subgoal != NOTHING), at_random)
            if goals:
                policy.aim_at(*goals[start : start + together])
            episodes += _play_together(run, policy, some, limit, keep_states, keep_frame, keep_info, subgoal)
    return episodes


def _play_together(
    run: SavedRun,
    policy: Policy,
    seeds: Sequence[int],
    limit: float,
    keep_states: bool,
    keep_frame: Keep,
    keep_info: Keep,
    subgoal: int | None,
) -> list[Episode]:
    backend, spec = run.backend, run.snapshot.spec
    if keep_states or keep_frame:
        started = [backend.started(seed, render=keep_frame is not None) for seed in seeds]
    else:
        started = backend.started_for_score(seeds)
    envs, infos = [env for env, _, _ in started], [info for _, _, info in started]
    episodes = [Episode(seed, backend) for seed in seeds]

    def note(i: int, observation: object) -> None:
        state = backend.read(spec, envs[i], observation, infos[i])
        if not keep_states:
            episodes[i].states.clear()
        elif (position := backend.true_position(envs[i], state)) is not None:
            state["true_position"] = position
        episodes[i].states.append(state)
        if keep_info:
            episodes[i].notes.append(keep_info(infos[i]))
        if keep_frame and envs[i].render_mode == "rgb_array":
            episodes[i].frames.append(keep_frame(envs[i].render()))

    for i, (_, observation, _) in enumerate(started):
        note(i, observation)
    is_running = np.ones(len(seeds), bool)
    rewards = np.zeros(len(seeds), np.float32)
    while is_running.any():
        step = policy.act(stack([episode.states[-1] for episode in episodes]), infos, is_running, rewards)
        actions = [spec.action.to_env(action) for action in step["action"].numpy()]
        options = step["option"].tolist() if "option" in step else [-1] * len(seeds)
        order = np.flatnonzero(is_running).tolist()
        outcomes = backend.step_each([envs[i] for i in order], [actions[i] for i in order])
        for i, outcome in zip(order, outcomes, strict=True):
            episode = episodes[i]
            observation, reward, terminated, truncated, infos[i] = outcome
            note(i, observation)
            episode.success = backend.success(episode.success, float(reward), terminated, infos[i])
            rewards[i] = float(reward)
            episode.rewards.append(float(reward))
            episode.length += 1
            episode.actions.append(spec.action.from_env(infos[i].get(LOGGED_ACTION, actions[i])))
            episode.terminated = bool(terminated)
            episode.option = options[i]
            is_running[i] = not (terminated or truncated or episode.length >= limit)
        if subgoal is not None:
            reached = policy.notice(stack([episode.states[-1] for episode in episodes]), ~is_running)
            for i in order:
                for id in np.flatnonzero(reached[i]).tolist():
                    episodes[i].steps_to.setdefault(id, episodes[i].length)
                is_running[i] &= subgoal not in episodes[i].steps_to
        for i in order:
            if not is_running[i]:
                envs[i].close()
    return episodes


def episode_batch(
    states: list[Arrays], actions: Sequence[np.ndarray], terminated: bool = False
) -> TensorDict:
    """One episode's T + 1 states and T actions, as the batch [1, T] that a collector would give."""
    steps, arrays = len(actions), stack(states)
    time = np.arange(steps)[:, None]
    ending = (time == steps - 1) & terminated
    left = {key: value[:-1] for key, value in arrays.items()}
    reached = {key: value[1:] for key, value in arrays.items()}
    batch = as_tensordict(left | {"is_init": time == 0, "action": np.stack(actions)}, steps)
    batch["next"] = as_tensordict(
        reached | {"terminated": ending, "done": time == steps - 1, "life_lost": time < 0}, steps
    )
    return batch.unsqueeze(0)
