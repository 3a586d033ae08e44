"""The loop that all stages share. A stage adds a network, an actor, optimisers and `learn`."""

import math
import time
from collections.abc import Iterable
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.strategies import DDPStrategy, SingleDeviceStrategy
from tensordict import TensorDict
from torch import nn
from torch.optim import Optimizer
from torchrl.objectives import LossModule

from dsr import ranks
from dsr.config.schema import Config
from dsr.config.sections import LossSettings
from dsr.data.collection import Batches, collect
from dsr.envs import backend_for
from dsr.envs.base import Backend, BatchedEnv
from dsr.envs.coordinates import check_axes
from dsr.envs.gym.statistics import pooled
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError
from dsr.memory import check_fits
from dsr.models.actors import Actor, RandomActor, SamplingActor
from dsr.models.pixels import calibrate
from dsr.runs.checkpoint import Saved
from dsr.runs.migrations import FORMAT, migrate_checkpoint
from dsr.runs.snapshot import Snapshot
from dsr.training.achievements import Achievements
from dsr.training.bonus import Bonus
from dsr.training.descent import Descent, NotFinite, make_optimizer
from dsr.training.episodes import EpisodeTracker
from dsr.training.frozen import transfer_settings
from dsr.training.log import Meter, write_row
from dsr.training.loss import Key
from dsr.training.parts import build_loss
from dsr.training.rollout import Rollout
from dsr.training.trained import TrainedStage

ENV_STREAM, TORCH_STREAM, REPLAY_STREAM, CALIBRATION_STREAM = range(4)
CALIBRATION_FRAMES, CALIBRATION_ENVS = 2048, 8
"""The mean frame is measured on this many frames of random play, from at most this many envs."""


