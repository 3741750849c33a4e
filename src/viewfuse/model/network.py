"""The default method's network, in NumPy: one hidden layer for each view."""

from collections.abc import Mapping

import numpy as np

from viewfuse.prepare import Prepared
from viewfuse.prepare.columns import unit_rows


def hidden_layer(view: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Return the rectified features of a standard view."""
    features = view @ weights
    features += bias
    return np.maximum(features, 0, out=features)


def embed(state: Mapping[str, np.ndarray], views: Prepared) -> np.ndarray:
    """Return the weighted sum of the codes of each sample's views, at unit length.

    ``state`` has, for view number v, the layers ``v/hidden``, ``v/hidden_bias``, ``v/output``,
    ``v/output_bias`` and ``v/linear``. Where ``unit_codes`` is set, each code gets unit length first.
    """
    total = np.zeros((len(views), len(state["0/output_bias"])), np.float32)
    for v, (view, has, weight) in enumerate(zip(views.standard, views.present.T, views.weights, strict=True)):
        code = hidden_layer(view, state[f"{v}/hidden"], state[f"{v}/hidden_bias"]) @ state[f"{v}/output"]
        code += view @ state[f"{v}/linear"] + state[f"{v}/output_bias"]
        total += (unit_rows(code) if state["unit_codes"] else code) * (np.float32(weight) * has[:, None])
    return unit_rows(total)
