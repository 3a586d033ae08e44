"""What the stages that learn from a replay share."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import model_validator
from tensordict import TensorDict

from dsr import ranks
from dsr.config.schema import Config
from dsr.config.sections import ReplaySettings
from dsr.data.replay import FrameReplay
from dsr.data.samplers import StepSampler
from dsr.data.storage import FrameStorage, Layout, bytes_per_step, slot_layout
from dsr.data.writer import EpisodeWriter
from dsr.envs.spec import EnvSpec
from dsr.memory import check_fits
from dsr.runs.folder import replay_folder
from dsr.training.stage import CALIBRATION_FRAMES, REPLAY_STREAM, Stage

LEAST_STEPS_FOR_AN_ENV = 16


class OffPolicyConfig(Config):
    replay: ReplaySettings

    @model_validator(mode="after")
    def _check_replay(self) -> "OffPolicyConfig":
        if self.replay.size < (least := LEAST_STEPS_FOR_AN_ENV * self.env_count):
            raise ValueError(
                f"replay.size must be at least {least}, {LEAST_STEPS_FOR_AN_ENV} steps for each env"
            )
        return self


class OffPolicyStage(Stage):
    """It learns once a warm-up of random play has filled the replay a little."""

    replay: FrameReplay
    return_name = "score"
    has_warm_up = True
    can_replay_graphs = True

    @property
    def keeps_its_replay(self) -> bool:
        return True

    def replay_layout(self) -> Layout:
        return slot_layout(self.stored_spec())

    def make_replay(self, envs: int, capacity: int, seed: int) -> FrameReplay:
        storage = FrameStorage(self.stored_spec(), self.replay_layout(), envs, capacity)
        writer = EpisodeWriter(self.spec.death_window(None))
        return FrameReplay(storage, writer, StepSampler(np.random.default_rng(seed)))

    def stored_spec(self) -> EnvSpec:
        """The env's spec, with everything that the replay must store among its `shapes`."""
        masks = dict.fromkeys(self.spec.mask_keys, (self.spec.action.width,))
        return self.spec.model_copy(update={"shapes": self.spec.shapes | masks})

    def peak_bytes_per_step(self, stored: int, world_size: int) -> float:
        """The most memory that one machine needs for each step of the replay, which takes `stored` bytes."""
        return stored / self.config.trainer.num_nodes

    @property
    def replay_capacity(self) -> int:
        """Slots for each env, and no more than the budget can fill. A step that ends an episode takes two."""
        steps = math.ceil(self.config.steps / self.steps_per_batch) * self.length
        fillable = 2 * steps + LEAST_STEPS_FOR_AN_ENV
        return min(self.config.replay.size // self.config.env_count, fillable)

    @property
    def is_warm(self) -> bool:
        return self.steps >= self.config.replay.warmup

    def updates_due(self, batch: int, every: int) -> list[int]:
        """This rank's batch size for each update that the latest steps have earned."""
        scale = self.config.batch_scale
        return [ranks.share(scale * batch)] * self.crossed(scale * every)

    def store(self, batch: TensorDict) -> None:
        self.replay.extend(batch)
        was_warm = self.steps - self.steps_per_batch >= self.config.replay.warmup
        if self.is_warm and not was_warm and "pixels" in self.spec.shapes:
            self.calibrate(self.replay.sample_frames(CALIBRATION_FRAMES))

    def history_of_all_ranks(self, newest: int | None = None) -> TensorDict:
        """The replays' `history`, one after another. All ranks call this together."""
        own = self.replay.history(newest)
        if ranks.world_size() == 1:
            return own
        parts = ranks.gather(own.to_dict())
        history = TensorDict({key: torch.cat([part[key] for part in parts]) for key in parts[0]})
        return history.auto_batch_size_(1)

    def check(self, world_size: int) -> None:
        super().check(world_size)
        if not self.keeps_its_replay:
            return
        config = self.config
        stored = bytes_per_step(self.replay_layout())
        # Only slots that get written take memory: one for each step, and for each episode's last state.
        last_states = config.steps // (self.spec.episode_steps or config.steps)
        size = min(config.replay.size, config.steps + last_states)
        needed = size * self.peak_bytes_per_step(stored, world_size)
        check_fits(f"A replay of {size:,} steps", needed, "Lower replay.size.")

    def prepare_rank(self) -> None:
        envs, capacity = self.rollout.env.size, self.replay_capacity
        self.replay = self.make_replay(envs, capacity, self.stream_seed(REPLAY_STREAM))
        self.replay.storage.first_env = self.global_rank * envs
        self.replay.storage.pinned = self.device.type == "cuda"
        if self.steps and self.keeps_its_replay:
            folder = replay_folder(Path(self.trainer.ckpt_path or ""), self.steps)
            self.replay.storage.loads(folder, self._replay_gaps)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self._replay_gaps = checkpoint["dsr"].get("replay_gaps")

    def transfer_batch_to_device(self, batch: TensorDict, device: torch.device, dataloader_idx: int) -> Any:
        """The replay is on the CPU, so a collected batch stays there."""
        return batch

    def save_rank(self) -> dict[str, Any]:
        return super().save_rank() | {"sampler": self.replay.sampler.state_dict()}

    def restore_rank(self, saved: dict[str, Any]) -> None:
        super().restore_rank(saved)
        self.replay.sampler.load_state_dict(saved["sampler"])

    def save_files(self, folder: Path) -> None:
        if self.steps and self.keeps_its_replay:
            self.replay.storage.dumps(folder)
