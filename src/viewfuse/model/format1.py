"""The migration of model files of format 1. They give the labels, embedding and confidence that they gave."""

import json
from typing import Any

import numpy as np

from viewfuse.model.landmarks import distance_column

_TRAINING_ONLY = ("temperature", "epochs", "batch_size", "learning_rate")


def migrate(
    old: dict[str, Any], stored: dict[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the description and the arrays in format 2."""
    arrays = {
        name.replace("preparation/", "preparations/", 1): x
        for name, x in stored.items()
        if name.startswith("preparation/")
    }
    arrays["schema"] = np.frombuffer(json.dumps(old["schema"]).encode(), np.uint8)
    preparations = [{**step, "angles": float(step["angles"])} for step in old["preparation"]]
    used = [at for at, name in enumerate(old["schema"]["names"]) if old["view_weights_"][name] > 0]
    widths = [
        axes.shape[1]
        if (axes := stored.get(f"preparation/{at}/axes")) is not None
        else max(1, len(stored[f"preparation/{at}/columns"]))
        for at in used
    ]
    network = {name.removeprefix("network/"): x for name, x in stored.items() if name.startswith("network/")}
    params, is_default = dict(old["params"]), old["method"] == "NeighborFusion"
    if is_default:
        params = {name: value for name, value in params.items() if name not in _TRAINING_ONLY}
        for v, (at, width) in enumerate(zip(used, widths, strict=True)):
            arrays[f"preparations/{at}/shift"] = network["centre"][v, :width]
            preparations[at]["scale"] = float(network["scale"][v, 0])
        network = _default_network(network, widths)
    arrays |= {f"state/{name}": x for name, x in network.items()}

    n_each, k, n_dimensions = stored["centres/points"].shape
    arrays["centres/points"] = stored["centres/points"].reshape(-1, n_dimensions)
    arrays["centres/levels"] = np.tile(np.arange(k), (1, n_each))

    # The clusters' means serve as landmarks, with the limit at which samples were flagged.
    means = np.split(stored["envelope/means"], np.cumsum(widths)[:-1], axis=1)
    median, high = stored["envelope/limits"][:2]
    scales = np.array([preparations[at].get("scale", 1.0) for at in used])
    limits = np.square(scales * (median + 1.5 * np.maximum(high - median, 0.1 * median + 1e-3)))
    columns = []
    for v, at in enumerate(used):
        columns.append((means[v] - arrays.get(f"preparations/{at}/shift", 0)) * scales[v])
        columns.append(distance_column(stored["envelope/usual_reach"][:, v], preparations[at]["limit"]))
    arrays["landmarks/points"] = np.column_stack(columns).astype(np.float32)
    arrays["landmarks/view_limits"] = limits
    weights = [weight for weight in old["view_weights_"].values() if weight > 0]

    notes = {name: old[f"{name}_"] for name in ("seed", "history", "view_notices", "notices")}
    notes |= {
        "learned_k": old["network_k_"],
        "k_evidence": old["k_evidence"],
        "own_encoders": old["own_encoders"],
    }
    return {
        "method": old["method"],
        "params": params,
        "weights": old["view_weights_"],
        "needs_all_views": not is_default,
        "names": None,
        "notes": notes,
        "fitted_format": 1,
        "preparations": preparations,
        "centres": old["centres"],
        "landmarks": {"limit": float(np.average(limits, weights=weights))},
        "shifts": {},
    }, arrays


def _default_network(stacked: dict[str, np.ndarray], widths: list[int]) -> dict[str, np.ndarray]:
    """Take apart the views' layers, which were padded to one width and stacked."""
    state = {"unit_codes": np.ones(1, np.uint8)}
    for v, width in enumerate(widths):
        state |= {
            f"{v}/hidden": stacked["hidden"][v, :width],
            f"{v}/hidden_bias": stacked["hidden_bias"][v, 0],
            f"{v}/output": stacked["output"][v],
            f"{v}/output_bias": stacked["output_bias"][v, 0],
            f"{v}/linear": np.zeros((width, stacked["output"].shape[2]), np.float32),
        }
    return state
