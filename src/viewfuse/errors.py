"""The errors and the warning that viewfuse raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in the data or the settings. The message names the place, the cause and the remedy."""


class TrainingError(RuntimeError):
    """Training could not go on, so there is no model."""


class ViewfuseWarning(UserWarning):
    """Something about the data that may change how the result should be read."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """Return the error for a name that is not among ``valid``, suggesting the nearest one."""
    names = list(valid)
    nearest = get_close_matches(str(name), names, n=1, cutoff=0)
    hint = f' The nearest is "{nearest[0]}".' if nearest else ""
    listed = f" Choose from: {', '.join(names)}." if 1 < len(names) <= 30 else ""
    return InputError(f'There is no {kind} "{name}".{hint}{listed}')
