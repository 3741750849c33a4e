"""The errors and the warning that viewfuse raises on purpose."""

import json
import shlex
from collections.abc import Iterable
from contextvars import ContextVar
from difflib import get_close_matches

# Whether advice names the command line's options, or Python's arguments.
on_command_line = ContextVar("on_command_line", default=False)


class InputError(ValueError):
    """A mistake in the data or the settings. The message names the place, the cause and the remedy."""


class TrainingError(RuntimeError):
    """Training could not go on, so there is no model."""


class ViewfuseWarning(UserWarning):
    """Something about the data that may change how the result should be read."""


def option(name: str, value: str | bool | None = None) -> str:
    """Return an option as this user writes it: ``--id-column none``, or ``id_column="none"`` in Python."""
    if not on_command_line.get():
        written = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else value
        return f"{name}={'' if value is None else written}"
    flag = ("--no-" if value is False else "--") + name.replace("_", "-")
    return f"{flag} {shlex.quote(value)}" if isinstance(value, str) else flag


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """Return the error for a name that is not among ``valid``, suggesting the nearest one."""
    names = list(valid)
    nearest = get_close_matches(str(name), names, n=1, cutoff=0)
    hint = f' The nearest is "{nearest[0]}".' if nearest else ""
    listed = f" Choose from: {', '.join(names)}." if 1 < len(names) <= 30 else ""
    return InputError(f'There is no {kind} "{name}".{hint}{listed}')
