"""Users' names and counts as they appear in messages."""

from collections.abc import Collection
from itertools import islice

_LONGEST = 80


def quote(name: object) -> str:
    """Return ``name`` in double quotes, cut short if it is very long."""
    text = str(name)
    return f'"{text}"' if len(text) <= _LONGEST else f'"{text[:_LONGEST]}..."'


def some(names: Collection[object], most: int = 5) -> str:
    """Return the first few ``names``, quoted, and how many more there are."""
    listed = ", ".join(map(quote, islice(names, most)))
    return listed if len(names) <= most else f"{listed} and {len(names) - most:,} more"


def left_out(source: str, noun: str, what: str, names: Collection[object]) -> str:
    """Return a notice such as 'a.csv: left out 2 rows of totals: "Mean", "SD".'"""
    return f"{source}: left out {count(len(names), noun)} {what}: {some(names)}."


def count(number: int, noun: str) -> str:
    """Return "1 sample" or "2 samples"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
