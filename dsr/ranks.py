"""What ranks share. Every function works in a single process too, and all ranks must call it together."""

from functools import reduce
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np
import torch
import torch.distributed as distributed
from lightning.pytorch.utilities import move_data_to_device
from torch import Tensor

from dsr.errors import SharedError
from dsr.mailboxes import CAPACITY, Mailboxes, open_mailboxes

T = TypeVar("T")
_mailboxes_of_group: WeakKeyDictionary[Any, Mailboxes | None] = WeakKeyDictionary()


def world_size() -> int:
    return distributed.get_world_size() if distributed.is_available() and distributed.is_initialized() else 1


def share(batch_size: int) -> int:
    """This rank's part of a batch."""
    return max(1, batch_size // world_size())


def shared_error(message: str) -> SharedError:
    error = SharedError(message)
    error.rank = distributed.get_rank() if world_size() > 1 else 0
    return error


def _copy_to_send(value: Tensor) -> Tensor:
    device = torch.cuda.current_device() if distributed.get_backend() == "nccl" else "cpu"
    return value.detach().to(device, copy=True, memory_format=torch.contiguous_format)


def _mailboxes_for(value: Tensor) -> Mailboxes | None:
    """The quick way to send this tensor, if there is one."""
    if distributed.get_backend() != "gloo" or value.nbytes > CAPACITY:
        return None
    if (group := distributed.group.WORLD) not in _mailboxes_of_group:
        _mailboxes_of_group[group] = open_mailboxes()
    return _mailboxes_of_group[group]


def _reduce(value: Tensor, operation: Any) -> Tensor:
    if mailboxes := _mailboxes_for(value):
        combine = torch.add if operation == distributed.ReduceOp.SUM else torch.maximum
        return reduce(combine, mailboxes.exchange(value.detach())).to(value.device)
    result = _copy_to_send(value)
    distributed.all_reduce(result, operation)
    return result.to(value.device)


def total(value: Tensor) -> Tensor:
    return value if world_size() == 1 else _reduce(value, distributed.ReduceOp.SUM)


def mean(value: Tensor) -> Tensor:
    return value if world_size() == 1 else total(value) / world_size()


def maximum(value: Tensor) -> Tensor:
    return value if world_size() == 1 else _reduce(value, distributed.ReduceOp.MAX)


def on_any(flag: bool) -> bool:
    return flag if world_size() == 1 else bool(maximum(torch.tensor(int(flag))))


def concatenated(rows: Tensor) -> Tensor:
    """Every rank's rows, in rank order. All ranks must give one shape."""
    if world_size() == 1:
        return rows
    if mailboxes := _mailboxes_for(rows):
        return torch.cat(mailboxes.exchange(rows.detach())).to(rows.device)
    own = _copy_to_send(rows)
    parts = [torch.empty_like(own) for _ in range(world_size())]
    distributed.all_gather(parts, own)
    return torch.cat(parts).to(rows.device)


def gather(value: T) -> list[T]:
    """Every rank's value, in rank order, on the CPU: a GPU tensor would open a context on every GPU.

    The values are pickled, which is too slow for every step.
    """
    if world_size() == 1:
        return [value]
    values = [None] * world_size()
    distributed.all_gather_object(values, move_data_to_device(value, torch.device("cpu")))
    return cast(list[T], values)


def stream_seed(*labels: int) -> int:
    """A seed for the stream that the labels name, unrelated to the streams of neighbouring labels."""
    return int(np.random.SeedSequence(labels).generate_state(1)[0] >> 2)


def disband() -> None:
    """End the process group. Otherwise Gloo's threads can free a tensor as Python exits, which aborts it."""
    if distributed.is_available() and distributed.is_initialized():
        distributed.destroy_process_group()
    _mailboxes_of_group.clear()
