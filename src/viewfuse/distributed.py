"""Working as one of several processes under torchrun. With one process, every function does nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
import torch.distributed as dist

T = TypeVar("T")


def _joined() -> bool:
    return dist.is_available() and dist.is_initialized()


def rank() -> int:
    """Return this process's number. Process 0 writes the results."""
    return dist.get_rank() if _joined() else 0


def world_size() -> int:
    """Return the number of processes that train together."""
    return dist.get_world_size() if _joined() else 1


def local_rank() -> int:
    """Return this process's number on its own machine, which is also that of its GPU."""
    return int(os.environ.get("LOCAL_RANK", 0))


@contextmanager
def processes() -> Iterator[None]:
    """Join the processes that torchrun started, if it started this one, for the length of the block."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or _joined():
        yield
        return
    nccl = torch.cuda.is_available() and dist.is_nccl_available()
    dist.init_process_group("cpu:gloo,cuda:nccl" if nccl else "gloo")
    try:
        yield
    finally:
        dist.destroy_process_group()


def from_first(value: T) -> T:
    """Return the value that process 0 passed."""
    if world_size() == 1:
        return value
    box = [value]
    dist.broadcast_object_list(box, src=0)
    return box[0]


def share(batch: torch.Tensor) -> torch.Tensor:
    """Return this process's rows of a batch, whose length the number of processes must divide."""
    return batch if world_size() == 1 else batch.chunk(world_size())[rank()]


def gather(rows: torch.Tensor) -> torch.Tensor:
    """Undo `share`: join every process's rows, with the gradient flowing to this process's own."""
    if world_size() == 1:
        return rows
    parts = [rows.new_empty(rows.shape) for _ in range(world_size())]
    dist.all_gather(parts, rows.detach().contiguous())
    parts[rank()] = rows
    return torch.cat(parts)
