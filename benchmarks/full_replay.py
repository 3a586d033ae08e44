"""An Atari replay of 1M steps: its size, sampling speed as it fills, and the memory that saving it takes."""

import resource
import tempfile
import time
from pathlib import Path

import torch

import dsr
from dsr.data.storage import FrameStorage, bytes_per_step
from dsr.envs import backend_for
from dsr.methods.pellets.replay import PelletReplay
from dsr.methods.pellets.returns import Returns
from dsr.methods.pellets.storage import pellet_layout

ENVS, CAPACITY, EPISODE = 16, 62_500, 2000


def fill(storage: FrameStorage, slots: int) -> None:
    """Made-up episodes: the emulator would take a quarter of an hour."""
    step = torch.arange(slots).numpy() % EPISODE
    storage.arrays["pixels"][:, storage.written[0] : slots] = 1
    storage.arrays["step"][:, :slots], storage.arrays["acted"][:, :slots] = step, step < EPISODE - 1
    storage.arrays["acted"][:, slots - 1] = False
    storage.written[:] = slots


def peak_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


if __name__ == "__main__":
    spec = backend_for(dsr.configure("stage=pellet_q").env).describe()
    replay = PelletReplay(spec, ENVS, CAPACITY, seed=0, returns=Returns(3, 0.99, lambda: torch.zeros(100)))
    print(f"{bytes_per_step(pellet_layout(spec, 100))} bytes a step")
    for slots in (CAPACITY // 100, CAPACITY // 10, CAPACITY):
        fill(replay.storage, slots)
        times = []
        for _ in range(200):
            start = time.perf_counter()
            replay.sample(64)
            times.append(time.perf_counter() - start)
        print(f"{len(replay):,} steps: {1000 * sorted(times)[100]:.2f} ms for a batch of 64")
    before = peak_gb()
    with tempfile.TemporaryDirectory() as folder:
        replay.storage.dumps(Path(folder))
    print(f"Peak memory: {before:.2f} GB before saving, {peak_gb():.2f} GB after")
