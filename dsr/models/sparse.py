"""A dense layer for inputs that are nearly all zeros, as a MiniGrid view's one-hot planes are."""

from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from dsr.compiled import compiled

FEWEST_ROWS = 32
"""With fewer rows, the dense product is as fast."""


@compiled
def _nonzero(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nonzero columns of each row, and their number. The loop has no branch, which makes it fast."""
    columns, counts = np.empty(inputs.shape, np.uint32), np.empty(len(inputs), np.uint32)
    for row in range(len(inputs)):
        count = np.uint64(0)
        for column in range(inputs.shape[1]):
            columns[row, count] = column
            count += np.uint64(inputs[row, column] != 0)
        counts[row] = count
    return columns, counts


@compiled
def _product(inputs: np.ndarray, columns: np.ndarray, counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """inputs @ weights."""
    outputs = np.zeros((len(inputs), weights.shape[1]), np.float32)
    for row in range(len(inputs)):
        for entry in range(counts[row]):
            column = columns[row, entry]
            value = inputs[row, column]
            for unit in range(weights.shape[1]):
                outputs[row, unit] += value * weights[column, unit]
    return outputs


@compiled
def _gradient(inputs: np.ndarray, columns: np.ndarray, counts: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """inputs.T @ errors."""
    gradients = np.zeros((inputs.shape[1], errors.shape[1]), np.float32)
    for row in range(len(inputs)):
        for entry in range(counts[row]):
            column = columns[row, entry]
            value = inputs[row, column]
            for unit in range(errors.shape[1]):
                gradients[column, unit] += value * errors[row, unit]
    return gradients


class _Product(torch.autograd.Function):
    """The sparse product and its gradient.

    It transposes with OpenCV, which is four times as fast as NumPy.
    """

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        ctx.sparse = sparse = inputs.numpy(), *_nonzero(inputs.numpy())
        return torch.from_numpy(_product(*sparse, cv2.transpose(weight.detach().numpy())))

    @staticmethod
    def backward(ctx: Any, errors: Tensor) -> tuple[None, Tensor]:  # type: ignore[override]
        inputs, columns, counts = ctx.sparse
        gradients = _gradient(inputs, columns, counts, errors.contiguous().numpy())
        return None, torch.from_numpy(cv2.transpose(gradients))


class SparseLinear(nn.Linear):
    """The same layer, which on a CPU skips the zeros."""

    def forward(self, input: Tensor) -> Tensor:
        is_plain = input.is_cpu and not (input.requires_grad or torch.is_autocast_enabled("cpu"))
        if torch.compiler.is_compiling() or not is_plain or len(input) < FEWEST_ROWS:
            return super().forward(input)
        return _Product.apply(input.contiguous(), self.weight) + self.bias
