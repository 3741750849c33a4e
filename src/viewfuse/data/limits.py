"""Limits on the size of input, checked before anything large is allocated."""

from pathlib import Path

from viewfuse.errors import InputError

MAX_SAMPLES = 100_000_000
MAX_FEATURES = 20_000_000
MAX_VIEWS = 1_000
MAX_LINE_BYTES = 50_000_000
# A file may unpack to this many bytes, or to this multiple of its size, whichever is more.
ALWAYS_UNPACKED = 300_000_000
MAX_UNPACKING = 250

_NOT_WORTH_ASKING = 1 << 26
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def require_shape(n_samples: int, n_features: int, what: str) -> None:
    """Refuse a view with more samples or features than the limits allow."""
    for found, limit, unit in ((n_samples, MAX_SAMPLES, "samples"), (n_features, MAX_FEATURES, "features")):
        if found > limit:
            raise InputError(f"{what} has {found:,} {unit}, and the limit is {limit:,}. Use a part of it.")


def require_unpackable(n_bytes: int, file_size: int, what: str) -> None:
    """Refuse a small file that unpacks to a huge one."""
    if n_bytes > max(ALWAYS_UNPACKED, MAX_UNPACKING * file_size):
        raise InputError(
            f"{what} unpacks to at least {gigabytes(n_bytes)}, and the limit is {MAX_UNPACKING} times its "
            "size. If it really holds such data, save it uncompressed or as a sparse matrix."
        )


def require_memory(n_bytes: float, what: str, free: int | None = None) -> None:
    """Refuse a job whose ``n_bytes`` cannot fit in free memory. ``what`` is the subject of the message."""
    if n_bytes > _NOT_WORTH_ASKING and n_bytes > (room := free or free_memory()):
        raise InputError(
            f"{what} needs about {gigabytes(n_bytes)} of memory, and {gigabytes(room)} is free. "
            "Use fewer samples or features, or a machine with more memory."
        )


def free_memory() -> int:
    """Return the bytes that this process may still take, within its container's limit if it has one."""
    import psutil

    free = psutil.virtual_memory().available
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        free = min(free, max(int(limit) - psutil.Process().memory_info().rss, 0))
    return free


def gigabytes(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB"
