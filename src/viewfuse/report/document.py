"""``report.html``: the whole finding on one page."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from viewfuse.report import summary
from viewfuse.report.colouring import Colouring, overlap
from viewfuse.report.content import Content
from viewfuse.report.figures import maps, plots
from viewfuse.report.figures.heat_map import MOST_SAMPLES
from viewfuse.report.layout import LANDMARKS
from viewfuse.report.page import TEMPLATES, render
from viewfuse.report.samples import sample_data

if TYPE_CHECKING:
    from viewfuse.result import Result


def report(found: Result) -> str:
    """Return the page as HTML that needs no network."""
    content = Content(found)
    drawn = plots(content)
    return render(
        TEMPLATES / "report.html",
        found=found,
        content=content,
        summary=summary,
        map=maps.frame(content),
        plots=drawn,
        fact_plots=[name for name in drawn if name.startswith("fact: ")],
        samples=sample_data(
            content, sum(plot.n_bytes for parts in drawn.values() for plot in parts.values())
        ),
        level_tables=[_level_table(content, level) for level in content.levels],
        least_certain=_least_certain(found),
        landmarks=LANDMARKS,
        heat_map_samples=MOST_SAMPLES,
    )


def _level_table(content: Content, level: Colouring) -> pd.DataFrame:
    """Return a row for each cluster of a level. Where they are many, the least stable come first."""
    found, size = content.found, len(level.colours)
    shared = overlap(level.values, content.clusters.values, size, found.n_clusters)
    table = pd.DataFrame({"samples": shared.sum(axis=1), "stability": found.level_stability[f"k{size}"]})
    table["chosen"] = [np.flatnonzero(row).tolist() for row in shared]
    if level is content.clusters:
        table["confidence"] = found.overview["confidence"]
        listed = content.markers[content.markers["listed"]].itertuples()
        table["markers"] = [[] for _ in range(size)]
        for marker in listed:
            table.at[marker.cluster, "markers"].append(marker)
    return table.sort_values("stability", kind="stable") if size > 30 else table


def _least_certain(found: Result) -> list[int]:
    """Return the rows with the lowest confidence, and the lowest of those with a flag."""
    assignment = found.assignment
    placed = np.flatnonzero(assignment.labels >= 0)
    ranked = placed[np.argsort(assignment.confidence[placed], kind="stable")]
    uncertain, flagged = ranked[assignment.confidence[ranked] < 0.95], ranked[assignment.flags[ranked] != ""]
    return list(dict.fromkeys([*uncertain[:12], *flagged[:8]]))
