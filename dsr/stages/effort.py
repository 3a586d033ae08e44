"""`stage=ee_pretrain` and `stage=pellet_q`: Algorithm 1 of Dann et al., without and with Q-learning."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.strategies import ParallelStrategy
from tensordict import TensorDict
from torch import Tensor, nn
from torch.optim import Optimizer

from dsr import ranks
from dsr.config.schema import EffortConfig, PelletConfig
from dsr.data.replay import FrameReplay, check_fits_in_memory, replay_folder
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError
from dsr.losses import EffortLoss
from dsr.models.actors import EpsilonGreedyActor
from dsr.models.effort import EffortNet, QNet
from dsr.models.pixels import PixelFeatures
from dsr.models.snapshot import Snapshot
from dsr.stages.base import REPLAY_STREAM, Stage
from dsr.stages.graph import GradientGraph
from dsr.subgoals import Bonus, Pellets

CALIBRATION_FRAMES = 2048
PAIR_KEYS = ["pair", "next_pair", "length", "actions", "action_probs"]


class ReplayStage(Stage):
    """A stage that learns from a replay, once a warm-up of random play has filled it a little."""

    config: EffortConfig
    bonus: Bonus
    return_name = "score"

    def __init__(self, config: EffortConfig, spec: EnvSpec, source: Snapshot | None) -> None:
        super().__init__(config, spec, source)
        check_fits_in_memory(spec, config.partitions.max, config.replay.size, config.trainer.num_nodes)

    @property
    def replay(self) -> FrameReplay:
        return self.rank_parts["replay"]

    @property
    def pellet_slots(self) -> int:
        return self.config.partitions.max if isinstance(self.bonus, Pellets) else 0

    def setup(self, stage: str) -> None:
        strategy = self.trainer.strategy
        one_gpu = strategy.root_device.type == "cuda" and not isinstance(strategy, ParallelStrategy)
        if self.config.compile == "cuda-graph" and not one_gpu:
            raise DsrError("compile=cuda-graph needs one CUDA device, and no DDP. Give compile=false.")

    def prepare_rank(self) -> None:
        config = self.config
        self.rank_parts["graphs"] = {}
        capacity, seed = config.replay.size // config.num_envs, self.stream_seed(REPLAY_STREAM)
        self.rank_parts["replay"] = FrameReplay(
            self.spec,
            self.env.size,
            capacity,
            self.pellet_slots,
            self.spec.death_window(config.partitions.death_window),
            seed,
            pinned=self.device.type == "cuda",
        )
        if self.steps:
            folder = replay_folder(Path(self.trainer.ckpt_path or ""), self.steps)
            self.replay.read_rings(folder, self.global_rank * self.env.size)

    def save_rank(self) -> dict[str, Any]:
        return super().save_rank() | {"replay": self.replay.rng.bit_generator.state}

    def restore_rank(self, saved: dict[str, Any]) -> None:
        super().restore_rank(saved)
        self.replay.rng.bit_generator.state = saved["replay"]

    def transfer_batch_to_device(self, batch: TensorDict, device: torch.device, dataloader_idx: int) -> Any:
        """The replay and the pellets keep their books on the CPU, so a batch stays there."""
        return batch

    def store(self, batch: TensorDict, reward: Tensor, *networks: nn.Module) -> bool:
        """Add a batch to the replay. The warm-up ends by fitting input statistics; True from then on."""
        batch["next", "training_reward"] = reward
        self.replay.extend(batch)
        self.rank_parts["tracker"].update(batch)
        warmup = self.config.replay.warmup
        if self.steps - self.steps_per_batch < warmup <= self.steps and "pixels" in self.spec.shapes:
            frames = self.replay.sample_frames(CALIBRATION_FRAMES)
            for module in (module for network in networks for module in network.modules()):
                if isinstance(module, PixelFeatures):
                    module.calibrate(frames)
            if isinstance(self.bonus, Pellets):
                self.bonus.partitions.forget()
        return self.steps >= warmup

    def share(self, batch_size: int) -> int:
        return max(1, batch_size // self.trainer.world_size)

    def update(self, loss: nn.Module, sample: TensorDict, optimizer: Optimizer) -> TensorDict:
        """One gradient step. Returns the sample as the loss left it."""
        if self.config.compile != "cuda-graph":
            sample = sample.to(self.device)
            self.descend(loss(sample), optimizer)
            return sample
        if loss not in (graphs := self.rank_parts["graphs"]):
            graphs[loss] = GradientGraph(loss, self.differentiate, sample.to(self.device))
        self.apply_gradients(graphs[loss](sample), optimizer)
        return graphs[loss].inputs

    def learn_metric(self, loss: Any, optimizer: Optimizer) -> None:
        """EELearn. The partitions use the lagged metric, so their cache holds between copies."""
        assert isinstance(self.bonus, Pellets)
        settings = self.config.metric
        for _ in range(self.crossed(settings.every)):
            pairs = self.replay.sample_pairs(self.share(settings.batch), settings.horizon)
            self.update(loss, pairs, optimizer)
        if self.crossed(settings.target_every):
            self.bonus.partitions.metric.load_state_dict(self.metric_in_training().state_dict())
            self.bonus.partitions.forget()

    def metric_in_training(self) -> EffortNet:
        raise NotImplementedError

    def gauges(self) -> dict[str, float]:
        return {"partitions": len(self.bonus.partitions)} if isinstance(self.bonus, Pellets) else {}


class EffortPretrain(ReplayStage):
    bonus: Pellets
    key_metric = "loss_effort"

    def __init__(self, config: EffortConfig, spec: EnvSpec, source: Snapshot | None) -> None:
        super().__init__(config, spec, source)
        self.bonus = Pellets(1.0, 1.0, config.partitions, spec, config.model, source=None)
        lagged = self.bonus.partitions.metric
        self.network = deepcopy(lagged).requires_grad_(True)
        self.loss = self.build_loss(PAIR_KEYS, network=self.network, lagged=lagged, metric=config.metric)
        self.partitioning = False
        """Set by the partition schedule. Until then, no state needs a look-up."""

    def make_actor(self) -> EpsilonGreedyActor:
        return EpsilonGreedyActor(None, self.spec.actions, lambda: 1.0)

    def metric_in_training(self) -> EffortNet:
        return self.network

    def configure_optimizers(self) -> list[Optimizer]:
        return [self.make_optimizer(self.loss.parameters())]

    def learn(self, batch: TensorDict) -> None:
        if not len(self.bonus.partitions):
            self.bonus.partitions.add(ranks.gather(batch[0, 0].clone().to_dict())[0])
        if self.partitioning:
            self.bonus(batch)
        if self.store(batch, torch.zeros_like(batch["next", "reward"]), self):
            self.learn_metric(self.loss, self.trainer.optimizers[0])


class PelletQ(ReplayStage):
    config: PelletConfig
    key_metric = "score"

    def __init__(self, config: PelletConfig, spec: EnvSpec, source: Snapshot | None) -> None:
        super().__init__(config, spec, source)
        self.bonus = self.build_bonus()
        self.network = QNet(spec, config.model, self.pellet_slots)
        self.lagged = deepcopy(self.network).requires_grad_(False)
        self.averaged = deepcopy(self.lagged) if config.q.average else None
        states = [*self.network.in_keys, "collected"]
        returns = ["action", "reward", "discount", "next", "monte_carlo_return", "cut_discount", "cut"]
        nested = [(name, key) for name in ("next", "cut") for key in states]
        self.loss = self.build_loss([*states, *returns, *nested], network=self.network, lagged=self.lagged)
        self.metric_loss: EffortLoss | None = None
        if isinstance(self.bonus, Pellets) and config.metric.tandem:
            lagged = self.bonus.partitions.metric
            self.metric_loss = EffortLoss(deepcopy(lagged).requires_grad_(True), lagged, config.metric)

    def epsilon(self) -> float:
        settings = self.config.epsilon
        progress = min(max(self.steps - self.config.replay.warmup, 0) / settings.steps, 1)
        return 1 + progress * (settings.final - 1)

    def make_actor(self) -> EpsilonGreedyActor:
        pellets = self.bonus

        def pellet_values(step: TensorDict) -> Tensor:
            assert isinstance(pellets, Pellets)
            return pellets.collected_values(pellets.collected(len(step)) & ~step["is_init"])

        patience, spell = self.config.epsilon.patience, self.config.epsilon.spell
        values = pellet_values if self.pellet_slots else None
        return EpsilonGreedyActor(self.network, self.spec.actions, self.epsilon, patience, values, spell)

    def metric_in_training(self) -> EffortNet:
        assert self.metric_loss
        return self.metric_loss.network

    def configure_optimizers(self) -> list[Optimizer]:
        optimizers = [self.make_optimizer(self.loss.parameters())]
        if self.metric_loss:
            optimizers.append(self.make_optimizer(self.metric_loss.parameters(), self.config.metric.lr))
        return optimizers + self.bonus_optimizers(self.bonus)

    def learn(self, batch: TensorDict) -> None:
        config, reward = self.config, batch["next", "reward"]
        seen = batch if self.pellet_slots else batch.to(self.device)
        bonus = batch["next", "bonus"] = self.pay_bonus(seen, self.bonus).cpu()
        rewarded = (reward != 0) | (bonus > 0) if self.pellet_slots else reward != 0
        self.actor.note(rewarded.flatten(), batch["next", "done"].flatten())
        reward = config.reward_scale * (reward.clamp(-1, 1) if config.q.clip_reward else reward)
        # Pellets are valued when they are sampled, and a pretrained metric keeps its own input statistics.
        reward, fresh = (reward, []) if self.pellet_slots else (reward + bonus, [self.bonus])
        if not self.store(batch, reward, self.network, self.lagged, *fresh):
            return
        for _ in range(self.crossed(config.q.every)):
            sample = self.sample()
            errors = self.update(self.loss, sample, self.trainer.optimizers[0]).get("td_error", None)
            if config.q.priority and errors is not None:
                self.replay.note_errors(sample["index"], errors.flatten())
        if self.crossed(config.q.target_every):
            self.lagged.load_state_dict(self.network.state_dict())
        if self.averaged and config.q.average:
            self.average_weights(self.averaged, config.q.average)
        if self.metric_loss:
            self.learn_metric(self.metric_loss, self.trainer.optimizers[1])

    @torch.no_grad()
    def average_weights(self, averaged: QNet, span: int) -> None:
        """A plain mean of the weights since the warm-up, and an exponential one once `span` has passed."""
        learned_for = self.steps - self.config.replay.warmup
        if learned_for < self.steps_per_batch:
            averaged.load_state_dict(self.network.state_dict())
        else:
            share = max(1 / (learned_for // self.steps_per_batch + 1), min(1, self.steps_per_batch / span))
            torch._foreach_lerp_([*averaged.parameters()], [*self.network.parameters()], share)

    def sample(self) -> TensorDict:
        q, pellets = self.config.q, self.bonus
        values = pellets.values() if isinstance(pellets, Pellets) else torch.zeros(0)
        batch = self.replay.sample_transitions(self.share(q.batch), q.n_step, q.gamma, values, q.priority)
        if isinstance(pellets, Pellets):
            for states in (batch, batch["next"], batch["cut"]):
                states["pellet_values"] = pellets.collected_values(states["collected"])
        return batch

    def save_rank(self) -> dict[str, Any]:
        errors = {"errors": torch.from_numpy(self.replay.errors)} if self.config.q.priority else {}
        return super().save_rank() | errors

    def restore_rank(self, saved: dict[str, Any]) -> None:
        super().restore_rank(saved)
        if "errors" in saved:
            self.replay.errors[:] = saved["errors"].cpu().numpy()

    def gauges(self) -> dict[str, float]:
        return super().gauges() | {"epsilon": self.epsilon()}
