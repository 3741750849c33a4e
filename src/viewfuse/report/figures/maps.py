"""Maps of the samples."""

from typing import Any

import numpy as np
import pandas as pd

from viewfuse.report import layout
from viewfuse.report.colouring import MOST_KEYS, Colouring
from viewfuse.report.content import Content
from viewfuse.report.plot import PALE, Plot, Trace, legend_key, plain, titled, translucent

MOST_VECTOR = 5000  # more dots than this are slow as separate shapes
_BATCH_SAMPLES = 1000
_AXIS = {"visible": False, "range": [-0.04 * layout.EXTENT, 1.04 * layout.EXTENT]}


def frame(content: Content) -> Plot:
    """Return the map without its dots, which the page draws in whatever colours the reader asks for."""
    look = {"height": 600, "xaxis": _AXIS, "yaxis": _AXIS, "legend": titled("cluster")}
    return Plot("Map of the samples", [], look)


def sample_map(content: Content) -> Plot:
    """Return the map as the page first shows it."""
    plot, clusters, found = frame(content), content.clusters, content.found
    for cluster, (title, colour) in enumerate(zip(content.titles, clusters.colours, strict=True)):
        rows = np.flatnonzero(clusters.values == cluster)
        trace = {
            **_dots(content.positions[rows], colour, dot_size(len(clusters.values))),
            "type": "scattergl" if len(clusters.values) > MOST_VECTOR else "scatter",
            "name": plain(title, 24),
            "text": [plain(name, 80) for name in found.sample_ids[rows]],
            "customdata": found.assignment.confidence[rows],
            "hovertemplate": "%{text}<br>confidence %{customdata:.2f}",
            "showlegend": found.n_clusters <= MOST_KEYS,
        }
        plot.traces.append(trace)
    plot.layout["annotations"] = numbers(content.positions, clusters)
    return plot


def dot_size(n_samples: int) -> float:
    """Return a diameter at which so many dots neither vanish nor merge."""
    return float(np.clip(14 - 2.5 * np.log10(n_samples), 2, 9))


def numbers(positions: np.ndarray, level: Colouring) -> list[dict[str, Any]]:
    """Write each cluster's number by its most central sample, so that colour is never the only clue."""
    many = len(level.colours) > MOST_KEYS
    look = {"showarrow": False, "yshift": 11, "font": {"size": 11 if many else 15}, "borderpad": 0}
    written = []
    for cluster in np.unique(level.values[level.values >= 0]):
        members = positions[level.values == cluster]
        x, y = members[np.square(members - np.median(members, axis=0)).sum(axis=1).argmin()]
        text = f"<b>{cluster}</b>"
        written.append(
            {
                "x": x,
                "y": y,
                "text": text,
                "name": str(cluster),
                "bgcolor": translucent("#FFFFFF", 0.88),
                **look,
            }
        )
    return written


def batches(content: Content) -> Plot:
    """Map the same samples from their prepared views and from the corrected embedding."""
    found = content.found
    batch = next(fact for fact in content.facts if fact.key == "batch")
    names, mixing = batch.categories or [], found.diagnosis.mixing
    assert mixing is not None
    rows = layout.draw(np.where(content.clusters.values >= 0, batch.values + 1, -1), _BATCH_SAMPLES, 5)
    rows = np.random.default_rng(0).permutation(rows)  # so that no batch is drawn over the others
    joined = found.model.model_.prepare(found.data[rows]).joined
    maps = layout.sample_map(joined, np.zeros(len(rows), int)), content.positions[rows]
    colours = np.array([*batch.colours, PALE])[batch.values[rows]]
    hover = {
        "text": [plain([*names, "unknown"][code], 40) for code in batch.values[rows]],
        "hoverinfo": "text",
    }
    traces = [
        {**_dots(places, colours, dot_size(len(rows)) - 2), **hover, "xaxis": axis, "showlegend": False}
        for places, axis in zip(maps, ("x", "x2"), strict=True)
    ]
    if len(names) <= MOST_KEYS:
        traces += map(legend_key, names, batch.colours)
    shown = {"visible": True, "showticklabels": False, "showgrid": False, "showline": True, "linecolor": PALE}
    before, after = (
        {**_AXIS, **shown, "title": {"text": f"{when} correction<br>mixing {score:.2f}"}}
        for when, score in (("before", mixing.before), ("after", mixing.after))
    )
    look = {
        "height": max(380, 60 + 19 * min(len(names), MOST_KEYS)),
        "xaxis": {**before, "domain": [0, 0.47]},
        "xaxis2": {**after, "domain": [0.53, 1]},
        "yaxis": _AXIS,
        "legend": titled(batch.name),
    }
    sizes = np.bincount(batch.values[batch.values >= 0], minlength=len(names))
    values = pd.DataFrame({"samples": [f"{size:,}" for size in sizes]}, pd.Index(names, name=batch.name))
    return Plot("Batches before and after correction", traces, look, values)


def _dots(places: np.ndarray, colours: Any, size: float) -> Trace:
    marker = {"color": colours, "size": size}
    return {"type": "scatter", "mode": "markers", "x": places[:, 0], "y": places[:, 1], "marker": marker}
