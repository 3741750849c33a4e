"""What the commands print. Results go to standard output, and all else to standard error."""

import os
import re
import sys
from collections.abc import Iterable, Sequence

# Control characters, and the marks that reverse the direction of text.
_HIDDEN = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LONG_MINUTES = 2


def visible(text: object) -> str:
    """Return ``text`` with every character that a terminal would obey spelt out."""
    return _HIDDEN.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def say(text: str = "") -> None:
    """Print one line of the result."""
    print(visible(text), flush=True)


def notice(text: str) -> None:
    """Print a remark. Under torchrun, only the first process does."""
    if os.environ.get("RANK", "0") == "0":
        print(f"Notice: {visible(text)}", file=sys.stderr, flush=True)


def mention_compact(minutes: float) -> None:
    """Name ``--compact`` if training at full size is expected to take this long."""
    if minutes >= _LONG_MINUTES:
        notice(
            f"At the published size, training takes about {minutes:,.0f} minutes on this CPU. "
            "--compact is several times faster."
        )


def complain(text: str) -> None:
    """Print why the command stops."""
    print(*map(visible, text.split("\n")), sep="\n", file=sys.stderr, flush=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table, with its columns of numbers to the right."""
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[visible(cell) for cell in row] for row in rows]
    table = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, title in enumerate(header):
        numeric = all(re.fullmatch(r"[-\d.,% ±]*", row[position]) for row in cells)
        table.add_column(Text(visible(title)), justify="right" if numeric else "left", overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)
