"""Values as strict JSON can hold them."""

import math
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any


def as_json(value: Any) -> Any:
    """Return dicts, lists, text and numbers. What is not finite is None, and other objects are only named."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [as_json(item) for item in value]
    if isinstance(value, slice):
        return {"slice": as_json([value.start, value.stop, value.step])}
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, PurePath):
        return str(value)
    return value if isinstance(value, str | int | None) else f"<{type(value).__name__}>"
