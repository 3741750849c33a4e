"""The clusters against what else is known of the samples."""

import numpy as np
import pandas as pd

from viewfuse.report.colouring import overlap
from viewfuse.report.content import MOST_ROWS, Content
from viewfuse.report.figures.grids import grid
from viewfuse.report.plot import SEQUENTIAL, Plot, label_width, rows_axis, titled


def known_labels(content: Content, part: range) -> Plot | None:
    """Count the samples of each known label in each cluster."""
    truth, clusters = content.found.truth, content.clusters
    if truth is None:
        return None
    counts = overlap(truth.codes, clusters.values, len(truth.categories), len(clusters.colours))
    order = np.argsort(counts.argmax(axis=1), kind="stable")  # puts the matches on the diagonal
    return _counts(content, part, "known label", pd.DataFrame(counts, truth.categories).iloc[order])


def fact(content: Content, part: range, name: str) -> Plot | None:
    """Show counts for a fact of categories, and medians with quartiles for one of numbers."""
    table = content.found.fact_tables[name]
    if content.found.n_clusters == 1:
        return None
    if isinstance(content.found.facts[name].dtype, pd.CategoricalDtype):
        return _counts(content, part, name, table)
    return _quartiles(content, part, name, table.iloc[:, part].T)


def _counts(content: Content, part: range, name: str, table: pd.DataFrame) -> Plot | None:
    totals = table.to_numpy()[:, part].sum(axis=1)
    present = np.count_nonzero(totals)
    if not present:
        return None
    commonest = np.sort(np.argsort(-totals, kind="stable")[: min(present, MOST_ROWS)])
    title = f"Clusters against {name}" + f" (its {MOST_ROWS} commonest values)" * bool(present > MOST_ROWS)
    # The first step is steep, so that one stray sample shows.
    most = table.to_numpy()[:, part].max()
    look = {"colorscale": [(0, "#FFFFFF"), (0.5 / most, "#E3EEF8"), SEQUENTIAL[-1]], "zmin": 0, "zmax": most}
    return grid(content, part, title, table.iloc[commonest].rename_axis(name), ",.0f", **look)


def _quartiles(content: Content, part: range, name: str, table: pd.DataFrame) -> Plot:
    sizes, lower, median, upper = (
        table[["samples", "lower quartile", "median", "upper quartile"]].to_numpy().T
    )
    titles = [content.titles[cluster] for cluster in part]
    names = [f"{title}, n = {size:,.0f}" for title, size in zip(titles, sizes, strict=True)]
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": median,
        "y": np.arange(len(part)),
        "error_x": {"array": upper - median, "arrayminus": median - lower, "color": "#6B7683", "width": 5},
        "marker": {"size": 12, "color": [content.clusters.colours[cluster] for cluster in part]},
        "hovertemplate": "median %{x:.4g}<extra></extra>",
    }
    layout = {
        "height": 90 + 20 * len(part),
        "xaxis": titled(name),
        "yaxis": titled("cluster", **rows_axis(names, 40)),
    }
    values = table.map(lambda value: "" if np.isnan(value) else f"{value:,.6g}")
    return Plot(
        f"Median and quartiles of {name}{content.suffix(part)}",
        [dots],
        layout,
        values.set_axis(pd.Index(titles, name="cluster")),
        (label_width(names, 40) + 160, 640),
        {"y": [("cluster", cluster) for cluster in part]},
    )
