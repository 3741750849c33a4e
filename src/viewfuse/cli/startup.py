"""Starting quickly. Imports are most of a small job's time.

This changes the whole process, so it is for the program alone, and never for a caller of the library.
"""

import atexit
import gc
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader
from types import ModuleType

# scikit-learn and SciPy import these, for about half a second, and seldom use them.
_SELDOM_USED = {"scipy.stats", "numpy.f2py", "numpy.testing"}


class _Deferrer:
    """Has a module that is seldom used run only once something is asked of it."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _SELDOM_USED else None
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec


def hasten() -> None:
    """Defer needless imports, and spare the collector the million lasting objects that the others make."""
    sys.meta_path.insert(0, _Deferrer)
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
