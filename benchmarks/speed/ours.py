"""dsr's side of the benchmark: the real Trainer and run folder, timed over a window of steps."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback, Trainer

import dsr
from dsr.api.trainer import make_trainer
from dsr.config.schema import Config
from dsr.envs import backend_for
from dsr.envs.grid.env import GridBackend


class WindowOver(Exception):
    pass


class Window(Callback):
    """Times `steps` steps after `warmup`, inside `context`, and ends the run before it is saved or scored."""

    def __init__(self, warmup: int, steps: int, context: AbstractContextManager) -> None:
        self.warmup, self.steps, self.context, self.stack = warmup, steps, context, ExitStack()
        self.first = 0

    def on_train_batch_end(self, trainer: Trainer, stage: Any, *_: Any) -> None:
        if not self.first and stage.steps >= self.warmup:
            self.stack.enter_context(self.context)
            self.first, self.began = stage.steps, time.perf_counter()
        elif self.first and stage.steps >= self.first + self.steps:
            self.speed = (stage.steps - self.first) / (time.perf_counter() - self.began)
            self.stack.close()
            raise WindowOver


def training_speed(
    config: Config,
    warmup: int,
    steps: int,
    partitions: int = 0,
    context: AbstractContextManager | None = None,
) -> float:
    stage: Any = dsr.build_stage(config)
    while partitions and len(stage.bonus.partitions) < partitions:
        stage.bonus.partitions.add({"pixels": torch.randint(256, stage.spec.shapes["pixels"])})
    window = Window(warmup, steps, context or nullcontext())
    cores = torch.get_num_threads()
    torch.set_num_threads(cores if "pixels" in stage.spec.shapes else 1)  # As the command does.
    with tempfile.TemporaryDirectory() as folder, suppress(WindowOver):
        trainer = make_trainer(config, dsr.RunFolder(folder))
        trainer.callbacks.append(window)
        trainer.fit(stage)
    torch.set_num_threads(cores)
    return window.speed


@contextmanager
def pretrained(*words: str) -> Iterator[str]:
    """A run for a later stage to start from. Its quality does not matter to that stage's speed."""
    config = dsr.configure(*words, "eval_episodes=1", "+trainer.enable_progress_bar=false")
    with tempfile.TemporaryDirectory() as folder:
        make_trainer(config, dsr.RunFolder(folder)).fit(dsr.build_stage(config))
        yield folder


def grid_speed(config: Config, actions: np.ndarray) -> float:
    backend = backend_for(config.env)
    assert isinstance(backend, GridBackend)
    env = backend.batched(backend.describe(), actions.shape[1], seed=0)
    env.advance(actions[0])
    began = time.perf_counter()
    for action in actions:
        env.advance(action)
    return actions.size / (time.perf_counter() - began)
