"""What all stages share: collection, gradient steps, metrics, and state that can be saved exactly."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule
from lightning.pytorch.strategies import ParallelStrategy
from tensordict import TensorDict
from torch import Tensor, nn
from torch.optim import Optimizer
from torchrl.objectives import LossModule

from dsr import ranks
from dsr.config.components import build
from dsr.config.saved import FORMAT
from dsr.config.schema import Config, RewardConfig
from dsr.data.collection import Batches, collect
from dsr.data.episodes import EpisodeTracker, Meter
from dsr.envs import backend_for
from dsr.envs.base import BatchedEnv
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError, SharedError
from dsr.losses.base import Key, declared_keys
from dsr.models.actors import Actor
from dsr.models.snapshot import Snapshot
from dsr.subgoals import Bonus

ENV_STREAM, TORCH_STREAM, REPLAY_STREAM = range(3)


class Stage(LightningModule):
    key_metric: str
    """What the progress bar shows."""
    return_name = "return"
    length = 1
    """Steps of each env in a batch."""
    restarts_each_batch = False

    def __init__(self, config: Config, spec: EnvSpec, source: Snapshot | None) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.config, self.spec, self.source = config, spec, source
        self.schedules: list[Callback] = []
        self.steps = 0
        self.seconds = 0.0
        self.meter = Meter()
        self.latest: dict[str, float] = {}
        """The last logged value of every metric."""
        self.best: dict[str, Any] | None = None
        """Weights to hand on in place of the last ones, with their score and step."""
        self.saved_ranks: list[dict[str, Any]] = []
        # Envs and actors are modules too, and this keeps them out of the weights.
        self.rank_parts: dict[str, Any] = {}

    def make_actor(self) -> Actor:
        raise NotImplementedError

    def learn(self, batch: TensorDict) -> dict[str, float] | None:
        """Learn from one batch of this rank. What it returns reaches the callbacks."""
        raise NotImplementedError

    # Building

    def build_loss(self, provided: Iterable[Key], **offered: Any) -> LossModule:
        loss = build("loss", self.config.loss, LossModule, spec=self.spec, **offered)
        try:
            if renamed := self.config.loss.keys:
                loss.set_keys(
                    **{name: key if isinstance(key, str) else tuple(key) for name, key in renamed.items()}
                )
        except ValueError:
            raise DsrError(f"loss.keys may rename only: {', '.join(vars(loss.tensor_keys))}.") from None
        wanted = getattr(loss, "in_keys", None) or declared_keys(loss)
        require_keys(type(loss).__name__, wanted, provided, f"stage={self.config.stage}")
        return loss

    def build_bonus(self) -> Bonus:
        config = self.config
        assert isinstance(config, RewardConfig)
        offered = {
            "spec": self.spec,
            "model": config.model,
            "partitions": config.partitions,
            "source": self.source,
        }
        bonus = build("bonus", config.bonus, Bonus, **offered)
        require_keys(f"bonus={config.bonus.name}", bonus.in_keys, self.env_keys(), f"env={config.env.name}")
        return bonus

    def env_keys(self) -> list[Key]:
        states = [*self.spec.shapes, *self.spec.extras]
        outcome = ["reward", "done", "terminated", "truncated"]
        return [*states, "is_init", "action", *(("next", key) for key in states + outcome)]

    def make_optimizer(self, parameters: Iterable[nn.Parameter], adam_lr: float | None = None) -> Optimizer:
        settings = self.config.optimizer
        trained = [parameter for parameter in parameters if parameter.requires_grad]
        if adam_lr is None and settings.name == "rmsprop":
            return torch.optim.RMSprop(trained, settings.lr, eps=settings.eps, foreach=True)
        return torch.optim.Adam(trained, adam_lr or settings.lr, eps=settings.eps, fused=True)

    def configure_callbacks(self) -> list[Callback]:
        return self.schedules

    # The loop

    @property
    def env(self) -> BatchedEnv:
        return self.rank_parts["env"]

    @property
    def actor(self) -> Any:
        return self.rank_parts["actor"]

    @property
    def steps_per_batch(self) -> int:
        return self.config.num_envs * self.length

    def crossed(self, interval: int) -> int:
        """How many multiples of `interval` the latest batch passed."""
        return self.steps // interval - (self.steps - self.steps_per_batch) // interval

    def stream_seed(self, stream: int) -> int:
        return ranks.stream_seed(self.config.seed, self.global_rank, self.steps, stream)

    def remaining_batches(self) -> int:
        return max(0, math.ceil((self.config.steps - self.steps) / self.steps_per_batch))

    def train_dataloader(self) -> Batches:
        return Batches(lambda: next(self.rank_parts["batches"]), self.remaining_batches)

    def on_fit_start(self) -> None:
        envs = envs_per_rank(self.config, self.trainer.world_size)
        torch.manual_seed(self.stream_seed(TORCH_STREAM))
        env = backend_for(self.config.env).batched(self.spec, envs, self.stream_seed(ENV_STREAM))
        tracker = EpisodeTracker(envs, self.meter, self.return_name)
        self.rank_parts |= {"env": env, "actor": self.make_actor(), "tracker": tracker}
        self.prepare_rank()
        if (mode := self.config.compile) and mode != "cuda-graph":
            # Not the actor: a batch keeps its outputs, which a CUDA graph would overwrite.
            for loss in (module for module in self.children() if isinstance(module, LossModule)):
                loss.compile(mode="default" if mode is True else mode)
        if len(self.saved_ranks) == self.trainer.world_size:
            self.restore_rank(self.saved_ranks[self.global_rank])
        self.saved_ranks = []
        batches: Iterator[TensorDict] = collect(env, self.actor, self.length, self.restarts_each_batch)
        self.rank_parts["batches"] = batches

    def prepare_rank(self) -> None:
        """Make whatever else each rank has for itself."""

    def on_train_start(self) -> None:
        self._clock = time.perf_counter()

    def training_step(self, batch: TensorDict, batch_index: int) -> dict[str, float] | None:
        self.steps += self.steps_per_batch
        outputs = self.learn(batch)
        self._clock, before = time.perf_counter(), self._clock
        self.seconds += self._clock - before
        finished = not self.remaining_batches()
        if finished or self.crossed(self.config.log_every):
            self._log_row()
        self.trainer.should_stop |= finished
        return outputs

    def gauges(self) -> dict[str, float]:
        """Current values of schedules, for the log."""
        return {}

    def _log_row(self) -> None:
        # `self.log` costs 0.25 ms a key, which is more than a small batch takes.
        row = {**self.meter.flush(), **self.gauges(), "seconds": self.seconds}
        self.latest |= row
        self.trainer.callback_metrics.update({name: torch.tensor(value) for name, value in row.items()})
        for logger in self.trainer.loggers:
            logger.log_metrics(row, step=self.steps)

    def descend(self, terms: TensorDict | dict[str, Tensor], *optimizers: Optimizer) -> dict[str, float]:
        """Minimise the terms named `loss*` with one step of each optimiser, and meter all the terms."""
        return self.apply_gradients(self.differentiate(terms), *optimizers)

    def differentiate(self, terms: TensorDict | dict[str, Tensor]) -> dict[str, Tensor]:
        """The backward pass of the terms named `loss*`. Returns every term's mean."""
        means = {name: term.mean() if term.ndim else term for name, term in terms.items()}
        losses = [term for name, term in means.items() if name.startswith("loss")]
        if not losses:
            raise DsrError(f"The loss returned {list(means)}. Name the terms to minimise loss_*.")
        # DDP's own sync wants every parameter in every backward pass; our optimisers take turns.
        strategy = self.trainer.strategy
        with strategy.block_backward_sync() if isinstance(strategy, ParallelStrategy) else nullcontext():
            self.manual_backward(sum(losses[1:], losses[0]))
        return {name: term.detach() for name, term in means.items()}

    def apply_gradients(self, means: dict[str, Tensor], *optimizers: Optimizer) -> dict[str, float]:
        losses = [term for name, term in means.items() if name.startswith("loss")]
        groups = [optimizer.param_groups[0]["params"] for optimizer in optimizers]
        limit = self.config.optimizer.max_grad_norm
        if not all(math.isfinite(_share_and_clip(parameters, losses, limit)) for parameters in groups):
            raise SharedError(
                f"A loss or its gradient is NaN or infinite at step {self.steps:,}; the last good "
                "checkpoint is kept. Check the rewards and observations, or lower optimizer.lr."
            )
        # Read before the steps are launched, so that a GPU is waited for only once.
        values = {name: term.item() for name, term in means.items()}
        for optimizer, parameters in zip(optimizers, groups, strict=True):
            optimizer.step()
            for parameter in parameters:
                parameter.grad = None
        torch.clear_autocast_cache()
        for name, value in values.items():
            self.meter.add(name, value)
        return values

    def pay_bonus(self, batch: TensorDict, bonus: Bonus) -> Tensor:
        """Write the batch's bonus under `next.bonus`, and let the bonus learn with the last optimiser."""
        with torch.no_grad():
            paid = batch["next", "bonus"] = bonus(batch).float().view(*batch.batch_size, 1)
        if (loss := bonus.loss(batch)) is not None:
            self.descend({"loss_bonus": loss}, self.trainer.optimizers[-1])
        return paid

    def bonus_optimizers(self, bonus: Bonus) -> list[Optimizer]:
        learns = any(parameter.requires_grad for parameter in bonus.parameters())
        return [self.make_optimizer(bonus.parameters(), self.config.optimizer.lr)] if learns else []

    def teardown(self, stage: str) -> None:
        if "env" in self.rank_parts:
            self.env.close(raise_if_closed=False)

    # Saving

    def save_rank(self) -> dict[str, Any]:
        bonus = getattr(self, "bonus", None)
        return {
            "torch": torch.get_rng_state(),
            "cuda": torch.cuda.get_rng_state(self.device) if self.device.type == "cuda" else None,
            "meter": self.meter.totals,
            "env": self.env.save() if self.steps else {},
            "actor": {key: value.cpu() for key, value in self.actor.per_env.items()},
            "tracker": self.rank_parts["tracker"].save(),
            "bonus": bonus.per_env if bonus else {},
        }

    def restore_rank(self, saved: dict[str, Any]) -> None:
        torch.set_rng_state(saved["torch"])
        if saved["cuda"] is not None and self.device.type == "cuda":
            torch.cuda.set_rng_state(saved["cuda"], self.device)
        self.meter.totals = saved["meter"]
        if bonus := getattr(self, "bonus", None):
            bonus.per_env = saved["bonus"]
        if saved["env"]:  # Otherwise new episodes start.
            self.env.restore(saved["env"])
            self.actor.per_env = saved["actor"]
            self.rank_parts["tracker"].restore(saved["tracker"])

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        # `steps` is the only clock: to Lightning, every resumed run is a new epoch of the remaining batches.
        checkpoint.pop("loops", None)
        checkpoint |= {"epoch": 0, "global_step": 0}
        checkpoint["dsr"] = {
            "format": FORMAT,
            "spec": self.spec.model_dump(),
            "source": self.source and self.source.plain(),
            "steps": self.steps,
            "seconds": self.seconds,
            "latest": self.latest,
            "best": self.best,
            "ranks": ranks.gather(self.save_rank()),
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        saved = checkpoint["dsr"]
        self.steps, self.seconds, self.latest, self.best = (
            saved[key] for key in ("steps", "seconds", "latest", "best")
        )
        self.saved_ranks = saved["ranks"]


def envs_per_rank(config: Config, world_size: int) -> int:
    if config.num_envs % world_size:
        raise DsrError(f"num_envs={config.num_envs} cannot be split over {world_size} ranks. Use a multiple.")
    return config.num_envs // world_size


def require_keys(reader: str, wanted: Iterable[Key], provided: Iterable[Key], provider: str) -> None:
    def spell(key: Key) -> str:
        return key if isinstance(key, str) else ".".join(key)

    offered = list(dict.fromkeys(provided))
    if missing := [spell(key) for key in wanted if key not in offered]:
        raise DsrError(
            f"{reader} reads {', '.join(missing)}, which {provider} does not provide. "
            f"It provides: {', '.join(map(spell, offered))}."
        )


def _share_and_clip(parameters: list[nn.Parameter], losses: list[Tensor], max_norm: float) -> float:
    """Average the gradients over ranks and clip them. The result is finite only if every rank's loss was."""
    grads = [parameter.grad for parameter in parameters if parameter.grad is not None]
    if not grads:
        return sum(loss.item() for loss in losses)
    if ranks.world_size() > 1:
        total = grads[0].new_tensor([sum(loss.item() for loss in losses)])
        flat = ranks.mean(torch.cat([*(grad.reshape(-1) for grad in grads), total]))
        for grad, shared in zip(grads, flat[:-1].split([grad.numel() for grad in grads]), strict=True):
            grad.copy_(shared.view(grad.shape))
        losses = [flat[-1]]
    norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(grads))).item()
    if norm > max_norm:
        torch._foreach_mul_(grads, max_norm / norm)
    return norm + sum(loss.item() for loss in losses)
