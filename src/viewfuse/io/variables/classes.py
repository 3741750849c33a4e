"""Labels in the forms that files hold them."""

from typing import Any

import numpy as np

from viewfuse.data.ids import as_text

_MOST_ONE_HOT = 1_000


def as_classes(value: Any) -> np.ndarray | None:
    """Return a vector, a one-hot matrix or a cell of equal vectors as labels, and anything else as None."""
    if isinstance(value, list):
        copies: list[Any] = [as_classes(item) for item in value]
        return copies[0] if copies and all(np.array_equal(copies[0], copy) for copy in copies) else None
    if not 0 < getattr(value, "ndim", 0) <= 2 or max(value.shape) < 2 or 0 in value.shape:
        return None
    if not isinstance(value, np.ndarray):
        return as_classes(value.toarray()) if min(value.shape) <= _MOST_ONE_HOT else None
    if value.size == max(value.shape):
        vector = value.ravel()
        if vector.dtype.kind == "f" and (vector > np.floor(vector)).any():
            return None
        return as_text(vector) if vector.dtype.kind == "S" else vector
    tall = value if value.shape[0] >= value.shape[1] else value.T
    if tall.dtype.kind in "biuf" and ((tall == 1).sum(axis=1) == 1).all() and np.isin(tall, (-1, 0, 1)).all():
        return tall.argmax(axis=1)
    return None
