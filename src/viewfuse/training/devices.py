"""Where training runs, in what precision, and with which random numbers."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from viewfuse import distributed
from viewfuse.errors import InputError


def pick_device(name: str) -> torch.device:
    """Return the device for ``auto``, ``cpu`` or ``cuda``. Under torchrun each process has its own GPU."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise InputError('The device is "cuda", but torch finds no CUDA device here. Use "cpu" or "auto".')
    if distributed.world_size() > 1:
        torch.cuda.set_device(distributed.local_rank())
    return torch.device("cuda", torch.cuda.current_device())


def has_bfloat16(device: torch.device) -> bool:
    """Return whether the device multiplies bfloat16 matrices in hardware."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


@contextmanager
def threads_for(multiply_adds: int) -> Iterator[None]:
    """Use one thread for steps so small that threads would only wait, slowly so on a busy machine."""
    before = torch.get_num_threads()
    if before == 1 or multiply_adds > 20_000_000:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed the global generators, which layers draw weights and dropout from, and restore them after."""
    gpus = [device.index] if device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        for index in gpus:
            torch.cuda.default_generators[index].manual_seed(seed)
        yield
