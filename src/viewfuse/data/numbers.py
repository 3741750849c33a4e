"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from viewfuse.data.vocabulary import MISSING_NUMBER, MISSING_TEXT
from viewfuse.data.wording import quote
from viewfuse.errors import InputError, option

Text = Sequence[str] | np.ndarray

_PLAIN = r"^[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|(?i:inf|infinity))$"
_NO_THOUSANDS = r"^-?(?:\d*\.\d{1,2}|\d*\.\d{4,}|0\.\d+)$"
_SPACERS = " '’\u00a0\u202f\u2009"
_CURRENCY = "[$€£¥₹]"
_QUANTITY = re.compile(r"(?:[<>≤≥~] ?)?[-+]?(?:\d+[.,]\d+ ?|\d+(?: |$))(?:[^\W\d_]|[°/]){0,6}")


def _pattern(decimal: str) -> str:
    point, group = re.escape(decimal), f"[{_SPACERS}{',' if decimal == '.' else '.'}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
    return rf"^[+-]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?$"


def _undecorated(cells: pa.Array) -> pa.Array:
    """Remove currency and percent signs, and write every minus as a leading hyphen."""
    cells = pc.replace_substring_regex(cells, rf"[\s\x{{a0}}]?(?:{_CURRENCY}|%$)[\s\x{{a0}}]?", "")
    cells = pc.replace_substring_regex(cells, "[−–]", "-")
    return pc.replace_substring_regex(cells, r"^\((\d[^()]*)\)$|^(\d[^-]*)-$", r"-\1\2")


def _array(condition: pa.Array) -> np.ndarray:
    return condition.to_numpy(zero_copy_only=False)


def parse(text: Text | pa.Array, decimal: str = ".") -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's value or NaN, and a mask of the words: the cells that are neither number nor gap."""
    cells: pa.Array = text if isinstance(text, pa.Array) else pa.array(text, pa.string())
    values, is_word = np.full(len(cells), np.nan), np.zeros(len(cells), dtype=bool)
    left = np.arange(len(cells))

    def take(matched: pa.Array, numbers: np.ndarray | float) -> None:
        nonlocal cells, left
        mask = _array(matched)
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

    lettered = _array(pc.match_substring_regex(cells, "^[A-Za-z]"))  # most IDs, spared the work below
    cells, left = cells.filter(~lettered), left[~lettered]
    if not len(left):
        return values, is_word
    bare = _undecorated(cells)
    written = _array(pc.match_substring_regex(bare, _pattern(decimal)))
    digits = pc.replace_substring_regex(bare.filter(written), rf"[^\deE+\-{decimal}]", "")
    numbers = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()
    values[left[written]] = numbers / np.where(_array(pc.ends_with(cells.filter(written), "%")), 100, 1)
    is_word[left[written]] = False
    return values, is_word


