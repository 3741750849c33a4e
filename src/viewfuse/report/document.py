"""``report.html``: the whole finding on one page."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from viewfuse.report import summary
from viewfuse.report.figures import MOST_LABELS, figures
from viewfuse.report.layout import MOST_SHOWN
from viewfuse.report.page import TEMPLATES, colour, render
from viewfuse.report.sample_map import MOST_COLOURINGS

if TYPE_CHECKING:
    from viewfuse.result import Result


def report(found: Result) -> str:
    """Return the page as HTML that needs no network."""
    labels, confidence = found.assignment.labels, found.assignment.confidence
    placed = np.flatnonzero(labels >= 0)
    ranked = placed[np.argsort(confidence[placed], kind="stable")]
    flagged = ranked[found.assignment.flags[ranked] != ""]
    least_certain = list(dict.fromkeys([*ranked[:12], *flagged[:8]]))
    return render(
        TEMPLATES / "report.html",
        found=found,
        summary=summary,
        figures=figures(found),
        colour=colour,
        sampled=len(placed) > MOST_SHOWN,
        least_certain=least_certain,
        most_labels=MOST_LABELS,
        most_facts=MOST_COLOURINGS,
    )
