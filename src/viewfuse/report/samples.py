"""The data about single samples that the page holds, packed small."""

import base64
import json
import zlib
from typing import Any

import numpy as np
import pandas as pd

from viewfuse.report import tables
from viewfuse.report.colouring import MOST_KEYS, Colouring
from viewfuse.report.content import Content
from viewfuse.report.figures.maps import MOST_VECTOR, dot_size, numbers
from viewfuse.report.layout import draw
from viewfuse.report.plot import GRADIENT, PALE, colour_bar

# With plotly's 4.7 MB, this keeps the report of 100,000 samples under 12 MB.
_BYTES = 6_800_000
_BYTES_PER_SAMPLE = 50  # a larger study gets more
_BYTES_PER_CLUSTER = 1500  # its row in the table of its level
_MARKER_VALUES = 1_200_000
_LEAST_FOR_FACTS = 500_000  # even where hundreds of clusters have taken all the room
_STEPS = 254  # a marker's value is one byte, and 255 is unknown


def sample_data(content: Content, taken: int) -> dict[str, Any]:
    """Return what ``scripts/samples.js`` reads, within the room that figures of ``taken`` bytes leave.

    ``left_out`` names the facts that did not fit.
    """
    found, assignment = content.found, content.found.assignment
    flags = pd.Categorical(assignment.flags)
    data: dict[str, Any] = {
        "ids": _packed(found.sample_ids.tolist()),
        "x": _packed(content.positions[:, 0].tolist()),
        "y": _packed(content.positions[:, 1].tolist()),
        "names": found.names,
        "flags": _column(Colouring("flag", "flag", flags.codes, flags.categories.tolist())),
        "levels": [
            {**_column(level), "numbers": numbers(content.positions, level)} for level in content.levels
        ],
        "confidence": _column(
            Colouring("confidence", "confidence", assignment.confidence.astype(float).round(3))
        ),
        "look": {
            "dot": dot_size(len(flags)),
            "gradient": GRADIENT,
            "pale": PALE,
            "bar": colour_bar("", 240, "right"),
            "mostKeys": MOST_KEYS,
            "mostVector": MOST_VECTOR,
        },
        "formula": tables.FORMULA,
        "number": tables.NUMBER,
        "facts": [],
        "left_out": [],
    }
    room = max(_BYTES, _BYTES_PER_SAMPLE * len(flags)) - taken - len(str(data))
    room -= _BYTES_PER_CLUSTER * sum(len(level.colours) for level in content.levels)
    markers = _markers(content, int(np.clip(room // 3, _MARKER_VALUES // 4, _MARKER_VALUES)))
    data |= markers
    room = max(room - len(str(markers)), _LEAST_FOR_FACTS)
    for fact in content.facts:
        column = _column(fact)
        if len(column["packed"]) <= room:
            room -= len(column["packed"])
            data["facts"].append(column)
        else:
            data["left_out"].append(fact.name)
    return data


def _column(colouring: Colouring) -> dict[str, Any]:
    if colouring.categories is None:
        values = _rounded(colouring.values).astype(object)
        values[~np.isfinite(colouring.values)] = None
        fields: dict[str, Any] = {"values": values.tolist()}
    else:
        fields = {"values": colouring.values.tolist(), "categories": colouring.categories}
        fields["colours"] = colouring.colours
    return {"key": colouring.key, "name": colouring.name, "packed": _packed(fields)}


def _rounded(values: np.ndarray) -> np.ndarray:
    """Keep seven significant digits, and every digit before the point."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** np.clip(6 - np.floor(np.log10(np.abs(values))), 0, None)
        return np.where(scale <= 1e22, np.round(values * scale) / scale, values)  # larger powers are inexact


def _markers(content: Content, n_values: int) -> dict[str, Any]:
    """Return the named markers' values in as many samples as make about ``n_values`` in all."""
    markers = content.markers.drop_duplicates("key")
    size = n_values // max(len(markers), 1)
    rows = draw(content.clusters.values, size, size // content.found.n_clusters // 4)
    columns = []
    for marker, values in zip(markers.itertuples(), content.marker_values(markers, rows).T, strict=True):
        known = values[np.isfinite(values)]
        low, high = np.percentile(known, [1, 99]) if len(known) else (0, 0)
        if low == high:  # a rare feature
            low, high = known.min(initial=low), known.max(initial=high)
        steps = np.nan_to_num(((values - low) / (high - low or 1)).clip(0, 1) * _STEPS, nan=_STEPS + 1)
        packed = _compressed(steps.round().astype(np.uint8).tobytes())
        columns.append({"key": marker.key, "name": marker.name, "range": [low, high], "packed": packed})
    return {"markers": columns, "marker_rows": _packed(rows.tolist()), "n_marker_rows": len(rows)}


def _packed(value: Any) -> str:
    return _compressed(json.dumps(value, separators=(",", ":")).encode())


def _compressed(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 4)).decode()
