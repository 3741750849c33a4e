"""Options that several commands share."""

import ast
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from viewfuse.errors import InputError

if TYPE_CHECKING:
    from viewfuse.data import Schema, Views

Files = Annotated[
    list[str],
    Argument(
        metavar="FILE",
        help="A table per view, or a file of several (.mat, .h5mu, .rda, .xlsx). NAME=FILE names a view.",
    ),
]
Output = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write to.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results in that folder.")]
Parquet = Annotated[bool, Option("--parquet", help="Write the embedding as Parquet, not CSV.")]
Seed = Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="The same seed gives the same result.")]
Device = Annotated[str, Option(metavar="auto|cpu|cuda", help="Where the network runs.")]
Compact = Annotated[bool, Option("--compact", help="Narrower layers for thcrl or moriran, to suit a CPU.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="A setting of the method, such as epochs=100. Repeatable."),
]

Labels = Annotated[
    str | None,
    Option(metavar="FILE|COLUMN|FILE:COLUMN", help="Known classes. They only score the finished result."),
]
Picked = Annotated[str | None, Option("--views", metavar="NAME,...", help="Use only these views.")]
IdColumn = Annotated[
    str | None, Option(metavar="NAME,...|none", help="The column that holds the sample IDs.")
]
Transpose = Annotated[
    str | None, Option(metavar="VIEW,...|all|none", help="Views that have samples in columns.")
]
Drop = Annotated[str | None, Option(metavar="COLUMN,...", help="Columns to leave out.")]
Layer = Annotated[
    str | None, Option(metavar="NAME|VIEW:NAME,...", help="A layer or obsm entry, or MaxQuant's quantity.")
]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether tables start with column names.")
]
Decimal = Annotated[str | None, Option(metavar=".|,", help="The decimal mark of text tables.")]
Use = Annotated[
    str | None, Option(metavar="COLUMN,...|all", help="Train on these categories, dates or text too.")
]
IdPattern = Annotated[
    str | None, Option(metavar="REGEX", help="Join samples by the part of each ID that matches.")
]
Mask = Annotated[
    str | None, Option(metavar="NAME|none", help="The variable of a .mat file that marks missing views.")
]
_READER_OPTIONS = (
    *("labels", "views", "id_column", "id_pattern", "transpose", "drop"),
    *("use", "layer", "mask", "header", "decimal"),
)

_WORDS = {"true": True, "false": False, "none": None}


def read_views(context: Context, schema: "Schema | None" = None) -> "Views":
    """Read the files of a command that declares the reader options above, under their usual names."""
    from viewfuse.io import read

    given = {name: context.params[name] for name in _READER_OPTIONS if name in context.params}
    return read(*context.params["files"], schema=schema, **given)


def parse_settings(pairs: Iterable[str] | None) -> dict[str, Any]:
    """Turn ``["epochs=5", "hidden=64,64"]`` into settings. A value that is no Python literal is text."""
    settings = {}
    for pair in pairs or ():
        name, equals, text = map(str.strip, pair.partition("="))
        if not (name and equals and text):
            raise InputError(f'--set takes NAME=VALUE, such as epochs=100, not "{pair}".')
        try:
            value = ast.literal_eval(text)
        except (ValueError, TypeError, SyntaxError):
            value = _WORDS.get(text.lower(), text)
        settings[name.replace("-", "_")] = value
    return settings


def command_line(context: Context) -> str:
    """Return the command that repeats this one, less where it writes."""
    words = ["viewfuse", str(context.info_name), *context.params["files"]]
    for option in context.command.params:
        value = context.params.get(str(option.name))
        if option.name in ("files", "output", "overwrite") or value in (None, (), option.default):
            continue
        flag = min(option.secondary_opts if value is False else option.opts, key=len)
        for item in value if option.multiple else [value]:
            words += [flag] if isinstance(item, bool) else [flag, str(item)]
    return shlex.join(words)
