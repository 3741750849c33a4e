"""The command line: arguments in, messages out.

Commands import numpy, pandas and torch inside their functions, so that ``--help`` answers at once.
"""

import io
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from viewfuse import __version__
from viewfuse.cli.benchmark import benchmark
from viewfuse.cli.cluster import cluster
from viewfuse.cli.demo import demo
from viewfuse.cli.inspect import inspect
from viewfuse.cli.predict import predict
from viewfuse.cli.startup import hasten
from viewfuse.cli.terminal import complain, say
from viewfuse.errors import InputError, TrainingError, ViewfuseWarning, on_command_line

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (demo, cluster, predict, inspect, benchmark):
    app.command()(command)


def _version(asked: bool) -> None:
    if asked:
        say(f"viewfuse {__version__}")
        raise typer.Exit


@app.callback()
def _viewfuse(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Find the groups in samples that were measured in several ways. Start with "viewfuse demo"."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 after a mistake, 1 after a failure, 130 after Ctrl-C."""
    if arguments is None:
        hasten()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a narrow encoding must not end a finished run
    wording = on_command_line.set(True)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ViewfuseWarning)  # each is also among the notices
            app(arguments, prog_name="viewfuse")
    except SystemExit as done:
        if done.code == 130:
            complain(
                "Interrupted. Earlier results are as they were, and the same command resumes a long run."
            )
        return int(done.code or 0)
    except (InputError, TrainingError, OSError, MemoryError) as error:
        complain(f"Error: {str(error) or 'there is not enough memory.'}")
        return 2 if isinstance(error, InputError) else 1
    finally:
        on_command_line.reset(wording)
    return 0
