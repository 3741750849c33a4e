"""The map of samples, which can be coloured by cluster or by any known fact."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from viewfuse.report.layout import sample_map
from viewfuse.report.page import GREY, PALETTE, colour, figure, plain

if TYPE_CHECKING:
    from viewfuse.result import Result

MOST_COLOURINGS = 40
_SYMBOLS = ("circle", "diamond", "square")
_HALO = "0 0 2px white, 0 0 3px white, 0 0 4px white"
_STYLES = len(PALETTE) * len(_SYMBOLS)

Trace = dict[str, Any]


def map_figure(found: Result) -> go.Figure:
    """Draw the samples, with their IDs on hover and a menu of what to colour them by."""
    assignment = found.assignment
    rows, positions = sample_map(assignment.embedding, assignment.labels)
    labels = assignment.labels[rows]
    points = pd.DataFrame(positions, columns=["x", "y"]).assign(
        text=[
            f"{plain(name, 80)}<br>cluster {label}, confidence {confidence:.2f}"
            for name, label, confidence in zip(
                found.sample_ids[rows], labels, assignment.confidence[rows], strict=True
            )
        ]
    )
    clusters = pd.Categorical(labels).rename_categories("cluster {}".format)
    colourings = [("cluster", pd.Series(clusters)), ("confidence", pd.Series(assignment.confidence[rows]))]
    if found.truth is not None:
        colourings.append(("known label", pd.Series(found.truth[rows])))
    colourings += [
        (name, found.facts[name].iloc[rows].reset_index(drop=True))
        for name in found.associations.index[:MOST_COLOURINGS]
    ]
    groups = [_coloured(points, values, named=index > 1) for index, (_, values) in enumerate(colourings)]
    owners = [index for index, group in enumerate(groups) for _ in group]
    traces = [{**trace, "visible": index == 0} for index, group in enumerate(groups) for trace in group]
    buttons = [
        {
            "label": f"Colour by {plain(name, 40)}",
            "method": "restyle",
            "args": [{"visible": [owner == index for owner in owners]}],
        }
        for index, (name, _) in enumerate(colourings)
    ]
    return figure(
        traces,
        height=680,
        hovermode="closest",
        xaxis={"visible": False},
        yaxis={"visible": False},
        margin={"t": 44, "r": 150},
        legend={"itemsizing": "constant"},
        annotations=_numbers(points, labels),
        updatemenus=[{"buttons": buttons, "x": 0, "xanchor": "left", "y": 1.01, "yanchor": "bottom"}],
    )


def _coloured(points: pd.DataFrame, values: pd.Series, *, named: bool) -> list[Trace]:
    """Return the traces that colour ``points`` by ``values``; ``named`` adds the value to the hover text."""
    known = values.notna()
    categorical = isinstance(values.dtype, pd.CategoricalDtype)
    size = float(np.clip(13 - 2.4 * np.log10(len(points)), 4, 9))
    if named:
        words = [plain(value, 60) if categorical else f"{value:.6g}" for value in values]
        points = points.assign(text=points["text"].where(~known, points["text"] + "<br>" + pd.Series(words)))

    def trace(chosen: pd.Series, name: str | None, **marker: Any) -> Trace:
        return {
            "type": "scatter",
            "mode": "markers",
            **{key: column.to_numpy() for key, column in points[chosen].items()},
            "hoverinfo": "text",
            "name": name,
            "showlegend": name is not None,
            "marker": {"size": size, **marker},
        }

    traces = [] if known.all() else [trace(~known, "unknown", color=GREY)]
    if not categorical:
        bar = {"thickness": 14, "len": 0.6}
        return [
            *traces,
            trace(known, None, color=values[known].to_numpy(), colorscale="Viridis", colorbar=bar),
        ]
    levels = values.cat.remove_unused_categories().cat
    for style, level in enumerate(levels.categories[:_STYLES]):
        # Past the last style they repeat, and a legend would mislead: the hover text tells them apart.
        name = plain(level, 24) if len(levels.categories) <= _STYLES else None
        chosen = known & (levels.codes % _STYLES == style)
        traces.append(trace(chosen, name, color=colour(style), symbol=_SYMBOLS[style // len(PALETTE)]))
    return traces


def _numbers(points: pd.DataFrame, labels: np.ndarray) -> list[dict[str, Any]]:
    """Write each cluster's number by its most central sample, so that colour is never the only clue."""
    many = labels.max() >= 20
    numbers = []
    for label, members in points[["x", "y"]].groupby(labels):
        x, y = members.loc[((members - members.median()) ** 2).sum(axis=1).idxmin()]
        look: dict[str, Any] = {"yshift": 12, "font": {"size": 10 if many else 16, "shadow": _HALO}}
        if len(points) > 1000 and not many:  # a dense cloud would swallow the halo
            look["bgcolor"] = "#FFFFFFD9"
        numbers.append({"x": x, "y": y, "text": f"<b>{label}</b>", "showarrow": False, **look})
    return numbers
