"""Turning a fitted estimator into the content of a model file, and back."""

import json
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from scipy import sparse

from viewfuse import modelfile
from viewfuse.clustering import Centres
from viewfuse.data import Schema, Views
from viewfuse.errors import InputError
from viewfuse.insight.novelty import Envelope
from viewfuse.preprocessing import RECIPES, Preparation
from viewfuse.training import pick_device, seeded

if TYPE_CHECKING:
    from viewfuse.estimator.base import MultiViewClusterer

# These belong to one run on one machine, or are code.
_NOT_SAVED = ("device", "verbose", "checkpoint_dir", "callback", "encoders")
_PLAIN_ATTRIBUTES = ("seed_", "network_k_", "view_weights_", "history_", "view_notices_", "notices_")


def pack(model: "MultiViewClusterer") -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the model's description and arrays."""
    arrays = {f"network/{name}": x.cpu().numpy() for name, x in model.network_.state_dict().items()}

    def split(prefix: str, part: Any) -> dict[str, Any]:
        """Move a dataclass's arrays to ``arrays`` and return its other fields."""
        content = {field.name: getattr(part, field.name) for field in fields(part)}
        arrays.update({f"{prefix}/{name}": x for name, x in content.items() if isinstance(x, np.ndarray)})
        return {name: x for name, x in content.items() if not isinstance(x, np.ndarray)}

    params = {name: value for name, value in model.get_params(deep=False).items() if name not in _NOT_SAVED}
    description = {
        "method": type(model).__name__,
        "params": params,
        "own_encoders": getattr(model, "encoders", None) is not None,
        "schema": model.schema_.to_json(),
        "preparation": [
            split(f"preparation/{at}", step) for at, step in enumerate(model.preparation_.values())
        ],
        "centres": split("centres", model.centres_),
        "envelope": split("envelope", model.envelope_),
        "k_evidence": list(model.k_evidence_.items()),
        **{name: getattr(model, name) for name in _PLAIN_ATTRIBUTES},
    }
    return json.loads(json.dumps(description, default=_as_json)), arrays


def _as_json(value: Any) -> Any:
    if isinstance(value, slice):
        return {"slice": [value.start, value.stop, value.step]}
    if isinstance(value, np.random.RandomState):
        return None
    return np.asarray(value).tolist() if hasattr(value, "__array__") else list(value)


def restore(
    path: str | Path, class_named: Callable[[str], "type[MultiViewClusterer]"], params: dict[str, Any]
) -> "MultiViewClusterer":
    """Return the estimator in a model file, with ``params`` in place of the saved settings."""
    description, arrays = modelfile.read(path)
    if description.get("own_encoders") and params.get("encoders") is None:
        raise InputError(
            f"{path}: this model was built with encoders of your own, and a model file holds no code. "
            "Open it in Python with viewfuse.load(path, encoders=[...]), giving modules of the same shape."
        )
    try:
        model = _unpack(class_named(description["method"]), description, arrays, params.get("encoders"))
    except (LookupError, TypeError, ValueError, RuntimeError, AttributeError, OverflowError) as error:
        raise modelfile.damaged(path, error) from error
    model.set_params(**params).check_params()
    model.network_.to(pick_device(model.device))
    return model


def _unpack(
    method: "type[MultiViewClusterer]",
    description: dict[str, Any],
    arrays: dict[str, np.ndarray],
    encoders: Any,
) -> "MultiViewClusterer":
    def under(prefix: str) -> dict[str, Any]:
        return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}

    params: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in description["params"].items()
        if name not in _NOT_SAVED
    }
    if params["view_columns"]:
        params["view_columns"] = {
            name: slice(*columns["slice"]) if isinstance(columns, dict) else columns
            for name, columns in params["view_columns"].items()
        }
    model = method(**params, **({} if encoders is None else {"encoders": encoders}))
    model.check_params()
    model.__dict__.update({name: description[name] for name in _PLAIN_ATTRIBUTES})
    model.schema_ = Schema.from_json(description["schema"])
    model.k_evidence_ = dict(description["k_evidence"])
    model.preparation_ = {
        name: Preparation(**description["preparation"][at], **under(f"preparation/{at}/"))
        for at, name in enumerate(model.schema_.names)
    }
    model.centres_ = Centres(**description["centres"], **under("centres/"))
    model.envelope_ = Envelope(**description["envelope"], **under("envelope/"))
    if not all(step.recipe in RECIPES for step in model.preparation_.values()):
        raise ValueError("it names an unknown preparation")

    # Shapes are compared without memory first, so a file cannot ask for more than it holds.
    state = {name: torch.from_numpy(x) for name, x in under("network/").items()}
    with torch.device("meta"):
        declared = model._blank_network().state_dict()
    if {name: x.shape for name, x in declared.items()} != {name: x.shape for name, x in state.items()}:
        raise ValueError("its layers are not of the sizes that its settings declare")
    with seeded(0, torch.device("cpu")):
        model.network_ = model._blank_network()
    model.network_.load_state_dict(state)
    model.network_.eval()
    # Placing one sample shows that all the other arrays fit together.
    blank = {
        name: sparse.csr_array((1, width))
        for name, width in zip(model.schema_.names, model.schema_.widths, strict=True)
    }
    model._place(Views(blank), None)
    return model
