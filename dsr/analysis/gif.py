"""A run's policy at play, as the env draws it."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from dsr.analysis.episodes import play
from dsr.envs.observations import as_bytes
from dsr.files import atomic_writer
from dsr.runs.run import Run

MOST_STEPS, MOST_FRAMES, SIDE = 900, 300, 320


def as_image(frame: Any) -> Image.Image:
    """Floats run from 0 to 1, unless they go well beyond it."""
    frame = np.asarray(frame)
    is_unit = frame.dtype == bool or (frame.dtype.kind == "f" and frame.max() < 2)
    frame = as_bytes(frame, 0, 1 if is_unit else 255)
    image = Image.fromarray(frame[..., 0] if frame.shape[2:] == (1,) else frame)
    image.thumbnail((SIDE, SIDE))
    return image


def record_gif(run: Run, seed: int, path: Path) -> bool:
    """False if the env cannot draw itself."""
    seeds = range(seed, seed + max(1, run.config.stage_class.gif_episodes))
    frames = [
        frame for episode in play(run, seeds, MOST_STEPS, keep_frame=as_image) for frame in episode.frames
    ]
    if not frames:
        return False
    first, *rest = frames[:: math.ceil(len(frames) / MOST_FRAMES)]
    with atomic_writer(path) as file:
        duration = 100 if len(frames) < 150 else 40
        first.save(file, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)
    return True
