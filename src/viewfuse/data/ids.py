"""Sample IDs: text, compared exactly but for Unicode's several spellings of one letter."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from viewfuse.data.wording import count, quote
from viewfuse.errors import InputError, option

# Shares of the smaller table. Fewer IDs in common than this is a mistake, not a design...
_LEAST_SHARED = 0.02
# ...and so are more IDs than this that differ only in how they are written.
_MOST_NEAR_MISSES = 0.1
# With no more exact matches than this, IDs that match but for case or R's dots are taken to be the same.
_ALMOST_NONE = 0.05
_EXAMINED = 50_000
# The starts of IDs that may be all that two tables share: so many fields, or all up to the first number.
_STEMS = [*(r"^[^\W_]+" + rf"(?:[\W_][^\W_]+){{{n}}}" * bool(n) for n in range(6)), r"^\D*\d+"]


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


def index_ids(index: pd.Index) -> np.ndarray | range:
    """Return an index as text, or as a range if it is the row numbers that pandas gives by default."""
    if isinstance(index, pd.RangeIndex) and (index.start, index.step, index.name) == (0, 1, None):
        return range(len(index))
    return as_text(index)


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
    if not "".join(names).isascii():
        names = np.array([unicodedata.normalize("NFC", name) for name in names], dtype=object)
    return pd.Index(names, dtype=object, copy=False)


def loose_keys(names: Any) -> pa.Array:
    """Return names in lower case, and as R's ``make.names`` leaves them, less the X that it puts in front."""
    lowered = pc.utf8_lower(pa.array(np.asarray(names, dtype=object), pa.string()))
    return pc.replace_substring_regex(
        pc.replace_substring_regex(lowered, r"^x(\d)", r"\1"), r"[^\pL\pN_]", "."
    )


def respelt(theirs: pd.Index, ours: pd.Index, source: str) -> tuple[pd.Index, list[str]]:
    """Return ``theirs`` as ``ours`` writes them, and a notice, if only case or R's dots keep them apart."""
    smaller, n_exact = min(len(ours), len(theirs)), theirs.isin(ours).sum()
    if n_exact > _ALMOST_NONE * smaller:
        return theirs, []
    left, right = (pd.Index(loose_keys(side).to_numpy(zero_copy_only=False)) for side in (ours, theirs))
    if not (left.is_unique and right.is_unique):
        return theirs, []
    places = left.get_indexer(right)
    if (places >= 0).sum() <= max(2 * n_exact, _LEAST_SHARED * smaller):
        return theirs, []
    renamed = pd.Index(np.where(places >= 0, ours[places], theirs), dtype=object)
    at = (renamed != theirs).argmax()
    return renamed, [
        f"{source}: matched names that differ only in letter case or in dots for dashes, such as "
        f"{quote(theirs[at])} to {quote(renamed[at])}."
    ]


def as_pattern(pattern: str | re.Pattern[str] | None) -> re.Pattern[str] | None:
    try:
        return re.compile(pattern) if pattern else None
    except re.error as error:
        given = option("id_pattern", str(pattern))
        raise InputError(f"{given} is not a regular expression: {error}.") from error


def shortened(ids: np.ndarray, pattern: re.Pattern[str] | None) -> np.ndarray:
    """Return the part of each ID that matches ``pattern``. An ID without such a part stays whole."""
    if pattern is None:
        return ids
    return np.array([found[0] if (found := pattern.search(name)) else name for name in ids], dtype=object)


def common_stem(left: Any, right: Any) -> str | None:
    """Return a pattern for the start that two sets of IDs share, if they only end differently."""
    sides = [np.asarray(side[:_EXAMINED], dtype=object) for side in (left, right)]
    for stem in _STEMS:
        if len(set(shortened(sides[0][:100], re.compile(stem)))) < 0.5 * len(sides[0][:100]):
            continue
        ours, theirs = (set(shortened(side, re.compile(stem))) for side in sides)
        is_telling = len(ours) > 0.8 * len(sides[0]) and len(theirs) > 0.5 * len(sides[1])
        if is_telling and len(shared := ours & theirs) >= max(3, min(len(ours), len(theirs)) / 2):
            return _template(shared) or stem
    return None


def _template(stems: set[str]) -> str | None:
    """Return a pattern such as TCGA-..-...., if the stems have a fixed first field and fixed widths."""
    forms = {re.sub(r"(?<=-)\w+", lambda field: "." * len(field[0]), stem) for stem in stems}
    return forms.pop() if len(forms) == 1 and re.fullmatch(r"\w+(?:-\.+)+", min(forms)) else None


def require_unique(
    index: pd.Index, what: str, place: Callable[[int], int] | None = None, unit: str = "row"
) -> None:
    """Refuse a repeated ID. ``place`` turns a position into the number that the user sees."""
    if index.is_unique:
        return
    repeated = index[index.duplicated()][0]
    first, second = (place(row) if place else row for row in np.flatnonzero(index == repeated)[:2])
    advice = "Remove or rename one of them."
    if len(index) >= max(10, 2 * index.nunique()):
        advice = 'Most IDs repeat. If it is a long table, call its columns "sample", "feature" and "value".'
    raise InputError(f"{what}: sample {quote(repeated)} appears on {unit}s {first} and {second}. {advice}")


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
    advice = (
        f"Write the IDs the same way in both. In files, name the column of IDs with {option('id_column')}, "
        f"or say where the samples are with {option('transpose', 'all')} or {option('transpose', 'none')}."
    )
    if stem := common_stem(left, right):
        advice = f"They start alike. To join files by that part, say {option('id_pattern', stem)}."
    raise InputError(f"{left_name} and {right_name} share {amount} sample IDs: {contrast}.{reason} {advice}")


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
