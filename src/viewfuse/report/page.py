"""One-file HTML pages that open offline, and the look that their figures share."""

import html
from pathlib import Path
from typing import Any

import jinja2
import plotly.graph_objects as go
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from viewfuse.report.summary import shortened

TEMPLATES = Path(__file__).parent / "templates"

# Okabe and Ito's colours, then four of Paul Tol's "muted" set. Both were made for colour-blind readers.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),
    *("#332288", "#999933", "#882255", "#44AA99", "#D9C936", "#333333"),
)
GREY = "#B8BEC6"
DIVERGING = ((0, "#2166AC"), (0.5, "#F7F7F7"), (1, "#B2182B"))
SEQUENTIAL = ((0, "#F7FAFD"), (1, "#08519C"))

_AXIS = {"automargin": True, "gridcolor": "#E8EBEF", "zeroline": False, "title": {"standoff": 8}}
_LOOK = {
    "layout": {
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#1F2933"},
        "colorway": PALETTE,
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "hoverlabel": {"namelength": -1},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


def colour(index: int) -> str:
    """Return the colour of the ``index``-th category. Past the palette they repeat, so label them too."""
    return PALETTE[index % len(PALETTE)]


def plain(text: object, limit: int | None = None) -> str:
    """Return ``text`` such that plotly shows it as typed, cut in the middle to ``limit`` characters.

    Plotly reads tags in labels, ``$...$`` as mathematics and ``%{...}`` as a placeholder.
    """
    text = shortened(str(text), limit) if limit else str(text)
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def figure(traces: list[Any], **layout: Any) -> go.Figure:
    """Return a figure of ``traces`` (plotly traces or dicts) in the shared look."""
    return go.Figure(traces, {"template": _LOOK, "height": 340, **layout})


def render(template: Path, **context: Any) -> str:
    """Fill a Jinja template that extends ``page.html``, escaping every value.

    The template sets the blocks ``title`` and ``body``, and draws a figure with ``{{ figure | plot }}``.
    """
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["plot"] = _plot
    return environment.get_template(template.name).render(plotly_js=Markup(get_plotlyjs()), **context)


def _plot(figure: go.Figure) -> Markup:
    # Plotly writes "<" as an escape sequence, so no text in the figure can close the element.
    return Markup(f'<div class="plot"><script type="application/json">{figure.to_json()}</script></div>')
