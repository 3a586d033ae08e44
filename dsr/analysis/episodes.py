"""Playing a run's policy on the stock env."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from dsr.config.schema import DiscoveryConfig
from dsr.envs.gym import succeeded
from dsr.envs.observations import Arrays, stack
from dsr.files import atomic_writer
from dsr.runs.run import Run

FIRST_HELD_OUT_SEED = 2**31
"""Training seeds are all below this."""
LOCKSTEP = 50
GIF_STEPS, GIF_FRAMES, GIF_SIDE = 900, 300, 320


@dataclass
class Episode:
    total: float = 0.0
    last_reward: float = 0.0
    length: int = 0
    success: bool = False
    option: int = -1
    states: list[Arrays] = field(default_factory=list)
    """With `true_position` where it is known. Only the latest, unless all are asked for."""
    frames: list[np.ndarray] = field(default_factory=list)


def play(
    run: Run, seeds: Sequence[int], limit: float = math.inf, keep_states: bool = False, render: bool = False
) -> list[Episode]:
    """One episode for each seed, played to its end or to `limit`. An option ends at its horizon."""
    if isinstance(run.config, DiscoveryConfig):
        limit = min(limit, run.config.options.horizon)
    groups = (seeds[start : start + LOCKSTEP] for start in range(0, len(seeds), LOCKSTEP))
    return [episode for group in groups for episode in _play_together(run, group, limit, keep_states, render)]


def _play_together(
    run: Run, seeds: Sequence[int], limit: float, keep_states: bool, render: bool
) -> list[Episode]:
    backend, spec, policy = run.backend, run.snapshot.spec, run.policy(seed=seeds[0])
    envs, observations, infos = map(
        list, zip(*(backend.started(seed, render) for seed in seeds), strict=True)
    )
    episodes = [Episode() for _ in seeds]

    def note(i: int, observation: object) -> None:
        state = backend.read(spec, envs[i], observation, infos[i])
        if not keep_states:
            episodes[i].states.clear()
        elif (position := backend.true_position(envs[i], state)) is not None:
            state["true_position"] = position
        episodes[i].states.append(state)
        if render and envs[i].render_mode == "rgb_array":
            episodes[i].frames.append(envs[i].render())

    for i, observation in enumerate(observations):
        note(i, observation)
    running = set(range(len(seeds)))
    while running:
        step = policy.act(stack([episode.states[-1] for episode in episodes]), infos)
        actions, options = step["action"].tolist(), step["option"].tolist() if "option" in step else None
        for i in sorted(running):
            episode = episodes[i]
            observation, reward, terminated, truncated, infos[i] = envs[i].step(actions[i])
            note(i, observation)
            episode.success = succeeded(terminated, float(reward), episode.last_reward, infos[i])
            episode.total, episode.last_reward = episode.total + float(reward), float(reward)
            episode.length, episode.option = episode.length + 1, options[i] if options else -1
            if terminated or truncated or episode.length >= limit:
                running.remove(i)
                envs[i].close()
    return episodes


def record_gif(run: Run, seed: int, path: Path) -> bool:
    """False if the env cannot draw itself."""
    seeds = range(seed, seed + (4 if isinstance(run.config, DiscoveryConfig) else 1))
    frames = [frame for episode in play(run, seeds, GIF_STEPS, render=True) for frame in episode.frames]
    if not frames:
        return False
    images = [Image.fromarray(frame) for frame in frames[:: math.ceil(len(frames) / GIF_FRAMES)]]
    for image in images:
        image.thumbnail((GIF_SIDE, GIF_SIDE))
    with atomic_writer(path) as file:
        duration = 100 if len(frames) < 150 else 40
        images[0].save(file, "GIF", save_all=True, append_images=images[1:], duration=duration, loop=0)
    return True
