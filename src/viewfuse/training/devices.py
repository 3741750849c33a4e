"""Where training runs, in what precision, and with which random numbers."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from viewfuse import distributed
from viewfuse.errors import InputError, TrainingError


def pick_device(name: str) -> torch.device:
    """Return the device for ``auto``, ``cpu``, ``cuda``, ``cuda:N`` or ``mps``.

    ``auto`` is CUDA where torch finds it, and else the CPU. Under torchrun each process has its own GPU.
    """
    kind, _, number = name.partition(":")
    if kind == "cpu" or (kind == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    kind = "cuda" if kind == "auto" else kind
    if not (torch.backends.mps if kind == "mps" else torch.cuda).is_available():
        raise InputError(
            f'The device is "{name}", but torch finds no {kind.upper()} device here. Use "cpu" or "auto".'
        )
    if distributed.world_size() > 1:
        return _own_gpu(name)
    if kind == "mps":
        return torch.device("mps")
    if number and int(number) >= (count := torch.cuda.device_count()):
        raise InputError(f'The device is "{name}", but torch finds {count} GPU(s) here, numbered from 0.')
    return torch.device("cuda", int(number) if number else torch.cuda.current_device())


def _own_gpu(name: str) -> torch.device:
    if name == "mps":
        raise InputError('Processes cannot train together on "mps". Start one process, or use "cpu".')
    n_processes, n_gpus = distributed.local_size(), torch.cuda.device_count()
    if n_processes > n_gpus:
        raise InputError(
            f"There are {n_processes} processes on this machine and {n_gpus} GPU(s), and each process needs "
            f'its own. Give torchrun --nproc-per-node {n_gpus}, or use the device "cpu".'
        )
    if name not in ("auto", "cuda"):
        raise InputError(
            f'Under torchrun each process takes its own GPU, so the device cannot be "{name}". Use "cuda", '
            "and pick the GPUs with CUDA_VISIBLE_DEVICES."
        )
    torch.cuda.set_device(distributed.local_rank())
    return torch.device("cuda", distributed.local_rank())


def has_bfloat16(device: torch.device) -> bool:
    """Return whether the device is known to multiply bfloat16 matrices in hardware."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type != "cpu":
        return False
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()  # all that an older torch has


@contextmanager
def working_on(device: torch.device) -> Iterator[None]:
    """Run a block in float32 whatever the caller's default dtype and autocast, and explain a full GPU."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with torch.autocast(device.type, enabled=False):
            yield
    except RuntimeError as error:
        # Only CUDA's allocator raises torch.OutOfMemoryError. Its driver and Apple's raise plain errors.
        if device.type == "cpu" or "out of memory" not in str(error):
            raise
        raise TrainingError(
            f'The GPU "{device}" ran out of memory. It holds the network, a batch and all training samples: '
            'lower max_samples or batch_size, take the compact size, or use the device "cpu".'
        ) from error
    finally:
        torch.set_default_dtype(before)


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
    gpus = [] if device.type == "cpu" else [device.index or 0]
    with torch.random.fork_rng(devices=gpus, device_type=device.type if gpus else "cuda"):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.default_generators[device.index].manual_seed(seed)
        elif device.type == "mps":
            torch.mps.manual_seed(seed)
        yield
