"""One-file HTML pages that open offline."""

import base64
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from viewfuse.report.plot import script_json

TEMPLATES = Path(__file__).parent / "templates"
SCRIPTS = Path(__file__).parent / "scripts"


def render(template: Path, **context: Any) -> str:
    """Fill a Jinja template that extends ``page.html``, escaping every value.

    The template sets the blocks ``title`` and ``body``, and draws a `Plot` with a macro of ``parts.html``.
    """
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["json"] = script_json
    page = environment.get_template(template.name)
    return page.render(plotly_js=Markup(get_plotlyjs()), modules=_modules(), **context)


def _modules() -> dict[str, str]:
    """Return an import map, by which the scripts import each other inside the one file."""
    return {
        f"viewfuse/{path.stem}": f"data:text/javascript;base64,{base64.b64encode(path.read_bytes()).decode()}"
        for path in sorted(SCRIPTS.glob("*.js"))
    }
