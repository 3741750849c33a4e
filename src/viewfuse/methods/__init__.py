"""The table of methods. It imports no torch, so that the command line can list them at once."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewfuse.errors import InputError, unknown

if TYPE_CHECKING:
    from viewfuse.estimator import MultiViewClusterer


@dataclass(frozen=True)
class Method:
    """A method's class, which lives in the module that is named like its key in `METHODS`."""

    class_name: str
    summary: str


METHODS = {
    "neighbor": Method("NeighborFusion", "fast, weighs the views, takes missing ones"),
    "thcrl": Method("THCRL", "autoencoders, UNet fusion and neighbour-aware contrast"),
    "moriran": Method("MORIRAN", "residual fusion with instance and class contrast"),
}


def method_class(name: str) -> "type[MultiViewClusterer]":
    """Return the estimator class of a method in `METHODS`."""
    if name not in METHODS:
        raise unknown("method", name, METHODS)
    return getattr(import_module(f"{__name__}.{name}"), METHODS[name].class_name)


def make(method: str = "neighbor", *, compact: bool = False, **params: Any) -> "MultiViewClusterer":
    """Return an unfitted estimator, refusing settings that the method lacks or that are out of range."""
    estimator = method_class(method)
    if compact and not hasattr(estimator, "compact"):
        raise InputError(f"{estimator.__name__} has no compact size: it is small already.")
    model = (estimator.compact() if compact else estimator()).set_params(**params)
    model.check_params()
    return model


def load(path: str | Path, **params: Any) -> "MultiViewClusterer":
    """Open a model that ``save`` wrote. No code from the file runs.

    Parameters
    ----------
    path : path
    **params
        Settings that replace the saved ones: ``device``, or the ``encoders`` that a MORIRAN was built with.
    """
    from viewfuse.estimator.storage import restore

    names = {entry.class_name: name for name, entry in METHODS.items()}
    return restore(path, lambda class_name: method_class(names[class_name]), params)
