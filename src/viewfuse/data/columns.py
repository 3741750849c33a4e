"""The column rules that files and DataFrames share: which numbers are not measurements."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from viewfuse.data import vocabulary as words
from viewfuse.data.checks import as_slice
from viewfuse.data.ids import as_text
from viewfuse.data.numbers import are_numbers, are_quantities
from viewfuse.data.table import Table
from viewfuse.data.totals import find_totals, named_as_totals
from viewfuse.data.vocabulary import about_features, is_named_as_labels, which_mean
from viewfuse.data.wording import left_out, quote, some
from viewfuse.errors import InputError, option

_CODE = re.compile("[ _.]id$|I[Dd]$|^id$")
_SERIAL_DATES = (40_179, 49_310)  # 2010 to 2035, as spreadsheets count days
_JUDGED_ROWS = 200


def is_text(n_words: Any, n_numbers: Any) -> Any:
    """Say whether a column is certainly text. With more numbers than this, its words may be mistakes."""
    return (n_words > 0) & (10 * n_numbers <= n_words)


def stray_word(source: str, place: str, column: object, word: object) -> InputError:
    """Return the error for a cell that is not a number in a column of numbers."""
    found = f"{source}: {place} has {quote(word)} in column {quote(column)}"
    if are_numbers([str(word)])[0]:
        return InputError(
            f"{found}, with another decimal mark than the first rows suggest. Use one mark throughout, and "
            f"name that of a file with {option('decimal')}."
        )
    return InputError(
        f"{found}, which otherwise holds numbers. Correct or empty that cell, leave the column out "
        f"({option('drop')} for a file), or take it as categories with {option('use', str(column))}."
    )


def refuse_quantities(source: str, place: Callable[[], str], column: str, cells: np.ndarray) -> None:
    """Refuse a column of words that are measurements, such as "12 kg"."""
    if are_quantities(cells):
        raise InputError(
            f"{source}: {place()} has {quote(cells[0])} in column {quote(column)}, and the rest of it is "
            f"alike. Write plain numbers, with the others' decimal mark and no units, or leave it out "
            f"({option('drop')} for a file)."
        )


def turned_notice(source: str, is_guess: bool = False) -> str:
    advice = f" If its rows are the samples, say {option('transpose', 'none')}." if is_guess else ""
    return f"{source} has its samples in columns, and was transposed.{advice}"


def transposed(table: Table) -> Table:
    """Return a table with its columns as the samples, less those that describe the features."""
    notices = [*table.notices, turned_notice(table.source)]
    if table.features is not None:
        extra = sorted({*about_features(table.features.tolist()), *named_as_totals(table.features).tolist()})
        if names := [*table.features[extra], *table.others]:
            notices.append(f"{table.source}: left out columns about the features: {some(names)}.")
        table = without_columns(table, extra)
    features = as_text(table.ids) if isinstance(table.ids, np.ndarray) else None
    return Table(
        table.name, table.source, table.matrix.T, table.features, features, notices=notices, corner=""
    )


def without_columns(table: Table, positions: Any, *, set_aside: bool = False) -> Table:
    """Return a table without some columns of its matrix. Those that are set aside join its other columns."""
    if not len(positions):
        return table
    assert table.features is not None
    others = table.others
    if set_aside:
        moved = pd.DataFrame(table.dense(slice(None), positions), columns=table.features[positions])
        others = pd.concat([others.reset_index(drop=True), moved], axis=1)
    kept = np.delete(np.arange(len(table.features)), positions)
    picked = as_slice(kept) if isinstance(table.matrix, np.ndarray) else kept
    return replace(table, matrix=table.matrix[:, picked], features=table.features[kept], others=others)


def without_named(table: Table, names: Collection[str]) -> Table:
    """Return a table without the measurements and facts of these names."""
    if not names:
        return table
    positions = () if table.features is None else np.flatnonzero(pd.Index(table.features).isin(names))
    facts = table.facts.drop(columns=list(names), errors="ignore")
    return without_columns(replace(table, facts=facts), positions)


def measurements_only(table: Table, keep: Collection[str] = ()) -> Table:
    """Leave out, with a notice, the columns of numbers that measure nothing, but none named in ``keep``."""
    if table.features is None and table.matrix.shape[1] == 1 and is_named_as_labels(table.name):
        table = replace(table, features=np.array([table.name], dtype=object))
    if table.features is None or not len(table.features) or not table.matrix.shape[0]:
        return table
    titles, notices, aside, gone = table.features.tolist(), list(table.notices), set[int](), set[int]()
    values = table.dense(slice(_JUDGED_ROWS), slice(None)).astype(float, copy=False)
    gap = np.isnan(values)
    whole = (gap | (values == np.floor(values))).all(axis=0) & ~gap.all(axis=0)
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)

    def leave_out(positions: list[int], what: str, heap: set[int]) -> None:
        if positions := [at for at in positions if titles[at] not in keep and at not in aside | gone]:
            heap.update(positions)
            notices.append(left_out(table.source, "column", what, [titles[at] for at in positions]))

    summaries = [at for at, title in enumerate(titles) if words.COUNTING_SUMMARY.fullmatch(title)]
    if any(titles[at] == "no_feature" for at in summaries):  # HTSeq before 0.5.4 wrote no underscores
        summaries += [at for at, title in enumerate(titles) if title == "ambiguous"]
    leave_out(summaries, "that the counting tool added as a summary", gone)
    dates = [at for at in which_mean(words.DATE_NAME, titles) if low[at] > 10_000]
    if len(values) >= 5:
        dates += [
            at
            for at in np.flatnonzero(whole & (low > 19e6) & (high < 21e6)).tolist()
            if _are_days(values[:, at])
        ]
    aside.update(at for at in dates if titles[at] not in keep)  # named later, with the columns of text
    # In a table of word counts, "class" and "id" are words like any other.
    if len(titles) == 1 or not (whole.all() and (values == 0).mean() > 0.5):
        classes = [at for at in which_mean(words.LABEL_NAME, titles) if whole[at]]
        if len(titles) == 1 and any(map(is_named_as_labels, (table.name, titles[0]))):
            classes = [0] if whole[0] and 2 * len(set(values[:, 0])) <= len(values) else []
        leave_out(classes, f"of classes, which {option('labels')} can score the result against", aside)
        codes = [at for at in which_mean(words.ID_NAME, titles) if _CODE.search(titles[at])]
        codes += [at for at in [0] if titles[at] == "Unnamed: 0"]
        leave_out([at for at in codes if whole[at]], "of IDs", aside)
    if isinstance(table.matrix, np.ndarray) and len(named := named_as_totals(table.features)):
        rest = np.delete(np.arange(len(titles)), list(aside | gone))
        totals = find_totals(values.T, rest, np.arange(len(values)), titles.__getitem__)
        leave_out([at for at in totals if at in named], "of totals", gone)
    serials = np.flatnonzero(whole & (low > _SERIAL_DATES[0]) & (high < _SERIAL_DATES[1]) & (low < high))
    if (
        len(values) >= 10
        and not keep
        and (doubtful := [titles[at] for at in serials if at not in aside | gone])
    ):
        notices.append(
            f"{table.source}: kept {some(doubtful)} as measured, though the numbers could be a spreadsheet's "
            "dates. If they are, leave them out."
        )
    table = without_columns(replace(table, notices=notices), sorted(aside), set_aside=True)
    return without_columns(table, [at - sum(other < at for other in aside) for at in gone])


def _are_days(values: np.ndarray) -> bool:
    """Say whether numbers are all dates such as 20240131."""
    digits = values[~np.isnan(values)].astype(np.int64).astype(str)
    return not pd.to_datetime(digits, format="%Y%m%d", errors="coerce").isna().any()
