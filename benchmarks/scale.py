"""Memory and speed at each tenth of a run. The arguments are those of dsr-train."""

import sys
import time
from typing import Any

import psutil
import torch
from lightning.pytorch import Callback, Trainer

import dsr
from dsr.cli.process import prepare_process


class Watch(Callback):
    def on_train_start(self, trainer: Trainer, stage: Any) -> None:
        self.steps, self.time = 0, time.process_time()
        print("steps, steps per CPU second, MB, MB less the replay")

    def on_train_batch_end(self, trainer: Trainer, stage: Any, *_: Any) -> None:
        if stage.crossed(stage.config.steps // 10):
            speed = (stage.steps - self.steps) / (time.process_time() - self.time)
            memory = psutil.Process().memory_info().rss
            replay = 0
            if hasattr(stage, "replay"):
                replay = len(stage.replay) * sum(
                    array[0, 0].nbytes for array in stage.replay.storage.arrays.values()
                )
            print(
                f"{stage.steps}, {speed:.0f}, {memory / 1e6:.0f}, {(memory - replay) / 1e6:.0f}", flush=True
            )
            self.steps, self.time = stage.steps, time.process_time()


if __name__ == "__main__":
    prepare_process()
    torch.set_num_threads(1)
    quiet = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    Trainer(max_epochs=1, devices=1, callbacks=[Watch()], **quiet).fit(
        dsr.build_stage(dsr.configure(*sys.argv[1:]))
    )
