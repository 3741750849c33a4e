"""The evidence for each number of clusters, and the course of training."""

from typing import Any

import pandas as pd

from viewfuse.report.content import Content
from viewfuse.report.plot import ACCENT, GREY, INK, Plot, Trace, plain, titled


def evidence(content: Content) -> Plot:
    """Draw the scores as they were measured, marking the chosen number and its near ties."""
    found = content.found
    scores = pd.Series(found.k_evidence).sort_index()

    def trace(ks: Any, name: str, mode: str = "markers", **marker: Any) -> Trace:
        shown = scores[scores.index.isin(ks)]
        points = {"type": "scatter", "x": shown.index.to_numpy(), "y": shown.to_numpy(), "mode": mode}
        hover = "%{x} clusters: %{y:.3f}<extra></extra>"
        return {**points, "name": name, "hovertemplate": hover, "marker": marker}

    traces = [
        trace(scores.index, "tried", "lines+markers", color=GREY),
        trace(found.k_ties, "nearly as good", color=INK, size=11, symbol="diamond"),
        trace([found.n_clusters], "chosen", color=ACCENT, size=14),
    ]
    steps: dict[str, Any] = {"dtick": 1}
    if scores.index[-1] > 12:  # small numbers, where one more matters most, get the room
        steps = {"type": "log", "tickvals": [2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 100, 200, 500]}
    layout = {"height": 260, "xaxis": titled("number of clusters", **steps), "yaxis": titled("score")}
    values = scores.map("{:.3f}".format).rename_axis("clusters").to_frame("score")
    return Plot("Evidence for each number of clusters", [t for t in traces if len(t["x"])], layout, values)


def training(content: Content) -> Plot:
    """Draw each term of the loss, and name the phases."""
    history = pd.DataFrame(content.found.history)
    return losses("Loss during training", history.drop(columns="loss"))


def losses(title: str, history: pd.DataFrame) -> Plot:
    """Draw each column of ``history`` but ``phase`` against ``epoch``."""
    terms = history.drop(columns="phase").set_index("epoch")
    plot = lines(title, terms, "loss")
    starts = history.drop_duplicates("phase")
    if len(starts) > 1:
        above = {"y": 1, "yref": "paper", "showarrow": False, "xanchor": "left", "yanchor": "bottom"}
        phases = [{"x": row.epoch, "text": plain(row.phase), **above} for row in starts.itertuples()]
        plot.layout |= {"annotations": phases, "margin": {"t": 24}}
    return plot


def lines(title: str, table: pd.DataFrame, axis: str) -> Plot:
    """Draw each column of ``table`` against its index."""
    x = table.index.to_numpy()
    traces = [
        {"type": "scatter", "mode": "lines", "x": x, "y": column.to_numpy(), "name": plain(name)}
        for name, column in table.items()
    ]
    layout = {"height": 280, "showlegend": True, "xaxis": titled(table.index.name), "yaxis": titled(axis)}
    return Plot(title, traces, layout, table.map("{:.4g}".format, na_action="ignore").fillna(""))
