"""A run's policy at play, as the env draws it."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageDraw

from dsr.analysis.episodes import Episode, play
from dsr.bonuses import Bonus
from dsr.envs.observations import as_bytes
from dsr.files import atomic_writer
from dsr.runs.run import Run

MOST_STEPS, MOST_FRAMES, SIDE = 900, 300, 320
MARK, MOST_MARKS, PAUSE = "#ff00c8", 30, 700


def as_image(frame: Any, side: int = SIDE) -> Image.Image:
    """Floats run from 0 to 1, unless they go well beyond it."""
    frame = np.asarray(frame)
    is_unit = frame.dtype == bool or (frame.dtype.kind == "f" and frame.max() < 2)
    frame = as_bytes(frame, 0, 1 if is_unit else 255)
    image = Image.fromarray(frame[..., 0] if frame.shape[2:] == (1,) else frame)
    image.thumbnail((side, side))
    return image


def _marked(frame: Image.Image, count: int) -> Image.Image:
    frame = frame.convert("RGB")
    draw = ImageDraw.Draw(frame)
    draw.rectangle((0, 0, frame.width - 1, frame.height - 1), outline=MARK, width=3)
    draw.rectangle(draw.textbbox((4, 3), label := f"subgoal {count}"), fill=MARK)
    draw.text((4, 3), label, fill="white")
    return frame


@torch.no_grad()
def _shots(run: Run, episode: Episode, stride: int) -> Iterator[tuple[Image.Image, bool]]:
    """Every `stride`th frame, and those that reach a subgoal, which are marked."""
    bonus = run.bonus if run.can_build_bonus else Bonus()
    is_notable = [False, *(bonus.salience_of(episode.batch()) >= bonus.notable).tolist()]
    count = 0
    for step, frame in enumerate(episode.frames):
        if is_notable[step] and count < MOST_MARKS:
            count += 1
            yield _marked(frame, count), True
        elif step % stride == 0:
            yield frame, False


def record_gif(run: Run, seed: int, path: Path) -> bool:
    """False if the env cannot draw itself."""
    seeds = range(seed, seed + max(1, run.config.stage_class.gif_episodes))
    episodes = play(run, seeds, MOST_STEPS, keep_states=True, keep_frame=as_image)
    if not (frames := sum(len(episode.frames) for episode in episodes)):
        return False
    shots = [shot for episode in episodes for shot in _shots(run, episode, math.ceil(frames / MOST_FRAMES))]
    durations = [PAUSE if is_marked else 100 if frames < 150 else 40 for _, is_marked in shots]
    first, *rest = (frame for frame, _ in shots)
    with atomic_writer(path) as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return True
