"""The figures of the report, which a notebook can show too."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from viewfuse.report.page import DIVERGING, GREY, SEQUENTIAL, colour, figure, plain
from viewfuse.report.sample_map import MOST_COLOURINGS, map_figure
from viewfuse.report.summary import UNSTABLE, runners_up

if TYPE_CHECKING:
    from viewfuse.result import Result

MOST_LABELS = 200
_BLUE, _ORANGE, _LIGHT_BLUE = colour(0), colour(5), colour(4)


def figures(found: Result) -> dict[str, go.Figure]:
    """Return, by name, every figure that there is something to draw for."""
    several = found.n_clusters > 1
    makers: list[tuple[str, Callable[[Result], go.Figure], object]] = [
        ("map", map_figure, True),
        ("sizes", _sizes, True),
        ("stability", _stability, several),
        ("k", _evidence, found.k_evidence),
        ("shares", _shares, True),
        ("separation", _separation, several),
        ("markers", _markers, len(found.markers)),
        ("associations", _associations, several and len(found.associations)),
        ("confusion", _confusion, found.truth is not None),
        ("training", _training, found.history),
    ]
    return {name: make(found) for name, make, wanted in makers if wanted}


def _cluster_axis(n_clusters: int) -> dict[str, Any]:
    step = 1 if n_clusters <= 20 else 5 * -(-n_clusters // 100)
    return {"title": {"text": "cluster"}, "dtick": step, "tickangle": 0, "range": [-0.5, n_clusters - 0.5]}


def _name_axis(names: Sequence[object], **axis: Any) -> dict[str, Any]:
    """Label rows 0, 1, ... from the top. Plotly would merge equal names and read some as dates."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": [f"{plain(name, 36)} " for name in names]}
    return {**ticks, "range": [len(names) - 0.5, -0.5], "showgrid": False, **axis}


def _sizes(found: Result) -> go.Figure:
    bars = go.Bar(
        y=found.overview["samples"],
        marker_color=[colour(cluster) for cluster in range(found.n_clusters)],
        hovertemplate="cluster %{x}: %{y:,} samples<extra></extra>",
    )
    return figure([bars], height=260, xaxis=_cluster_axis(found.n_clusters), yaxis_title="samples")


def _stability(found: Result) -> go.Figure:
    stability = found.diagnosis.stability
    bars = go.Bar(
        y=stability,
        marker_color=np.where(stability < UNSTABLE, _ORANGE, GREY),
        hovertemplate="cluster %{x}: stability %{y:.2f}<extra></extra>",
    )
    line = {"xref": "paper", "x0": 0, "x1": 1, "y0": UNSTABLE, "y1": UNSTABLE}
    return figure(
        [bars],
        height=260,
        xaxis=_cluster_axis(found.n_clusters),
        yaxis={"title": {"text": "stability"}, "range": [0, 1.02]},
        shapes=[{"type": "line", "line": {"dash": "dot", "width": 1}, **line}],
    )


def _evidence(found: Result) -> go.Figure:
    evidence = pd.Series(found.k_evidence).sort_index()

    def trace(ks: Any, name: str, **look: Any) -> go.Scatter:
        shown = evidence[evidence.index.isin(ks)]
        hover = "%{x} clusters: %{y:.3f}<extra></extra>"
        return go.Scatter(
            x=shown.index, y=shown, name=name, hovertemplate=hover, **{"mode": "markers", **look}
        )

    traces = [
        trace(evidence.index, "tried", mode="lines+markers", line_color=GREY),
        trace(runners_up(found), "next best", marker={"color": _LIGHT_BLUE, "size": 11, "symbol": "diamond"}),
        trace([found.n_clusters], "chosen", marker={"color": _ORANGE, "size": 14}),
    ]
    axis = {"title": {"text": "number of clusters"}, "dtick": 1 if evidence.index[-1] <= 32 else None}
    return figure(traces, height=280, xaxis=axis, yaxis_title="evidence")