def cell_text(value: object) -> str:
    """Return a typed cell as it would be written in a text file."""
    if isinstance(value, float):
        is_whole = value.is_integer() and abs(value) < 1e16
        return str(int(value)) if is_whole else "" if value != value else repr(float(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None or value is pd.NA else str(value)


def with_gaps(text: Text) -> np.ndarray:
    """Return the cells of a column of words with None for the spellings of missing, and 1.0 as 1."""
    cells = pc.replace_substring_regex(pa.array(text, pa.string()), r"^(-?\d+)\.0$", r"\1")
    return _array(pc.if_else(pc.is_in(pc.utf8_lower(cells), pa.array(MISSING_TEXT)), None, cells))


def are_numbers(cells: Text) -> np.ndarray:
    """Return a mask of the cells that are numbers with either decimal mark."""
    array = pa.array(cells, pa.string())
    mask = ~np.isnan(parse(array)[0])
    if (marked := ~mask & _array(pc.match_substring_regex(array, r"\d[.,]|,\d"))).any():
        mask[marked] = ~np.isnan(parse(array.filter(marked), ",")[0])
    return mask


def are_whole(values: np.ndarray) -> bool:
    """Say whether all values but the NaN are counting numbers, as IDs are."""
    values = values[~np.isnan(values)]
    return bool(((values >= 0) & (values == np.floor(values)) & np.isfinite(values)).all())


def are_quantities(words: Text) -> bool:
    """Say whether words are measurements that failed to parse: "12.5 kg", "<0.05", or 1,5 beside 2.5."""
    words = words[:100]
    return all(
        is_number or _QUANTITY.fullmatch(word)
        for word, is_number in zip(words, are_numbers(words), strict=True)
    )


def decimal_mark(cells: np.ndarray, delimiter: str | None, source: str) -> str:
    """Return the decimal mark that a sample of a table's ``cells``, of shape (rows, columns), shows."""
    flat = pa.array(cells.ravel(), pa.string())
    if (
        not pc.match_substring(flat, ",").true_count
        and pc.match_substring_regex(flat, _NO_THOUSANDS).true_count
    ):
        return "."  # the usual case, spared the work below
    by_point, by_comma = (parse(flat, mark)[0] for mark in ".,")
    only_point, only_comma = (
        int((~np.isnan(ours) & np.isnan(theirs)).sum())
        for ours, theirs in ((by_point, by_comma), (by_comma, by_point))
    )
    if only_point or only_comma:
        return "." if only_point >= only_comma else ","
    differs = (np.abs(by_point) > np.abs(by_comma)) | (np.abs(by_point) < np.abs(by_comma))
    usual = "," if delimiter == ";" else "."
    if not differs.any() or delimiter is None:
        return usual
    # Every mark has three digits after it, as in 1,234. Thousands stand among small whole numbers.
    example = cells.ravel()[differs.argmax()]
    mark = "," if "," in example else "."
    whole = (by_point == by_comma).reshape(cells.shape)
    mixed = (whole.any(axis=0) & differs.reshape(cells.shape).any(axis=0)).any()
    if mark == delimiter or (not mixed and (mark == usual or (mark == "." and not whole.any()))):
        return usual if mark == delimiter else mark
    raise InputError(
        f'{source}: in {quote(example)}, "{mark}" may mark decimals or thousands, and no other number shows '
        f"which. Name the decimal mark of a view with {option('decimal', '.')} or {option('decimal', ',')}, "
        "or write whole numbers without a mark and the others with all their decimals."
    )


def typed_facts(texts: pd.DataFrame, delimiter: str | None, source: str) -> pd.DataFrame:
    """Return columns of text with those of numbers as floats. Codes such as 007 and TRUE stay as written."""
    typed, positions = texts.copy(deep=False), np.flatnonzero([dtype.kind == "O" for dtype in texts.dtypes])
    cells = texts.iloc[:, positions].to_numpy(dtype=object, na_value="")
    decimal = decimal_mark(cells[:1000], delimiter, source)
    for position, written in zip(positions, cells.T, strict=True):
        column = pa.array(written, pa.string())
        values, is_word = parse(column, decimal)
        if not (is_word.any() or pc.match_substring_regex(column, r"^(?:0\d|(?i:true|false))").true_count):
            typed.isetitem(position, values)
    return typed


def is_a_scale(names: np.ndarray, rest: np.ndarray) -> bool:
    """Say whether distinct numbers are too orderly to be one more row like ``rest``."""
    fractional = (rest > np.floor(rest)).mean() if rest.size else 0
    if len(names) < 2:
        return list(names) == [0] and fractional == 1 and len(rest) >= 10
    with np.errstate(invalid="ignore"):
        steps, steps_below = np.diff(names), np.diff(rest, axis=1)
    even, even_below = (steps == steps[0]).all(), (steps_below == steps[0]).all(axis=1).mean()
    if even and names[0] in (0, 1) and steps[0] == 1:  # as pandas numbers its columns
        return bool(fractional > 0.5 or (len(rest) >= 10 and (rest == names).all(axis=1).mean() < 0.01))
    unlikely = fractional > 0.5 and (1 - fractional) ** len(names) < 1e-4  # that a row of data is all whole
    if are_whole(names) and len(names) >= 3 and (unlikely or (even and _are_years(names))):
        return not even_below
    ordered_below = ((steps_below > 0).all(axis=1) | (steps_below < 0).all(axis=1)).any()
    ordered = len(names) >= 8 and ((steps > 0).all() or (steps < 0).all()) and not ordered_below
    return bool(ordered or (even and len(names) >= 5 and not even_below))


def _are_years(names: np.ndarray) -> bool:
    return bool(names.min() >= 1800 and names.max() <= 2100)
