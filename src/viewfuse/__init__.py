"""Find the groups in samples that were measured in several ways.

Names are imported on first use, so that ``import viewfuse`` loads neither torch nor pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from viewfuse.api import cluster as cluster
    from viewfuse.data import Views as Views
    from viewfuse.errors import InputError as InputError
    from viewfuse.errors import TrainingError as TrainingError
    from viewfuse.errors import ViewfuseWarning as ViewfuseWarning
    from viewfuse.io import read as read
    from viewfuse.methods import load as load
    from viewfuse.methods.base import MultiViewClusterer as MultiViewClusterer
    from viewfuse.methods.moriran import MORIRAN as MORIRAN
    from viewfuse.methods.neighbor import NeighborFusion as NeighborFusion
    from viewfuse.methods.thcrl import THCRL as THCRL
    from viewfuse.report.singlecell import annotate as annotate
    from viewfuse.result import Result as Result

__version__ = "0.3.0"

_HOMES = {
    "InputError": "errors",
    "TrainingError": "errors",
    "ViewfuseWarning": "errors",
    "Views": "data",
    "read": "io",
    "load": "methods",
    "MultiViewClusterer": "methods.base",
    "NeighborFusion": "methods.neighbor",
    "THCRL": "methods.thcrl",
    "MORIRAN": "methods.moriran",
    "Result": "result",
    "annotate": "report.singlecell",
    "cluster": "api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'viewfuse' has no attribute {name!r}")
    return getattr(import_module(f"viewfuse.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
