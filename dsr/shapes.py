"""Shape checks. Broadcasting turns a stray dimension into a wrong number, and raises nothing."""

from functools import lru_cache

import torch
from torch import Tensor


def expect(pattern: str, *tensors: Tensor) -> None:
    """Such as `expect("... n, ...", values, index)`. Equal names must have equal sizes.

    `...` is any leading dimensions, and so is `..`, for a tensor whose own may differ.
    """
    if torch.compiler.is_compiling():
        return
    shapes = tuple(tensor.shape for tensor in tensors)
    if not _fit(pattern, shapes):
        raise ValueError(f"Expected the shapes ({pattern}), and got {[list(shape) for shape in shapes]}.")


@lru_cache(4096)
def _fit(pattern: str, shapes: tuple[torch.Size, ...]) -> bool:
    sizes: dict[str, object] = {}
    for part, shape in zip(pattern.split(","), shapes, strict=True):
        names = part.split()
        found: list[object] = list(shape)
        if names[0] in ("...", "..") and (leading := len(shape) - len(names) + 1) >= 0:
            found = [shape[:leading], *shape[leading:]]
        if len(found) != len(names):
            return False
        if any(sizes.setdefault(name, size) != size for name, size in zip(names, found, strict=True)):
            return False
    return True
