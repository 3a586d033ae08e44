"""`compile=cuda-graph`: on networks this small, launching the kernels takes longer than running them."""

from collections.abc import Callable

import torch
from tensordict import TensorDict
from torch import Tensor, nn

WARMUP_PASSES = 3


class GradientGraph:
    """A loss's forward and backward pass, recorded once and replayed on every batch of the same shape."""

    def __init__(
        self, loss: nn.Module, differentiate: Callable[[TensorDict], dict[str, Tensor]], example: TensorDict
    ) -> None:
        self.inputs, self.graph = example, torch.cuda.CUDAGraph()
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(WARMUP_PASSES):
                differentiate(loss(self.inputs))
        torch.cuda.current_stream().wait_stream(stream)
        loss.zero_grad()
        torch.clear_autocast_cache()  # Or the graph would read today's weights for ever.
        with torch.cuda.graph(self.graph, stream=stream):
            self.terms = differentiate(loss(self.inputs))
        self.gradients = [(parameter, parameter.grad) for parameter in loss.parameters()]

    def __call__(self, batch: TensorDict) -> dict[str, Tensor]:
        """Leaves the gradients on the parameters. The next call overwrites them and the terms."""
        for key, value in batch.items(True, True):
            self.inputs.get(key).copy_(value, non_blocking=True)
        self.graph.replay()
        for parameter, gradient in self.gradients:
            parameter.grad = gradient
        return self.terms
