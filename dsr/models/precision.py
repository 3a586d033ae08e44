"""Where bfloat16 may be used, and where it may not."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from llvmlite.binding import get_host_cpu_features


@cache
def has_bf16(device: torch.device) -> bool:
    """Does the hardware have bfloat16 instructions? Emulated ones are slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and get_host_cpu_features().get("avx512bf16", False)


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """For distances that are compared with thresholds, which the Trainer's autocast would blur."""
    with torch.no_grad(), torch.autocast(device.type, enabled=False):
        yield
