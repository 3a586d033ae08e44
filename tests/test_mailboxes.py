"""What three ranks share, through mailboxes and through Gloo, against plain sums."""

import os
import socket
from datetime import timedelta
from functools import partial

import pytest
import torch
import torch.distributed as distributed
from helpers import LOOPBACK, forked, join

from dsr import ranks
from dsr.mailboxes import CAPACITY, open_mailboxes

RANKS = 3


def on_every_rank(function, tmp_path):
    def run(rank):
        torch.set_num_threads(1)
        distributed.init_process_group("gloo", (tmp_path / "store").as_uri(), rank=rank, world_size=RANKS)
        function(rank)
        ranks.disband()

    join(*(forked(partial(run, rank), GLOO_SOCKET_IFNAME=LOOPBACK) for rank in range(RANKS)))


def values_of(rank):
    generator = torch.Generator().manual_seed(rank)
    shapes = [(), (0, 2), (1,), (5, 3), (CAPACITY // 8,), (CAPACITY // 8 + 1,), *[(7,)] * 100]
    values = [torch.randint(-9, 9, shape, generator=generator) for shape in shapes]
    return [*values, values[3].T, values[3].float(), values[3].double(), values[3].int()]


@pytest.mark.parametrize("is_one_machine", [True, False])
def test_ranks_get_the_plain_results_however_their_tensors_travel(tmp_path, is_one_machine):
    def check(rank):
        if rank == 2 and not is_one_machine:
            socket.gethostname = lambda: "elsewhere"
        assert (open_mailboxes() is not None) == is_one_machine
        # Every result is checked only at the end, so that a later exchange could spoil it.
        results = []
        for parts in zip(*map(values_of, range(RANKS)), strict=True):
            own, stacked = parts[rank], torch.stack(parts)
            results.append((ranks.total(own), stacked.sum(0, dtype=own.dtype)))
            results.append((ranks.maximum(own), stacked.amax(0)))
            results.append((ranks.concatenated(own[None] > 0), stacked > 0))
        for result, expected in results:
            assert result.dtype == expected.dtype and result.equal(expected)

    on_every_rank(check, tmp_path)


def test_no_rank_waits_for_one_that_has_ended(tmp_path):
    def check(rank):
        assert ranks.on_any(rank == 1)
        if rank == 1:
            os._exit(0)
        with pytest.raises((RuntimeError, BrokenPipeError)):
            ranks.on_any(False)

    on_every_rank(check, tmp_path)


def test_tensors_of_different_sizes_are_an_error_on_every_rank(tmp_path):
    def check(rank):
        with pytest.raises(RuntimeError, match="different sizes"):
            ranks.total(torch.zeros(2 if rank else 3))
        distributed.barrier()

    on_every_rank(check, tmp_path)


def test_no_rank_waits_for_ever_for_one_that_is_stuck(tmp_path, monkeypatch):
    monkeypatch.setattr("dsr.mailboxes.PATIENCE", timedelta(seconds=0.1))

    def check(rank):
        mailboxes = open_mailboxes()
        if rank != 1:
            with pytest.raises(RuntimeError, match="not answered"):
                mailboxes.exchange(torch.zeros(1))
        distributed.barrier()

    on_every_rank(check, tmp_path)
