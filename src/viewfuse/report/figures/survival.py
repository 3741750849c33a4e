"""Kaplan–Meier curves, with the numbers at risk beneath them."""

import numpy as np
import pandas as pd

from viewfuse.report.content import Content
from viewfuse.report.plot import Plot, Trace, plain, rows_axis, titled, translucent

_STEPS_IN_ALL = 4000  # past its share of these, a curve is drawn through evenly spaced ones of its steps
_MOST_BANDS = 4  # more confidence bands than this hide the curves
_CURVES_HEIGHT, _ROW_HEIGHT = 320, 18


def curves(content: Content, part: range) -> Plot | None:
    """Draw the curves of the clusters in ``part``, with a tick where a sample was censored."""
    survival = content.found.survival
    if survival is None:
        return None
    by_cluster = {cluster: curve for cluster, curve in survival.curves.groupby("cluster") if cluster in part}
    if not by_cluster:
        return None
    last = float(survival.curves["time"].max()) or 1.0
    times = _round_times(last)
    titles = [content.titles[cluster] for cluster in by_cluster]
    n_steps = max(_STEPS_IN_ALL // content.found.n_clusters, 50)
    traces, at_risk = [], []
    for title, (cluster, curve) in zip(titles, by_cluster.items(), strict=True):
        shown = np.unique(np.linspace(0, len(curve) - 1, n_steps).round().astype(int))
        steps = curve.iloc[shown].round({"survival": 4, "low": 4, "high": 4})
        traces += _curve(steps, title, content.clusters.colours[cluster], len(by_cluster) <= _MOST_BANDS)
        counts = np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], times)]
        at_risk.append([f"{count:,.0f}" for count in counts])
    rows, columns = np.indices((len(titles), len(times))).reshape(2, -1)
    table = {"type": "scatter", "mode": "text", "x": times[columns], "y": rows, "text": np.ravel(at_risk)}
    traces.append({**table, "yaxis": "y2", "showlegend": False, "hoverinfo": "skip", "cliponaxis": False})

    below = _ROW_HEIGHT * len(titles)
    height = _CURVES_HEIGHT + 70 + below
    on_paper = {"xref": "paper", "yref": "paper", "showarrow": False, "yanchor": "bottom"}
    test = f"log-rank p = {survival.p:.2g}" if np.isfinite(survival.p) else "no log-rank test is possible"
    layout = {
        "height": height + 20,
        "margin": {"t": 22, "r": 20},
        "xaxis": titled(survival.time, tickvals=times, range=[-0.06 * last, 1.03 * last]),
        "yaxis": titled("survival", domain=[(below + 70) / height, 1], range=[0, 1.03], tickformat=".0%"),
        "yaxis2": {**rows_axis(titles, 16), "domain": [0, below / height]},
        "legend": titled("cluster"),
        "annotations": [
            {**on_paper, "text": "<b>Number at risk</b>", "x": 0, "xanchor": "left", "y": below / height},
            {**on_paper, "text": test, "x": 1, "xanchor": "right", "y": 1},
        ],
    }
    header = [f"at risk at {time:g}" for time in times]
    values = pd.DataFrame(at_risk, pd.Index(titles, name="cluster"), header)
    return Plot(f"Survival by cluster{content.suffix(part)}", traces, layout, values, (0, 820))


def _round_times(last: float) -> np.ndarray:
    """Return up to six round times from 0."""
    unit = 10 ** np.floor(np.log10(last / 6))
    step = next(unit * factor for factor in (1, 2, 2.5, 5, 10, 20) if last / (unit * factor) < 6)
    return (np.arange(last // step + 1) * step).round(12)


def _curve(steps: pd.DataFrame, title: str, colour: str, band: bool) -> list[Trace]:
    common = {"type": "scatter", "legendgroup": title, "name": plain(title, 24)}
    quiet = {**common, "showlegend": False, "hoverinfo": "skip"}

    def line(column: str, width: float) -> Trace:
        look = {"mode": "lines", "line": {"shape": "hv", "color": colour, "width": width}}
        return {"x": steps["time"].to_numpy(), "y": steps[column].to_numpy(), **look}

    censored = steps[steps["censored"] > 0]
    marks = {"x": censored["time"].to_numpy(), "y": censored["survival"].to_numpy(), "mode": "markers"}
    limits = [
        {**quiet, **line("low", 0)},
        {**quiet, **line("high", 0), "fill": "tonexty", "fillcolor": translucent(colour, 0.12)},
    ]
    return [
        *limits * band,
        {
            **common,
            **line("survival", 2),
            "hovertemplate": "%{y:.0%} at %{x:.4g}",
            "meta": ("cluster", int(steps["cluster"].iloc[0])),
        },
        {**quiet, **marks, "marker": {"symbol": "line-ns-open", "size": 7, "color": colour}},
    ]
