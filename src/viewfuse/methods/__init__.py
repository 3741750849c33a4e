"""The table of methods, and opening their model files. Nothing heavy is imported until it is needed."""

from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewfuse.errors import InputError, unknown

if TYPE_CHECKING:
    from viewfuse.methods.base import MultiViewClusterer
    from viewfuse.model import Model
    from viewfuse.model.file import Content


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


def method_class(method: Any) -> "type[MultiViewClusterer]":
    """Return the estimator class of a name in `METHODS`, of a class or of an instance."""
    if isinstance(method, str):
        if method not in METHODS:
            raise unknown("method", method, METHODS)
        return getattr(import_module(f"{__name__}.{method}"), METHODS[method].class_name)
    from viewfuse.methods.base import MultiViewClusterer

    found = method if isinstance(method, type) else type(method)
    if not issubclass(found, MultiViewClusterer):
        raise InputError(
            f"A method is {', '.join(METHODS)} or a subclass of MultiViewClusterer, not {found.__name__}."
        )
    return found


def make(
    method: Any = "neighbor", *, compact: bool = False, as_printed: bool = False, **params: Any
) -> "MultiViewClusterer":
    """Return an unfitted estimator, refusing settings that the method lacks or that are out of range."""
    from sklearn.base import clone

    estimator: Any = method_class(method)
    for preset, wanted in (("compact", compact), ("as_printed", as_printed)):
        if wanted and not (hasattr(estimator, preset) and isinstance(method, str | type)):
            raise InputError(
                f"{estimator.__name__} has no {preset} form here. That is for thcrl and moriran."
            )
    if as_printed:
        model = estimator.as_printed(compact=compact)
    else:
        model = (
            estimator.compact()
            if compact
            else estimator()
            if isinstance(method, str | type)
            else clone(method)
        )
    model.set_params(**params).check_params()
    return model


def load(path: str | Path, **params: Any) -> "MultiViewClusterer":
    """Open a model that ``save`` wrote. No code from the file runs.

    Parameters
    ----------
    path : path
    **params
        Settings that replace the saved ones: ``device``, or the ``encoders`` that it was built with.
    """
    from viewfuse.model import file

    return _estimator(path, file.read(path), params)


def open_model(path: str | Path, device: str = "auto") -> "Model":
    """Open a model file only to place samples. For the default method, that needs no scikit-learn."""
    from viewfuse.model import file, network

    content = file.read(path)
    if content.description["method"] != METHODS["neighbor"].class_name:
        return _estimator(path, content, {"device": device}).model_
    with file.checked(path):
        return content.model(partial(network.embed, content.state))


def _estimator(path: str | Path, content: "Content", params: dict[str, Any]) -> "MultiViewClusterer":
    from viewfuse.model.file import checked

    notes = content.description["notes"]
    if notes.get("own_encoders") and params.get("encoders") is None:
        raise InputError(
            f"{path}: this model was built with encoders of your own, and a model file holds no code. "
            "Open it in Python with viewfuse.load(path, encoders=[...]), giving modules of the same shape."
        )
    method = _class_named(content.description["method"], path)
    with checked(path):
        estimator = method(**method.saved_params(content.params))
        estimator.check_params()
    estimator.set_params(**params).check_params()
    with checked(path):
        shares = content.description["weights"].values()
        widths = [step.width for step, share in zip(content.preparations, shares, strict=True) if share > 0]
        estimator.model_ = content.model(estimator.embedder(content.state, widths, notes["learned_k"]))
    return estimator


def _class_named(name: str, path: str | Path) -> "type[MultiViewClusterer]":
    """Return one of our methods, or the latest subclass of that name. A file never causes an import."""
    from viewfuse.methods.base import MultiViewClusterer

    for key, entry in METHODS.items():
        if entry.class_name == name:
            return method_class(key)
    known: list[type[MultiViewClusterer]] = [MultiViewClusterer]
    for parent in known:
        known += parent.__subclasses__()
    for found in reversed(known):
        if found.__name__ == name:
            return found
    raise InputError(
        f'{path}: this model was made by the method "{name}", which is not part of viewfuse. In Python, '
        "import or define that class before you call viewfuse.load."
    )
