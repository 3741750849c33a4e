"""Working as one of several processes under torchrun. With one process, every function does nothing.

torch is imported only once there are processes to join.
"""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from viewfuse.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

T = TypeVar("T")


def _group() -> Any:
    """Return ``torch.distributed`` if this process has joined others, else None."""
    dist = sys.modules.get("torch.distributed")
    return dist if dist and dist.is_available() and dist.is_initialized() else None


def rank() -> int:
    """Return this process's number among those that train together. Process 0 writes the results."""
    return dist.get_rank() if (dist := _group()) else 0


def world_size() -> int:
    """Return the number of processes that train together."""
    return dist.get_world_size() if (dist := _group()) else 1


def launcher_size() -> int:
    """Return the number of processes that torchrun started, whether or not they have joined."""
    return int(os.environ.get("WORLD_SIZE", 1))


def launcher_rank() -> int:
    """Return this process's number among those."""
    return int(os.environ.get("RANK", 0)) if launcher_size() > 1 else 0


def local_rank() -> int:
    """Return this process's number on its own machine, which is also that of its GPU."""
    return int(os.environ.get("LOCAL_RANK", 0))


def local_size() -> int:
    """Return the number of processes on this machine."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", local_rank() + 1))


@contextmanager
def processes() -> Iterator[None]:
    """Join the processes that torchrun started, if it started this one, for the length of the block."""
    if launcher_size() == 1 or _group():
        yield
        return
    import torch
    import torch.distributed as dist

    nccl = torch.cuda.is_available() and dist.is_nccl_available()
    dist.init_process_group("cpu:gloo,cuda:nccl" if nccl else "gloo")
    try:
        yield
    finally:
        dist.destroy_process_group()


def from_first(value: T) -> T:
    """Return the value that process 0 passed."""
    box = [value]
    if world_size() > 1:
        _group().broadcast_object_list(box, src=0)
    return box[0]


def require_same(facts: Mapping[str, str]) -> None:
    """Stop every process unless all pass the same facts: hashes or short texts, by what they describe."""
    if world_size() == 1:
        return
    everyone: list[Any] = [None] * world_size()
    _group().all_gather_object(everyone, dict(facts))
    first = everyone[0]
    for process, theirs in enumerate(everyone):
        if differing := [name for name in first | theirs if first.get(name) != theirs.get(name)]:
            raise InputError(
                f"Process {process} differs from process 0 in {', '.join(differing)}. Give every machine the "
                "same files, options and version of viewfuse."
            )


def share(batch: "Tensor") -> "Tensor":
    """Return this process's rows of a batch, whose length the number of processes must divide."""
    return batch if world_size() == 1 else batch.chunk(world_size())[rank()]


def gather(rows: "Tensor") -> "Tensor":
    """Undo `share`: join every process's rows, with the gradient flowing to this process's own."""
    if world_size() == 1:
        return rows
    import torch

    parts = [rows.new_empty(rows.shape) for _ in range(world_size())]
    _group().all_gather(parts, rows.detach().contiguous())
    parts[rank()] = rows
    return torch.cat(parts)
