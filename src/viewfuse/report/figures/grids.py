"""Figures with a column for each cluster and a labelled row for each marker, view or category."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from viewfuse.report.content import Content
from viewfuse.report.plot import (
    DIVERGING,
    INK,
    SEQUENTIAL,
    Plot,
    colour_bar,
    label_width,
    rows_axis,
    ticks,
    titled,
)

# Plotly would hide a slanted name that passed the figure's edge.
_ABOVE = {"side": "top", "autotickangles": [0, -90]}


def markers(content: Content, part: range) -> Plot | None:
    """Show each marker's effect in every cluster."""
    shown = content.drawn_markers(part)
    if shown.empty:
        return None
    table = pd.DataFrame(content.found.marker_profiles[shown.index], pd.Index(shown["name"], name="marker"))
    most = float(shown["effect_size"].abs().median()) * 1.5
    look = {"colorscale": DIVERGING, "zmin": -most, "zmax": most, "colorbar": colour_bar("effect")}
    plot = grid(content, part, "Effect of each marker", table, ".1f", **look)
    plot.picks["y"] = [(key, None) for key in shown["key"]]
    return plot


def separation(content: Content, part: range) -> Plot | None:
    """Show the AUC with which each view alone tells each cluster from the rest."""
    if content.found.n_clusters == 1:
        return None
    table = content.found.diagnosis.view_separation.T.rename_axis("view")
    title = "How well each view alone tells a cluster apart"
    return grid(content, part, title, table, ".2f", colorscale=SEQUENTIAL, zmin=0.5, zmax=1)


def grid(
    content: Content, part: range, title: str, table: pd.DataFrame, number_format: str, **look: Any
) -> Plot:
    """Draw the columns of ``table`` that are in ``part``. Without a colour bar, cells get numbers."""
    titles = [content.titles[cluster] for cluster in part]
    values, names = table.to_numpy(float)[:, part], list(table.index)
    texts = [["" if np.isnan(value) else format(value, number_format) for value in row] for row in values]
    bar = "colorbar" in look
    cells = {
        "type": "heatmap",
        "z": values,
        "hovertemplate": f"%{{y}}<br>cluster %{{x}}: %{{z:{number_format}}}<extra></extra>",
        "hoverongaps": False,
        "xgap": 1,
        "ygap": 1,
        "showscale": bar,
        **({} if bar else {"text": texts, "texttemplate": "%{text}", "textfont": {"size": 11, "color": INK}}),
        **look,
    }
    layout = {
        "height": max(
            50 + _turned_height(titles) + (26 if len(names) <= 12 else 17) * len(names), 200 if bar else 0
        ),
        "xaxis": titled("cluster", **ticks(titles, limit=20), **_ABOVE, range=[-0.5, len(part) - 0.5]),
        "yaxis": titled(table.index.name, **rows_axis(names)),
    }
    beside = label_width(names) + (100 if bar else 40)
    column = 16 if bar else 5 + 6 * max(len(text) for row in texts for text in row)
    return Plot(
        title + content.suffix(part),
        [cells],
        layout,
        pd.DataFrame(texts, table.index, [f"cluster {title}" for title in titles]),
        (beside + max(column, 16) * len(part), beside + max(90, label_width(titles, 20) + 8) * len(part)),
        {"x": [("cluster", cluster) for cluster in part]},
    )


def _turned_height(titles: Sequence[str]) -> float:
    """Return the room for the clusters' names, which plotly turns where they would collide."""
    return label_width(titles, 20) - 16
