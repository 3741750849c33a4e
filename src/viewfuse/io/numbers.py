"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from viewfuse.data.wording import quote
from viewfuse.errors import InputError

Text = Sequence[str] | np.ndarray

# Beside words, "none" or "-" may be a class of its own. Beside numbers it can only mean a gap.
MISSING_TEXT = ["", "na", "n/a", "n.a.", "nan", "null", "<na>", "#n/a", "#na", "#nv", "\\n", "?", "missing"]
MISSING_NUMBER = [*MISSING_TEXT, "none", "nil", "-nan", "#null!", ".", "..", "-", "--", "---", "–", "—"]

_PLAIN = r"^[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|(?i:inf|infinity))$"
_SPACERS = " '’\u00a0\u202f\u2009"
_CURRENCY = "[$€£¥₹]"
_QUANTITY = re.compile(r"(?:[<>≤≥~] ?)?[-+]?(?:\d+[.,]\d+ ?|\d+(?: |$))(?:[^\W\d_]|[°/]){0,6}")
# So many numbers with exactly three digits after the mark, and no other number with one, are not decimals.
_ENOUGH_THOUSANDS = 30


def _pattern(decimal: str) -> str:
    point, group = re.escape(decimal), f"[{_SPACERS}{',' if decimal == '.' else '.'}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
    return rf"^[+-]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?$"


def _undecorated(cells: pa.Array) -> pa.Array:
    """Remove currency and percent signs, and write every minus as a leading hyphen."""
    cells = pc.replace_substring_regex(cells, rf"[\s\x{{a0}}]?(?:{_CURRENCY}|%$)[\s\x{{a0}}]?", "")
    cells = pc.replace_substring_regex(cells, "[−–]", "-")
    return pc.replace_substring_regex(cells, r"^\((\d[^()]*)\)$|^(\d[^-]*)-$", r"-\1\2")


def _mask(condition: pa.Array) -> np.ndarray:
    return condition.to_numpy(zero_copy_only=False)


def parse(text: Text | pa.Array, decimal: str = ".") -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's value or NaN, and a mask of the words: the cells that are neither number nor gap."""
    cells: pa.Array = text if isinstance(text, pa.Array) else pa.array(text, pa.string())
    values, is_word = np.full(len(cells), np.nan), np.zeros(len(cells), dtype=bool)
    left = np.arange(len(cells))

    def take(matched: pa.Array, numbers: np.ndarray | float) -> None:
        nonlocal cells, left
        mask = _mask(matched)
        values[left[mask]] = numbers
        cells, left = cells.filter(~mask), left[~mask]

    swapped = (
        cells if decimal == "." else pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
    )
    plain = pc.match_substring_regex(swapped, _PLAIN)
    take(plain, swapped.filter(plain).cast(pa.float64()).to_numpy())
    if not len(left):
        return values, is_word
    cells = pc.utf8_trim_whitespace(cells)
    for spellings, value in ((MISSING_NUMBER, np.nan), (["true"], 1), (["false"], 0)):
        take(pc.is_in(pc.utf8_lower(cells), pa.array(spellings)), value)
    is_word[left] = True

    lettered = _mask(pc.match_substring_regex(cells, "^[A-Za-z]"))  # most IDs, spared the work below
    cells, left = cells.filter(~lettered), left[~lettered]
    if not len(left):
        return values, is_word
    bare = _undecorated(cells)
    written = _mask(pc.match_substring_regex(bare, _pattern(decimal)))
    digits = pc.replace_substring_regex(bare.filter(written), rf"[^\deE+\-{decimal}]", "")
    numbers = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()
    values[left[written]] = numbers / np.where(_mask(pc.ends_with(cells.filter(written), "%")), 100, 1)
    is_word[left[written]] = False
    return values, is_word


def are_numbers(cells: Text) -> np.ndarray:
    """Return a mask of the cells that are numbers with either decimal mark."""
    array = pa.array(cells, pa.string())
    mask = ~np.isnan(parse(array)[0])
    mask[~mask] = ~np.isnan(parse(array.filter(~mask), ",")[0])
    return mask


def are_whole(values: np.ndarray) -> bool:
    """Say whether all values but the NaN are counting numbers, as IDs are."""
    values = values[~np.isnan(values)]
    return bool(((values >= 0) & (values == np.floor(values)) & np.isfinite(values)).all())


def are_quantities(words: Text) -> bool:
    """Say whether words are measurements that failed to parse: "12.5 kg", "<0.05", or 1,5 beside 2.5."""
    return all(map(_QUANTITY.fullmatch, words[:100]))


def decimal_mark(cells: np.ndarray, delimiter: str | None, source: str) -> str:
    """Return the decimal mark that a sample of a table's ``cells``, of shape (rows, columns), shows."""
    flat = pa.array(cells.ravel(), pa.string())
    by_point, by_comma = (parse(flat, mark)[0] for mark in ".,")
    only_point, only_comma = (
        int((~np.isnan(ours) & np.isnan(theirs)).sum())
        for ours, theirs in ((by_point, by_comma), (by_comma, by_point))
    )
    if only_point or only_comma:
        return "." if only_point >= only_comma else ","
    differs = (np.abs(by_point) > np.abs(by_comma)) | (np.abs(by_point) < np.abs(by_comma))
    usual = "," if delimiter == ";" else "."
    if not differs.any() or delimiter in (",", None):
        return usual
    # Every mark has three digits after it, as in 1,234. Thousands stand among small whole numbers.
    example = cells.ravel()[differs.argmax()]
    mark, other = (",", ".") if "," in example else (".", ",")
    whole = (by_point == by_comma).reshape(cells.shape)
    mixed = (whole.any(axis=0) & differs.reshape(cells.shape).any(axis=0)).any()
    if mixed and differs.sum() >= _ENOUGH_THOUSANDS:
        return other
    if mark == usual or (mark == "." and not mixed):
        return mark
    raise InputError(
        f'{source}: in {quote(example)}, "{mark}" may mark decimals or thousands, and no other number shows '
        'which. Name the decimal mark with --decimal "." or --decimal ",".'
    )
