"""Holding a library's pool of threads to one."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any, Literal

from threadpoolctl import ThreadpoolController

_pools = cache(ThreadpoolController)


def one_thread(pool: Literal["blas", "openmp"]) -> AbstractContextManager[Any]:
    """Limit a pool for the length of a ``with`` block.

    Where small products of NumPy and torch take turns, the idle threads of each spin on the cores that the
    other needs. There NumPy is faster on one thread.
    """
    return _pools().limit(limits=1, user_api=pool)
