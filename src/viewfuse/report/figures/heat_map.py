"""The heat map of samples by markers, under tracks for the clusters and the facts."""

import numpy as np
import pandas as pd

from viewfuse.report.colouring import Colouring
from viewfuse.report.content import Content
from viewfuse.report.layout import draw
from viewfuse.report.plot import (
    DIVERGING,
    INK,
    PALE,
    Pick,
    Plot,
    Trace,
    colour_bar,
    label_width,
    legend_key,
    plain,
    rows_axis,
    ticks,
    titled,
)

MOST_SAMPLES = 500  # about a pixel each on a printed page
_LEAST_SHARE = 0.06  # a smaller cluster is drawn wider, to make room for its number
_MOST_TRACKS = 4
_MOST_KEYS = 24  # the legend's entries and titles that fit beside the colour bar
_GREYS = ((0.0, "#E8EBEF"), (1.0, INK))


def samples_by_markers(content: Content, part: range) -> Plot | None:
    """Draw a column for each sample, cluster by cluster, and a row for each marker, view by view."""
    found, labels = content.found, content.clusters.values
    markers = content.drawn_markers(part)
    if markers.empty:
        return None
    markers = markers.iloc[np.argsort(found.views.index.get_indexer(markers["view"]), kind="stable")]
    inside = np.where(np.isin(labels, part), labels, -1)
    rows = draw(inside, MOST_SAMPLES, MOST_SAMPLES // len(part) // 2)
    rows = rows[np.lexsort((content.levels[-1].values[rows], labels[rows]))]
    values = pd.DataFrame(content.marker_values(markers, rows))
    scores = ((values - values.mean()) / values.std().replace(0, 1)).round(2).to_numpy().T
    present, starts, sizes = np.unique(labels[rows], return_index=True, return_counts=True)
    spans = np.maximum(sizes, _LEAST_SHARE * len(rows))
    edges = np.r_[0, np.repeat(spans / sizes, sizes).cumsum()].round(2)

    tracks = [content.clusters, *_tracks(content)]
    names = [*(track.name for track in tracks), *markers["name"]]
    # Half a row parts the tracks from the markers, and each view from the next.
    views = pd.factorize(markers["view"])[0]
    heights = np.arange(len(names)) + 0.5 * np.r_[np.zeros(len(tracks)), views + 1]
    traces = [trace for at, track in enumerate(tracks) for trace in _track(track, rows, edges, at)]
    for view in range(views.max() + 1):
        cells = {"z": scores[views == view], "y0": heights[len(tracks) :][views == view][0], "dy": 1}
        hover = {"hovertemplate": "%{y}: %{z}<extra></extra>", "hoverongaps": False}
        traces.append({"type": "heatmap", "x": edges, "coloraxis": "coloraxis", **cells, **hover})

    line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": "white", "width": 2}}
    n_keys = sum(trace["type"] == "scatter" for trace in traces) + len(tracks)
    bar = colour_bar("z-score", 110, y=0, yanchor="bottom")
    layout = {
        "height": max(60 + 15 * heights[-1], 200 + 21 * n_keys),
        "xaxis": titled(
            f"{len(rows):,} samples, by cluster",
            **ticks(present.tolist(), edges[starts] + spans / 2),
            tickangle=0,
            side="top",
            range=[0, edges[-1]],
        ),
        "yaxis": {**rows_axis(names), "tickvals": heights, "range": [heights[-1] + 0.5, -0.5]},
        "coloraxis": {"colorscale": DIVERGING, "cmin": -2.5, "cmax": 2.5, "colorbar": bar},
        "shapes": [{**line, "x0": edge, "x1": edge} for edge in edges[starts[1:]]],
        "legend": {"tracegroupgap": 4},
    }
    picks: dict[str, list[Pick]] = {
        "x": [("cluster", cluster) for cluster in present],
        "y": [(key, None) for key in (*(track.key for track in tracks), *markers["key"])],
    }
    widths = (label_width(names) + 80 + max(180, 24 * len(part)), 1100)
    return Plot(f"Heat map of samples by markers{content.suffix(part)}", traces, layout, None, widths, picks)


def _tracks(content: Content) -> list[Colouring]:
    """Return the first facts whose categories the legend has room for."""
    chosen: list[Colouring] = []
    room = _MOST_KEYS
    for fact in content.facts:
        if (needed := 1 + (len(fact.colours) or 2)) <= room and len(chosen) < _MOST_TRACKS:
            chosen.append(fact)
            room -= needed
    return chosen


def _track(track: Colouring, rows: np.ndarray, edges: np.ndarray, at: int) -> list[Trace]:
    """Return a strip of colour, and its entries in the legend. What is unknown stays blank."""
    values = track.values[rows].astype(float)
    if track.categories is None:
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        scale, keys = list(_GREYS), [(f"{low:.4g}", _GREYS[0][1]), (f"{high:.4g}", _GREYS[1][1])]
        texts = [f"{value:.6g}" for value in values]
    else:
        values[values < 0] = np.nan
        colours = track.colours or [PALE]
        low, high = -0.5, len(colours) - 0.5
        scale = [((step + end) / len(colours), hue) for step, hue in enumerate(colours) for end in (0, 1)]
        keys = [] if track.key == "cluster" else list(zip(track.categories, track.colours, strict=True))
        texts = [plain(track.categories[code], 40) if code >= 0 else "" for code in track.values[rows]]
    strip = {
        "type": "heatmap",
        "z": [values],
        "x": edges,
        "y": [at - 0.42, at + 0.42],
        "text": [texts],
        "hovertemplate": f"{plain(track.name, 40)}: %{{text}}<extra></extra>",
        "hoverongaps": False,
        "colorscale": scale,
        "zmin": low,
        "zmax": high,
        "showscale": False,
    }
    group = {"legendgroup": track.key, "legendgrouptitle": {"text": plain(track.name, 24)}}
    return [strip, *(legend_key(name, colour, "square", **group) for name, colour in keys)]
