"""Rows that sum up the others, as spreadsheets have at the bottom."""

import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from viewfuse.data.vocabulary import has_digit

_SUMS = (
    "(?:grand |sub|sub-|column |col |row )?(?:totals?|sums?)|summe|gesamt|totale|totaal|somme|suma|合计|合計"
)
_OTHERS = r"mean|average|avg|median|sd|std|stdev|st\.? ?dev|std\.? ?dev|standard deviation|mittelwert|moyenne"
_SURE = rf"(?i)^(?:{_SUMS}|{_OTHERS})\s*(?:[:.]|\(.*\))?$|^(?:grand total|sub-?total)\b"
# These may as well be a sample's name, so the values must bear them out.
_POSSIBLE = re.compile(rf"(?i)(?:{_SUMS}|{_OTHERS}|min|max|minimum|maximum|count|n|all|overall)\b")
_STATISTICS: list[Callable[..., Any]] = [
    np.nansum,
    np.nanmean,
    np.nanmedian,
    np.nanstd,
    lambda values, axis: np.nanstd(values, axis=axis, ddof=1),
    np.nanmin,
    np.nanmax,
    lambda values, axis: (~np.isnan(values)).sum(axis=axis),
]
_CHECKED_COLUMNS = 8
_EDGE = 8


def named_as_totals(names: np.ndarray) -> np.ndarray:
    """Return the positions of names such as "Total" or "Mean"."""
    return np.flatnonzero(pc.match_substring_regex(pa.array(names, pa.string()), _SURE))


def find_totals(
    values: np.ndarray, rows: np.ndarray, columns: np.ndarray, name: Callable[[int], str]
) -> list[int]:
    """Return those of ``rows``, at the top or bottom, whose values in ``columns`` sum up the other rows."""
    if len(rows) < 3:
        return []
    suspects = [row for row in dict.fromkeys([rows[0], *rows[-_EDGE:]]) if _POSSIBLE.match(name(row))]
    found = []
    for row in dict.fromkeys([*suspects, rows[-1]]):
        filled = columns[np.isfinite(values[row, columns]) & (values[row, columns] != 0)]
        checked = filled[:: max(1, len(filled) // _CHECKED_COLUMNS)]
        others = rows[~np.isin(rows, [*suspects, row])]
        # Without a name to go by, chance must be ruled out.
        unnamed = len(checked) >= 2 and len(others) >= 5 and not has_digit(name(row))
        if len(checked) and len(others) > 1 and (row in suspects or unnamed):
            test = _summarises if row in suspects else _sums_up
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", RuntimeWarning)  # empty columns just fail to match
                if test(values[row, checked], values[np.ix_(others, checked)]):
                    found.append(int(row))
    return found


def _summarises(row: np.ndarray, rest: np.ndarray) -> bool:
    """Say whether most of ``row`` is one statistic of ``rest``, allowing for rounding."""
    slack = 0.05 * np.nanstd(rest, axis=0)
    return any(
        (np.abs(row - it(rest, axis=0)) <= slack + 0.005 * np.abs(row)).mean() > 0.7 for it in _STATISTICS
    )


def _sums_up(row: np.ndarray, rest: np.ndarray) -> bool:
    """Say whether all of ``row`` is the sum of ``rest``, beyond what chance would give."""
    error = np.abs(row - np.nansum(rest, axis=0))
    close = error <= 0.01 * np.nanmedian(np.abs(rest[:1000]), axis=0) + 1e-9 * np.abs(row)
    return bool((close & ((rest != 0).sum(axis=0) > 1)).all())