def _named_bars(values: pd.Series, title: str, number_format: str, most: float) -> go.Figure:
    bars = go.Bar(
        x=values,
        orientation="h",
        marker_color=_BLUE,
        texttemplate=f"%{{x:{number_format}}}",
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
    return figure(
        [bars],
        height=90 + 30 * len(values),
        margin={"r": 50},
        xaxis={"title": {"text": title}, "range": [0, most], "tickformat": number_format},
        yaxis=_name_axis(values.index),
    )


def _shares(found: Result) -> go.Figure:
    return _named_bars(found.views["share"], "share of the result", ".0%", 1)


def _associations(found: Result) -> go.Figure:
    return _named_bars(found.associations["strength"].head(MOST_COLOURINGS), "strength", ".2f", 1)


def _heat_map(
    values: np.ndarray, names: Sequence[object], title: str, number_format: str, **heat: Any
) -> go.Figure:
    """Draw named rows against the clusters, with the numbers written in where they fit."""
    n_rows, n_clusters = values.shape
    row_height = 30 if n_rows <= 12 else 20 if n_rows <= 50 else 12
    height = 90 + row_height * n_rows
    cells = go.Heatmap(
        z=values,
        texttemplate=f"%{{z:{number_format}}}" if n_clusters <= 25 and n_rows <= 50 else None,
        textfont_size=11,
        hovertemplate=f"%{{y}}<br>cluster %{{x}}: %{{z:{number_format}}}<extra></extra>",
        xgap=1,
        ygap=1,
        colorbar={
            "title": {"text": title},
            "thickness": 12,
            "lenmode": "pixels",
            "len": min(height - 20, 220),
        },
        **heat,
    )
    return figure(
        [cells],
        height=height,
        xaxis={**_cluster_axis(n_clusters), "showgrid": False, "side": "top" if n_rows > 12 else "bottom"},
        yaxis=_name_axis(names, tickfont={"size": min(13, row_height - 2)}),
    )


def _separation(found: Result) -> go.Figure:
    table = found.diagnosis.view_separation.T
    return _heat_map(
        table.to_numpy(float), table.index, "AUC", ".2f", colorscale=SEQUENTIAL, zmin=0.5, zmax=1
    )


def _markers(found: Result) -> go.Figure:
    """Show a few markers of each cluster, taking the views in turn and higher features before lower ones."""
    markers = found.markers.assign(lower=found.markers["effect_size"] < 0)
    markers["turn"] = markers.groupby(["cluster", "view", "lower"]).cumcount()
    markers = markers.sort_values(["lower", "turn"], kind="stable")
    shown = markers.groupby("cluster").head(int(np.clip(40 // found.n_clusters, 1, 8)))
    shown = shown.sort_values("effect_size", ascending=False, kind="stable").drop_duplicates(
        ["view", "feature"]
    )
    shown = shown.sort_values(["cluster", "effect_size"], ascending=[True, False]).head(MOST_LABELS)
    names = shown["feature"] + (" (" + shown["view"] + ")" if len(found.views) > 1 else "")
    values = found.marker_profiles[shown.index]
    reach = float(shown["effect_size"].abs().median()) * 1.5
    return _heat_map(values, names.tolist(), "effect", ".1f", colorscale=DIVERGING, zmin=-reach, zmax=reach)


def _confusion(found: Result) -> go.Figure:
    assert found.truth is not None
    codes, labels = found.truth.codes.astype(np.int64), found.assignment.labels
    commonest = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:MOST_LABELS]
    rows = pd.Index(commonest).get_indexer(codes)
    both = (rows >= 0) & (labels >= 0)
    table = np.zeros((len(commonest), found.n_clusters), np.int32)
    np.add.at(table, (rows[both], labels[both]), 1)
    order = np.argsort(table.argmax(axis=1), kind="stable")  # puts the matches on the diagonal
    names = found.truth.categories[commonest[order]]
    scale = [(0, "#FAFBFC"), (0.5 / max(table.max(), 1), "#CFE1F2"), SEQUENTIAL[-1]]  # one stray sample shows
    heat_map = _heat_map(table[order], names, "samples", ",d", colorscale=scale, zmin=0)
    return heat_map.update_yaxes(title_text="known label")


def _training(found: Result) -> go.Figure:
    history = pd.DataFrame(found.history)
    terms = history.columns.drop(["phase", "epoch", "loss"])
    traces = [
        go.Scatter(x=history["epoch"], y=history[term], name=plain(term), mode="lines") for term in terms
    ]
    starts = history.drop_duplicates("phase")
    phases = [
        {
            "x": epoch,
            "y": 1,
            "yref": "paper",
            "text": phase,
            "showarrow": False,
            "xanchor": "left",
            "yanchor": "bottom",
        }
        for phase, epoch in zip(starts["phase"], starts["epoch"], strict=True)
    ]
    return figure(
        traces,
        height=280,
        showlegend=True,
        annotations=phases if len(phases) > 1 else [],
        xaxis_title="epoch",
        yaxis_title="loss",
    )
