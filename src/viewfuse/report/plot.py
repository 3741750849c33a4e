"""A figure as plain data, and the look that all figures share.

A page needs only the figure's JSON, so plotly's classes, which check every property, are built on request.
"""

from __future__ import annotations

import html
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd
from markupsafe import Markup

from viewfuse.plain import as_json
from viewfuse.report.summary import shortened

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Trace = dict[str, Any]
Pick = tuple[str, int | None]  # the key of a colouring of the map, and the category to highlight

# Each has a contrast of 3 to 1 or more with white. The first are after Okabe and Ito's and Paul Tol's
# sets for colour-blind readers.
CLUSTER_COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#C2669C", "#B88A00", "#332288", "#3E9BD1", "#882255"),
    *("#6F8F1F", "#444444", "#8A5CD6", "#117733", "#E0485A", "#8C5A2B", "#1B8A99", "#AA33AA"),
    *("#7A86B8", "#9E2A0B", "#7D8A6A", "#1F4E6B"),
)
# Whatever is not a cluster takes these, so that a cluster's colour always means a cluster.
OTHER_COLOURS = (
    *("#6A1B9A", "#5E9E00", "#E6177E", "#14213D", "#00A0A8", "#A1866F", "#C1121F", "#5C6BFF"),
    *("#5A5200", "#E8690B", "#00574B", "#B46FE0", "#5D2E1A", "#6E8796", "#CF6F6F", "#0A2FC4"),
    *("#94902B", "#7A0A3C", "#3F9E6B", "#000000"),
)
INK, GREY, PALE, ACCENT = "#1F2933", "#6B7683", "#D5D9DE", "#B3420E"
DIVERGING = ((0, "#2166AC"), (0.5, "#F7F7F7"), (1, "#B2182B"))
SEQUENTIAL = ((0, "#F7FAFD"), (1, "#6BAED6"))  # light enough for dark text on every cell
# Viridis, reversed and without its palest end, which would vanish on white.
GRADIENT = ((0, "#C2DF23"), (0.25, "#35B779"), (0.5, "#21918C"), (0.75, "#3B528B"), (1, "#440154"))
LETTER = 6.6  # the mean width of a letter of a label, in pixels

_AXIS = {"automargin": True, "gridcolor": "#E8EBEF", "zeroline": False, "title": {"standoff": 8}}
_LOOK = {
    "layout": {
        "font": {"family": "Arial, Helvetica, sans-serif", "size": 12, "color": INK},
        "colorway": OTHER_COLOURS,
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "hovermode": "closest",
        "hoverlabel": {"namelength": -1},
        "legend": {"itemsizing": "constant"},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


@dataclass
class Plot:
    """One figure.

    Attributes
    ----------
    title : str
        What it shows: its caption, its accessible name and the name of its file.
    traces, layout
        As plotly takes them.
    values : DataFrame, optional
        Its numbers as text, for a reader who cannot hover or cannot see it.
    widths : tuple of two floats
        Under the first its labels would collide, so the page scrolls it. It is never wider than the second.
    picks : dict
        For ``"x"`` and ``"y"``, what a click on each tick shows on the map. A trace's ``meta`` may
        hold the same for the trace, or its ``customdata`` for each point.
    """

    title: str
    traces: list[Trace]
    layout: dict[str, Any]
    values: pd.DataFrame | None = None
    widths: tuple[float, float] = (0, 1100)
    picks: dict[str, list[Pick]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.layout = {"template": _LOOK, "height": 320, **self.layout}

    @cached_property
    def script(self) -> Markup:
        """What ``scripts/figures.js`` reads."""
        return script_json(
            {"data": self.traces, "layout": self.layout, "widths": self.widths, "picks": self.picks}
        )

    @property
    def n_bytes(self) -> int:
        """About how much it adds to a page."""
        return 1000 + len(self.script) + (0 if self.values is None else 20 * self.values.size)

    def figure(self) -> Figure:
        """Return it as a plotly figure."""
        from plotly.graph_objects import Figure

        return Figure(self.traces, self.layout)


def script_json(value: Any) -> Markup:
    """Return JSON for a script element. It has no "<", so no text in it can close the element."""
    return Markup(json.dumps(as_json(value), separators=(",", ":")).replace("<", "\\u003c"))


def plain(text: object, limit: int | None = None) -> str:
    """Return ``text`` such that plotly shows it as typed, cut in the middle to ``limit`` characters.

    Plotly reads tags in labels, ``$...$`` as mathematics and ``%{...}`` as a placeholder.
    """
    text = shortened(str(text), limit) if limit else str(text)
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def translucent(colour: str, opacity: float) -> str:
    """Return a colour in the form that plotly 6 takes too: it refuses eight hexadecimal digits."""
    return "rgba({}, {}, {}, {})".format(*bytes.fromhex(colour[1:]), opacity)


def titled(text: object, **rest: Any) -> dict[str, Any]:
    """Return an axis or a legend with this title."""
    return {"title": {"text": plain(text, 48)}, **rest}


def colour_bar(title: str, length: float = 180, side: str = "top", **rest: Any) -> dict[str, Any]:
    """Return a slim colour bar. A long title fits only on the ``side`` "right"."""
    size = {"thickness": 10, "lenmode": "pixels", "len": length, "outlinewidth": 0}
    return {"title": {"text": plain(title, 40), "side": side}, **size, **rest}


def ticks(names: Sequence[object], at: Any = None, limit: int = 30) -> dict[str, Any]:
    """Return an axis that labels 0, 1, ... Given names, plotly would merge equal ones and read dates."""
    positions = list(range(len(names)) if at is None else at)
    return {"tickvals": positions, "ticktext": [plain(name, limit) for name in names], "showgrid": False}


def rows_axis(names: Sequence[object], limit: int = 30) -> dict[str, Any]:
    """Return an axis that labels rows from the top."""
    return {**ticks(names, limit=limit), "range": [len(names) - 0.5, -0.5], "ticklabelstandoff": 4}


def label_width(names: Sequence[object], limit: int = 30) -> float:
    """Return about how many pixels the longest of these labels takes."""
    return LETTER * min(max((len(str(name)) for name in names), default=0), limit) + 16


def legend_key(name: object, colour: str, symbol: str = "circle", **rest: Any) -> Trace:
    """Return a trace that draws nothing but an entry of the legend."""
    marker = {"color": colour, "symbol": symbol, "size": 9}
    empty = {"type": "scatter", "mode": "markers", "x": [None], "y": [None]}
    return {**empty, "name": plain(name, 24), "marker": marker, "showlegend": True, **rest}
