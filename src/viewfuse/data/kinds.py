"""What a column holds if it is not measurements: categories, dates or text."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from viewfuse.data.ids import as_text
from viewfuse.data.vocabulary import DATE_NAME, MISSING_TEXT, means
from viewfuse.data.wording import quote
from viewfuse.errors import InputError

Kind = Literal["category", "date", "text"]

# Values are names of categories, and not prose, up to this many words on average.
_MOST_WORDS = 3
_JUDGED = 2_000
# Scripts that are written without spaces. Each character there is taken as a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_TIME = re.compile(r"(?:[T ]+|, )\d{1,2}:\d\d.*$")
_YEAR_FIRST = ["%Y-%m-%d", "%Y%m%d", "%Y-%m"]
_NAMED = [
    form.replace("%b", month) for form in ("%d-%b-%Y", "%b-%d-%Y", "%d-%b-%y") for month in ("%b", "%B")
]
_ORDERS = {"day": ["%d-%m-%Y", "%d-%m-%y"], "month": ["%m-%d-%Y", "%m-%d-%y"]}
_SPREADSHEET_EPOCH, _LAST_SERIAL = "1899-12-30", 100_000


def cells_of(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's position among a column's distinct values, or -1 for a gap, and those as text."""
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # lists and the like
        codes, values = pd.factorize(column.map(str, na_action="ignore"))
    written = [unicodedata.normalize("NFKC", text).strip() for text in as_text(values)]
    merged, distinct = pd.factorize(
        np.array([None if it.lower() in MISSING_TEXT else it for it in written], object)
    )
    return np.append(merged, -1)[codes], distinct


def kind_of(column: pd.Series) -> Kind:
    """Return what a column that is not measurements holds."""
    if column.dtype.kind == "M":
        return "date"
    codes, values = cells_of(column.dropna()[:_JUDGED])
    if not len(values):
        return "category"
    if column.dtype.kind in "iuf":
        is_date = column.min() > 19e6 and not _parsed(values, "day").isna().any()
        return "date" if is_date or means(DATE_NAME, str(column.name)) else "category"
    if max(_parsed(values[:100], order).notna().mean() for order in _ORDERS) > 0.8:
        return "date"
    lengths, counts = n_words(values), np.bincount(codes[codes >= 0])
    recur = counts[counts > 1].sum() > counts.sum() / 2
    return "category" if np.average(lengths, weights=counts) <= (_MOST_WORDS if recur else 1.5) else "text"


def may_be_ids(names: np.ndarray, leads: bool) -> bool:
    """Say whether distinct words without a telling title may be sample IDs, which the results show.

    Sentences are not. Nor, away from the first column, are dates, addresses or names with spaces, which may
    be personal.
    """
    length = n_words(judged := names[:200]).mean()
    if leads:
        return length < _MOST_WORDS
    return length < 1.1 and "@" not in judged[0] and kind_of(pd.Series(judged)) != "date"


def words_of(texts: Iterable[str]) -> pa.ListArray:
    """Return the words of each text, in lower case and in any script."""
    lowered = pc.utf8_lower(pa.array(texts, pa.string()))
    spaced = pc.replace_substring_regex(lowered, rf"([{_UNSPACED}]\pM*)", r" \1 ")
    bare = pc.utf8_trim(pc.replace_substring_regex(spaced, r"[^\pL\pM\pN]+", " "), " ")
    return pc.split_pattern(bare, " ")


def is_unspaced(words: pa.Array) -> np.ndarray:
    """Return a mask of the words that are one character of a script without spaces."""
    return pc.match_substring_regex(words, f"^[{_UNSPACED}]").to_numpy(zero_copy_only=False)


def n_words(texts: Iterable[str]) -> np.ndarray:
    """Return about how many words each text has. AB-12 is one, and so are two Chinese characters."""
    cells = pa.array(texts, pa.string())
    spaced = pc.count_substring_regex(cells, r"\S+").to_numpy()
    return np.maximum(spaced, pc.count_substring_regex(cells, f"[{_UNSPACED}]").to_numpy() / 2)


def as_years(column: pd.Series, what: str, order: str | None = None) -> tuple[np.ndarray, str | None]:
    """Return dates as years with a fraction, and whether "day" or "month" comes first if they show that.

    ``order`` settles dates such as 01/02/2024 where no other date in the column does.
    """
    if column.dtype.kind == "M":
        return _years(pd.DatetimeIndex(pd.to_datetime(column, utc=True)).tz_localize(None)), None
    codes, values = cells_of(column)
    readings = {first: _parsed(values, first, serials=True) for first in _ORDERS}
    whole = {first: dates for first, dates in readings.items() if not dates.isna().any()}
    if not whole:
        wrong = values[min(readings.values(), key=lambda dates: dates.isna().sum()).isna().argmax()]
        raise InputError(
            f"{what} holds dates, and {quote(wrong)}, which is none. Correct or empty that cell."
        )
    if len(whole) == 2 and (differs := whole["day"] != whole["month"]).any():
        if order is None:
            raise InputError(
                f"{what} has dates such as {quote(values[differs.argmax()])}, and none shows whether the "
                "day or the month comes first. Write them as 2024-01-31."
            )
        whole = {order: whole[order]}
    first, dates = next(iter(whole.items()))
    return np.append(_years(dates), np.nan)[codes], first if len(whole) == 1 else None


def _parsed(values: np.ndarray, order: str, serials: bool = False) -> pd.DatetimeIndex:
    """Return the dates that are written in any usual form, to the day unless they are ISO 8601, or NaT."""
    written = pd.Series(values, dtype=object)
    is_iso = written.str.match(r"\d{4}-\d\d-\d\d")
    dates = pd.to_datetime(written.where(is_iso), format="ISO8601", errors="coerce", utc=True).dt.tz_localize(
        None
    )
    days = written[dates.isna()].str.replace(_TIME, "", regex=True).str.replace(r"[/., ]+", "-", regex=True)
    days = days[days.str.fullmatch(r"\d{8}|\d{4}-\d\d|\w+-\w+-\d+")]
    for form in (*_YEAR_FIRST, *_NAMED, *_ORDERS[order]):
        if len(days := days[dates[days.index].isna()]):
            dates = dates.fillna(pd.to_datetime(days, format=form, errors="coerce"))
    if serials and dates.isna().any():
        numbers = pd.to_numeric(written, errors="coerce")
        numbers = numbers[numbers.between(10_000, _LAST_SERIAL)]
        dates = dates.fillna(pd.Timestamp(_SPREADSHEET_EPOCH) + pd.to_timedelta(numbers, unit="D"))
    return pd.DatetimeIndex(dates)


def _years(dates: pd.DatetimeIndex) -> np.ndarray:
    return 1970 + ((dates - pd.Timestamp(0)) / pd.Timedelta(days=365.2425)).to_numpy(dtype=float)
