"""The figures of the report, which a notebook can show too."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from viewfuse.report.content import Content
from viewfuse.report.figures import curves, facts, grids, heat_map, levels, maps, survival
from viewfuse.report.plot import Plot

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from viewfuse.result import Result

MOST_FACT_FIGURES = 60


def plots(content: Content) -> dict[str, dict[str, Plot]]:
    """Return every figure but the map that there is something to draw for, by name and by part."""
    found = content.found
    whole: list[tuple[str, Callable[[Content], Plot], object]] = [
        ("levels", levels.splits, len(content.levels) > 1),
        ("k", curves.evidence, found.k_evidence),
        ("batches", maps.batches, found.diagnosis.mixing),
        ("training", curves.training, found.history),
    ]
    made = {name: {"": make(content)} for name, make, wanted in whole if wanted}
    in_parts: dict[str, Callable[[Content, range], Plot | None]] = {
        "heatmap": heat_map.samples_by_markers,
        "markers": grids.markers,
        "survival": survival.curves,
        "confusion": facts.known_labels,
        "separation": grids.separation,
    }
    tabulated = [name for name in found.associations.index if name in found.fact_tables]
    for name in tabulated[: max(MOST_FACT_FIGURES // len(content.parts), 1)]:
        in_parts[f"fact: {name}"] = partial(facts.fact, name=name)
    for name, draw in in_parts.items():
        if parts := {content.suffix(part): plot for part in content.parts if (plot := draw(content, part))}:
            made[name] = parts
    return made


def figures(found: Result) -> dict[str, Figure]:
    """Return the report's figures. Of one that comes in parts, the first has the plain name."""
    content = Content(found)
    named = {"map": maps.sample_map(content)}
    for name, parts in plots(content).items():
        named |= {name + suffix * bool(place): plot for place, (suffix, plot) in enumerate(parts.items())}
    return {name: plot.figure() for name, plot in named.items()}
