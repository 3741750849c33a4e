"""Sample IDs: text, compared exactly but for Unicode's several spellings of one letter."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from viewfuse.data.wording import count, quote
from viewfuse.errors import InputError

# Shares of the smaller table. Fewer IDs in common than this is a mistake, not a design...
_LEAST_SHARED = 0.02
# ...and so are more IDs than this that differ only in how they are written.
_MOST_NEAR_MISSES = 0.1
_EXAMINED = 50_000


def as_text(names: Any) -> np.ndarray:
    """Return names as an object array of ``str``. A whole number is "7", even if it is stored as 7.0."""
    values = names.to_numpy(dtype=object) if isinstance(names, pd.Index) else np.asarray(names, dtype=object)
    if pd.api.types.infer_dtype(values, skipna=False) == "string":
        return values
    return np.array([_text(value) for value in values], dtype=object)


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def row_numbers(names: np.ndarray) -> range | None:
    """Return the range that names are, if they just count the rows from 0 or from 1."""
    if not len(names) or names[0] not in ("0", "1"):
        return None
    numbers = range(int(names[0]), int(names[0]) + len(names))
    return numbers if all(map(str.__eq__, names, map(str, numbers))) else None


def numbers_serve_as_ids(numbers: range, ids: np.ndarray) -> bool:
    """Say whether ``ids`` are these row numbers, shuffled or filtered, so that the two can be joined."""
    return all(name.isdecimal() and name == str(int(name)) and int(name) in numbers for name in ids)


def keys(names: np.ndarray) -> pd.Index:
    """Return the form in which names are compared."""
    if not all(map(str.isascii, names)):
        names = np.array([unicodedata.normalize("NFC", name) for name in names], dtype=object)
    return pd.Index(names, dtype=object, copy=False)


def require_unique(
    index: pd.Index, what: str, place: Callable[[int], int] | None = None, unit: str = "row"
) -> None:
    """Refuse a repeated ID. ``place`` turns a position into the number that the user sees."""
    if index.is_unique:
        return
    repeated = index[index.duplicated()][0]
    first, second = (place(row) if place else row for row in np.flatnonzero(index == repeated)[:2])
    raise InputError(
        f"{what}: sample {quote(repeated)} appears on {unit}s {first} and {second}. "
        "Remove or rename one of them."
    )


def check_overlap(left: pd.Index, right: pd.Index, left_name: str, right_name: str) -> list[str]:
    """Refuse two sets of IDs that were probably meant to match and don't. Return notices on lesser doubts."""
    only_left, only_right = left[~left.isin(right)], right[~right.isin(left)]
    if only_left.empty or only_right.empty:
        return []
    shared, smaller = len(left) - len(only_left), min(len(left), len(right))
    n_near, cause, examples = max(_near_misses(only_left, only_right), key=lambda found: found[0])
    contrast = f"{left_name} has {quote(examples[0])} where {right_name} has {quote(examples[1])}"
    if shared > _LEAST_SHARED * smaller and n_near <= min(_MOST_NEAR_MISSES * smaller, shared):
        note = f"{count(n_near, 'ID')} differing only in {cause} counted as separate samples: {contrast}."
        return [note] if n_near else []
    amount = f"only {shared:,} of {smaller:,}" if shared else "no"
    reason = f" They seem to differ in {cause}." if n_near else ""
    raise InputError(
        f"{left_name} and {right_name} share {amount} sample IDs: {contrast}.{reason} "
        "Write the IDs the same way in both. If the samples are in another column, say --id-column; "
        "if they are in the header, say --transpose."
    )


def _near_misses(left: pd.Index, right: pd.Index) -> Iterator[tuple[int, str, tuple[str, str]]]:
    """For each usual way in which IDs drift apart, yield how many it explains, its name and an example."""
    yield 0, "", (left[0], right[0])
    sides = [list(side[:_EXAMINED]) for side in (left, right)]
    for cause, loosen in _DRIFTS.items():
        ours, theirs = (dict(zip(map(loosen, side), side, strict=True)) for side in sides)
        if common := [key for key in ours if key in theirs]:
            yield len(common), cause, (ours[common[0]], theirs[common[0]])
    for cause, step in (("a suffix", -1), ("a prefix", 1)):
        for longer in (0, 1):
            letters = zip(*(name[::step] for name in sides[longer]), strict=False)
            affix = "".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, letters))
            shorter = set(sides[1 - longer])
            for cut in range(1, min(len(affix), _LONGEST_AFFIX) + 1):
                pairs = [
                    (name, rest) for name in sides[longer] if (rest := name[::step][cut:][::step]) in shorter
                ]
                if pairs and not affix[:cut].isdigit():
                    yield len(pairs), cause, pairs[0][:: -1 if longer else 1]


_LONGEST_AFFIX = 20
_DRIFTS: dict[str, Callable[[str], str]] = {
    "letter case": str.casefold,
    "spaces": lambda name: "".join(name.split()),
    "leading zeros or a decimal point": lambda name: re.sub(r"(?<!\d)0+(?=\d)|\.0+$", "", name),
    "punctuation (R writes dots for dashes, and X before a digit)": lambda name: re.sub(
        r"[\W_]", ".", re.sub(r"^X(?=\d)", "", name)
    ),
}
