"""Tensors exchanged through shared memory, by ranks that run on one machine's CPU.

A collective of Gloo takes about a millisecond even there, which is as long as an update of a small network.
"""

import os
import socket
import tempfile
from io import FileIO
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

import torch
import torch.distributed as distributed
from torch import Tensor

CAPACITY = 2**23
"""The most bytes that a mailbox holds. The gradients of the Nature DQN fit."""
MESSAGE_BYTES = 8
PATIENCE = distributed.default_pg_timeout
"""A rank waits as long as Gloo would."""


class Mailboxes:
    """A rank writes into its own mailbox, and then sends the size to every other rank through a pipe.

    It uses two mailboxes in turn, so it can post again while the others still read its last tensor.
    """

    def __init__(self, folder: Path) -> None:
        self.rank, self.turn = distributed.get_rank(), 0
        everyone = range(distributed.get_world_size())
        others = [rank for rank in everyone if rank != self.rank]
        (folder / str(self.rank)).write_bytes(bytes(2 * CAPACITY))
        self.pipes_in = [_new_pipe(folder / f"{other}-to-{self.rank}") for other in others]
        distributed.barrier()
        self.pipes_out = [FileIO(folder / f"{self.rank}-to-{other}", "w") for other in others]
        self.boxes = [_mapped(folder / str(rank)) for rank in everyone]
        distributed.barrier()

    def exchange(self, own: Tensor) -> list[Tensor]:
        """Every rank's tensor, in rank order. They are views, which last until the next exchange."""
        self.turn = 1 - self.turn
        parts = [box[self.turn, : own.nbytes].view(own.dtype).view(own.shape) for box in self.boxes]
        parts[self.rank].copy_(own)
        size = own.nbytes.to_bytes(MESSAGE_BYTES)
        for pipe in self.pipes_out:
            pipe.write(size)
        if any(_next_message(pipe) != size for pipe in self.pipes_in):
            raise RuntimeError("The ranks have sent tensors of different sizes.")
        return parts


def open_mailboxes() -> Mailboxes | None:
    """All ranks call this together. The result is `None` unless they share a machine and its files."""
    with tempfile.TemporaryDirectory() as own:
        homes: list[Any] = [None] * distributed.get_world_size()
        distributed.all_gather_object(homes, (socket.gethostname(), Path(own)))
        host, folder = homes[0]
        is_near = torch.tensor(int(host == socket.gethostname() and folder.is_dir()))
        distributed.all_reduce(is_near, distributed.ReduceOp.MIN)
        # What is open outlasts the folder, so even a killed run leaves no files behind.
        return Mailboxes(folder) if is_near else None


def _next_message(pipe: FileIO) -> bytes:
    if not wait([pipe.fileno()], PATIENCE.total_seconds()):
        raise RuntimeError(f"Another rank has not answered for {PATIENCE}.")
    if not (message := pipe.read(MESSAGE_BYTES)):
        raise RuntimeError("Another rank has ended.")
    return message


def _new_pipe(path: Path) -> FileIO:
    """The reading end of a new pipe. Opening it does not wait for a writer, but reading does."""
    os.mkfifo(path)
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return FileIO(descriptor)


def _mapped(path: Path) -> Tensor:
    return torch.from_file(str(path), shared=True, size=2 * CAPACITY, dtype=torch.uint8).view(2, CAPACITY)
