"""Gradient steps with named optimisers."""

import math
from collections.abc import Iterable, Mapping
from contextlib import nullcontext

import torch
from lightning.pytorch import LightningModule
from lightning.pytorch.strategies import ParallelStrategy
from tensordict import TensorDict
from torch import Tensor, nn
from torch.optim import Optimizer

from dsr import ranks
from dsr.config.sections import OptimizerSettings
from dsr.errors import DsrError
from dsr.training.cuda_graph import GradientGraph
from dsr.training.log import Meter

Terms = Mapping[str, Tensor]


class NotFinite(ArithmeticError):
    """Raised on every rank, before any weight has changed."""


def make_optimizer(
    settings: OptimizerSettings, parameters: Iterable[nn.Parameter], adam_lr: float | None = None
) -> Optimizer:
    """The configured optimiser or, given a learning rate for it, Adam."""
    trained = [parameter for parameter in parameters if parameter.requires_grad]
    if adam_lr is None and settings.name == "rmsprop":
        return torch.optim.RMSprop(trained, settings.lr, eps=settings.eps, foreach=True)
    return torch.optim.Adam(trained, adam_lr or settings.lr, eps=settings.eps, fused=True)


class Descent:
    def __init__(
        self,
        module: LightningModule,
        optimizers: dict[str, Optimizer],
        max_norm: float,
        meter: Meter,
        graphed: bool,
    ) -> None:
        self.module, self.optimizers, self.max_norm, self.meter = module, optimizers, max_norm, meter
        self.graphs: dict[nn.Module, GradientGraph] | None = {} if graphed else None

    def step(self, terms: Terms, *names: str) -> dict[str, float]:
        """Minimise the terms named `loss*` with one step of each named optimiser, and meter all the terms."""
        return self._apply(self._differentiate(terms), names)

    def update(self, loss: nn.Module, sample: TensorDict, name: str) -> TensorDict:
        """One step on a replay's sample. Returns the sample as the loss left it."""
        if self.graphs is None or not getattr(loss, "has_fixed_shapes", True):
            sample = sample.to(self.module.device)
            self.step(loss(sample), name)
            return sample
        if loss not in self.graphs:
            self.graphs[loss] = GradientGraph(loss, self._differentiate, sample.to(self.module.device))
        self._apply(self.graphs[loss](sample), [name])
        return self.graphs[loss].inputs

    def _differentiate(self, terms: Terms) -> dict[str, Tensor]:
        """The backward pass. Returns every term's mean."""
        means = {name: term.mean() if term.ndim else term for name, term in terms.items()}
        losses = [term for name, term in means.items() if name.startswith("loss")]
        if not losses:
            raise DsrError(f"The loss returned {list(means)}. Name the terms to minimise loss_*.")
        # Switch off DDP's gradient sync. It needs every parameter in every backward pass, and our optimisers
        # take turns. `_share_and_clip` averages the gradients instead.
        strategy = self.module.trainer.strategy
        with strategy.block_backward_sync() if isinstance(strategy, ParallelStrategy) else nullcontext():
            self.module.manual_backward(sum(losses[1:], losses[0]))
        return {name: term.detach() for name, term in means.items()}

    def _apply(self, means: dict[str, Tensor], names: Iterable[str]) -> dict[str, float]:
        # Read before the steps are launched, so that a GPU is waited for only once.
        values = {name: term.item() for name, term in means.items()}
        loss = sum(value for name, value in values.items() if name.startswith("loss"))
        optimizers = [self.optimizers[name] for name in names]
        for optimizer in optimizers:
            if not math.isfinite(_share_and_clip(optimizer, loss, self.max_norm)):
                raise NotFinite
        for optimizer in optimizers:
            optimizer.step()
            for parameter in _parameters(optimizer):
                parameter.grad = None
        torch.clear_autocast_cache()
        for name, value in values.items():
            self.meter.add(name, value)
        return values


def _parameters(optimizer: Optimizer) -> list[nn.Parameter]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def _share_and_clip(optimizer: Optimizer, loss: float, max_norm: float) -> float:
    """Average the gradients over ranks and clip them. The result is finite only if every rank's loss was."""
    grads = [parameter.grad for parameter in _parameters(optimizer) if parameter.grad is not None]
    if not grads:
        return loss
    if ranks.world_size() > 1:
        pieces = [*(grad.reshape(-1) for grad in grads), grads[0].new_tensor([loss])]
        *shared, mean_loss = ranks.mean(torch.cat(pieces)).split([len(piece) for piece in pieces])
        for grad, mean in zip(grads, shared, strict=True):
            grad.copy_(mean.view(grad.shape))
        loss = mean_loss.item()
    norm = nn.utils.get_total_norm(grads).item()
    if norm > max_norm:
        for grad in grads:
            grad.mul_(max_norm / norm)
    return norm + loss
