"""A run's policy at play, as the env draws it."""

import math
from collections.abc import Iterator
from pathlib import Path

import torch
from PIL import Image, ImageDraw

from dsr.analysis.drawing import as_image
from dsr.analysis.episodes import Episode, play
from dsr.analysis.findings import SubgoalSet
from dsr.analysis.run import Run
from dsr.files import atomic_writer

MOST_FRAMES = 300
"""A GIF is thinned to this many frames."""
MARK, MOST_MARKS, PAUSE = "#ff00c8", 30, 700
"""The colour that marks a subgoal, the most frames that are marked, and the pause on each in milliseconds."""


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
    bonus = run.bonus if run.can_build_bonus else SubgoalSet()
    is_notable = [False, *(bonus.salience_of(episode.batch()) >= bonus.notable).tolist()]
    count = 0
    for step, frame in enumerate(episode.frames):
        if is_notable[step] and count < MOST_MARKS:
            count += 1
            yield _marked(frame, count), True
        elif step % stride == 0:
            yield frame, False


def record_gif(run: Run, seed: int, path: Path, subgoal: int | None = None) -> bool:
    """Returns False, and writes nothing, if the env cannot render."""
    stage = run.config.stage_class
    seeds = range(seed, seed + max(1, stage.gif_episodes))
    episodes = play(run, seeds, stage.gif_steps, keep_states=True, keep_frame=as_image, subgoal=subgoal)
    if not (frames := sum(len(episode.frames) for episode in episodes)):
        return False
    shots = [shot for episode in episodes for shot in _shots(run, episode, math.ceil(frames / MOST_FRAMES))]
    durations = [PAUSE if is_marked else 100 if frames < 150 else 40 for _, is_marked in shots]
    first, *rest = (frame for frame, _ in shots)
    with atomic_writer(path) as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return True