class Stage(TrainedStage, LightningModule):
    network: Any
    loss: Any
    rollout: Rollout
    descent: Descent
    length = 1
    """Steps of each env in a batch."""
    restarts_each_batch = False
    staggers = True
    """The first episodes are cut at different times, so that the envs are not in step."""
    has_warm_up = False
    """It begins with random play, on whose frames it calls `calibrate` itself."""
    can_replay_graphs = False
    """Its updates have one shape, as `compile=cuda-graph` needs."""

    def __init__(self, config: Config, spec: EnvSpec, source: Snapshot | None) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.config: Any = config
        self.spec, self.source = spec, source
        self.bonus = Bonus()
        self.steps, self.seconds = 0, 0.0
        self.meter = Meter()
        self.achievements = Achievements(spec.achievements) if spec.achievements else None
        if self.achievements and source and source.config.env == config.env and source.part("achievements"):
            self.achievements.load_state_dict(source.part("achievements"))  # Its episodes count too.
        self.latest: dict[str, float] = {}
        """The last logged value of every metric."""
        self._saved_ranks: list[dict[str, Any]] = []
        name = self.handed_bonus(config)
        self._handed_bonus = transfer_settings(name, config, spec) if name else None

    # What a stage defines

    def learn(self, batch: TensorDict) -> dict[str, float] | None:
        """Learn from one batch of this rank. What it returns reaches the callbacks."""
        raise NotImplementedError

    def observe(self, batch: TensorDict) -> None:
        """It comes before `learn`."""
        self.bonus.observe(batch)

    def make_envs(self, backend: Backend, envs: int, seed: int) -> BatchedEnv:
        return backend.batched(self.spec, envs, seed)

    def make_actor(self) -> Actor:
        return SamplingActor(self.network)

    def make_optimizers(self) -> dict[str, Optimizer]:
        return {"policy": self.make_optimizer(self.loss.parameters())}

    def schedules(self) -> list[Callback]:
        return []

    def gauges(self) -> dict[str, float]:
        """Values to log as they are now, not averaged, such as those of schedules."""
        return self.bonus.gauges()

    def calibrate(self, frames: torch.Tensor) -> None:
        """Fit the networks' input statistics to frames of random play."""
        calibrate(self.network, frames)
        self.bonus.calibrate(frames)

    def prepare_rank(self) -> None:
        """Create any other state that each rank needs, such as a replay."""

    # What it can call

    @property
    def steps_per_batch(self) -> int:
        return self.config.env_count * self.length

    def crossed(self, interval: int) -> int:
        """How many multiples of `interval` the latest batch passed."""
        return self.steps // interval - (self.steps - self.steps_per_batch) // interval

    def remaining_batches(self) -> int:
        return max(0, math.ceil((self.config.steps - self.steps) / self.steps_per_batch))

    def stream_seed(self, stream: int) -> int:
        return ranks.stream_seed(self.config.seed, self.global_rank, self.steps, stream)

    def build_loss(
        self, provided: Iterable[Key], settings: LossSettings | None = None, **offered: Any
    ) -> Any:
        return build_loss(
            settings or self.config.loss, self.config.stage, provided, spec=self.spec, **offered
        )

    def make_optimizer(self, parameters: Iterable[nn.Parameter], adam_lr: float | None = None) -> Optimizer:
        return make_optimizer(self.config.optimizer, parameters, adam_lr)

    def pay_bonus(self, batch: TensorDict) -> torch.Tensor:
        """Write the batch's bonus under `next.bonus`, and let the bonus learn."""
        with torch.no_grad():
            paid = batch["next", "bonus"] = self.bonus(batch).float().view(*batch.batch_size, 1)
        if not self.bonus.pays_nothing():
            self.meter.add("step_bonus", paid.mean().item())
        for loss in self.bonus.losses(batch):
            self.descent.step({"loss_bonus": loss}, "bonus")
        return paid

    # Lightning's hooks

    def check(self, world_size: int) -> None:
        """Refuse what cannot train, before anything is made for it."""
        config = self.config
        if config.env_count % world_size:
            raise DsrError(
                f"num_envs={config.num_envs} cannot be split over {world_size} ranks. Use a multiple."
            )
        if config.compile == "cuda-graph" and not self.can_replay_graphs:
            raise DsrError("compile=cuda-graph is only for stage=ee_pretrain and stage=pellet_q.")
        check_axes(self.spec, config.figures.axes)
        needed = self.steps_per_batch * self.spec.bytes_in_a_batch() / config.trainer.num_nodes
        check_fits(
            f"A batch of {self.steps_per_batch:,} steps", needed, "Lower num_envs, or the steps of each."
        )

    def setup(self, stage: str) -> None:
        strategy = self.trainer.strategy
        is_ddp = isinstance(strategy, DDPStrategy) and strategy._start_method == "popen"
        if not (is_ddp or isinstance(strategy, SingleDeviceStrategy)):
            raise DsrError("dsr trains on one device, or with strategy=ddp. Choose one of those.")
        self.check(self.trainer.world_size)
        if self.config.compile == "cuda-graph" and (is_ddp or strategy.root_device.type != "cuda"):
            raise DsrError("compile=cuda-graph needs one CUDA device, and no DDP. Give compile=false.")

    def configure_callbacks(self) -> list[Callback]:
        return [*self.schedules(), _CloseEnvs()]

    def configure_optimizers(self) -> list[Optimizer]:
        optimizers, settings = self.make_optimizers(), self.config.optimizer
        if any(parameter.requires_grad for parameter in self.bonus.parameters()):
            optimizers["bonus"] = self.make_optimizer(self.bonus.parameters(), self.bonus.lr or settings.lr)
        graphed = self.config.compile == "cuda-graph"
        self.descent = Descent(self, optimizers, settings.max_grad_norm, self.meter, graphed)
        return list(optimizers.values())

    def on_fit_start(self) -> None:
        envs = self.config.env_count // self.trainer.world_size
        torch.manual_seed(self.stream_seed(TORCH_STREAM))
        backend = backend_for(self.config.env)
        if "pixels" in self.spec.shapes and not (self.steps or self.has_warm_up):
            self.calibrate(self._random_frames(backend, min(envs, CALIBRATION_ENVS)))
        env = self.make_envs(backend, envs, self.stream_seed(ENV_STREAM))
        if self.staggers and not self.restarts_each_batch:
            env.stagger()
        tracker = EpisodeTracker(envs, self.meter, self.return_name, staggered=bool(env.countdown.any()))
        self.rollout = Rollout(env, self.make_actor(), tracker, self.length, self.restarts_each_batch)
        self.prepare_rank()
        if (mode := self.config.compile) and mode != "cuda-graph":
            # Not the actor: a batch keeps its outputs, which a CUDA graph would overwrite.
            for module in self.modules():
                if isinstance(module, LossModule):
                    module.compile(mode="default" if mode is True else mode)
        if len(self._saved_ranks) == self.trainer.world_size:
            self.restore_rank(self._saved_ranks[self.global_rank])
        self._saved_ranks = []

    def _random_frames(self, backend: Backend, envs: int) -> torch.Tensor:
        """Frames of random play.

        A few extra envs play them, so that they reach the later parts of episodes.
        """
        frames = min(CALIBRATION_FRAMES, self.config.steps)
        with closing(backend.batched(self.spec, envs, self.stream_seed(CALIBRATION_STREAM))) as env:
            batch = next(collect(env, RandomActor(self.spec.action), math.ceil(frames / envs)))
        return batch["next", "pixels"].flatten(0, 1)

    def train_dataloader(self) -> Batches:
        return Batches(lambda: self.rollout.next_batch(), self.remaining_batches)

    def on_train_start(self) -> None:
        self._clock = time.perf_counter()

    def training_step(self, batch: TensorDict, batch_index: int) -> dict[str, float] | None:
        self.steps += self.steps_per_batch
        try:
            self.observe(batch)
            outputs = self.learn(batch)
        except NotFinite:
            raise ranks.shared_error(
                f"A loss or its gradient is NaN or infinite at step {self.steps:,}; the last good "
                "checkpoint is kept. Check the rewards and observations, or lower optimizer.lr."
            ) from None
        if not self.restarts_each_batch:
            self.rollout.tracker.update(batch)
        if self.achievements and "achievements" in batch["next"]:
            self.achievements.update(batch, self.meter)
        now = time.perf_counter()
        self.seconds += now - self._clock
        self._clock = now
        finished = not self.remaining_batches()
        if finished or self.crossed(self.config.log_every):
            row = {**self.meter.flush(), **self.gauges(), "seconds": self.seconds}
            row |= self.achievements.gauges() if self.achievements else {}
            write_row(self.trainer, row, self.steps, self.latest)
        self.trainer.should_stop |= finished
        return outputs

    # Saving

    def save_rank(self) -> dict[str, Any]:
        """This rank's own state, which is not in the `state_dict`."""
        return {
            "torch": torch.get_rng_state(),
            "cuda": torch.cuda.get_rng_state(self.device) if self.device.type == "cuda" else None,
            "meter": self.meter.totals,
            "bonus": self.bonus.per_env,
            **self.rollout.save(),
        } | ({} if self.steps else {"env": {}})

    def restore_rank(self, saved: dict[str, Any]) -> None:
        torch.set_rng_state(saved["torch"])
        if saved["cuda"] is not None and self.device.type == "cuda":
            torch.cuda.set_rng_state(saved["cuda"], self.device)
        self.meter.totals, self.bonus.per_env = saved["meter"], saved["bonus"]
        self.rollout.restore(saved)

    def save_files(self, folder: Path) -> None:
        """Write this rank's state that is too large for a checkpoint."""

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        # `steps` is the only clock: to Lightning, every resumed run is a new epoch of the remaining batches.
        checkpoint.pop("loops", None)
        checkpoint |= {"epoch": 0, "global_step": 0}
        self._update_statistics()
        checkpoint["dsr"] = Saved(
            format=FORMAT,
            spec=self.spec.model_dump(),
            source=self.source.plain() if self.source else None,
            handed_bonus=self._handed_bonus,
            steps=self.steps,
            seconds=self.seconds,
            latest=self.latest,
            ranks=ranks.gather(self.save_rank()),
        )

    def _update_statistics(self) -> None:
        """Save the statistics of the env's normalising wrappers, for scoring and resuming."""
        if self.spec.statistics and self.steps and not self.rollout.has_failed:
            copies = chain.from_iterable(ranks.gather(self.rollout.env.statistics()))
            self.spec.statistics = pooled(list(copies)) or self.spec.statistics

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        migrate_checkpoint(checkpoint)
        saved: Saved = checkpoint["dsr"]
        self.steps, self.seconds, self.latest = saved["steps"], saved["seconds"], saved["latest"]
        self._saved_ranks, self._handed_bonus = saved["ranks"], saved["handed_bonus"]
        self.spec.statistics = EnvSpec.model_validate(saved["spec"]).statistics


class _CloseEnvs(Callback):
    """Closes the envs, also after an exception, when Lightning skips `teardown`."""

    def teardown(self, trainer: Trainer, pl_module: Any, stage: str) -> None:
        if hasattr(pl_module, "rollout"):
            pl_module.rollout.env.close(raise_if_closed=False)

    def on_exception(self, trainer: Trainer, pl_module: Any, exception: BaseException) -> None:
        self.teardown(trainer, pl_module, "fit")
