"""Long tables, which have a row for each value: its sample, its feature and perhaps its view."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from viewfuse.data import vocabulary as words
from viewfuse.data.ids import as_text
from viewfuse.data.limits import MAX_VIEWS, require_memory
from viewfuse.data.table import Table
from viewfuse.data.vocabulary import which_mean
from viewfuse.data.wording import count, quote
from viewfuse.errors import InputError


class Roles(NamedTuple):
    """The positions of a long table's columns."""

    sample: int
    feature: int
    value: int
    view: int | None


def long_roles(titles: Sequence[str], column: Callable[[int], np.ndarray]) -> Roles | None:
    """Return the roles of the columns if their names declare a long table, and its samples recur."""
    if not (values := which_mean(words.VALUE_NAME, titles)) or not (
        features := which_mean(words.FEATURE_NAME, titles)
    ):
        return None
    samples = which_mean(words.SAMPLE_NAME, titles) + which_mean(words.ID_NAME, titles)
    if not (samples := [at for at in samples if at not in features]):
        return None
    # Beside "patient", "sample" is the finer of the two.
    sample = min(samples, key=lambda at: not titles[at].lower().startswith("sample"))
    views = which_mean(words.VIEW_NAME, titles)
    return (
        None
        if pd.Index(column(sample)).is_unique
        else Roles(sample, features[0], values[0], (*views, None)[0])
    )


def names_views(titles: Sequence[str]) -> bool:
    """Say whether a table with these columns may be a long one that holds several views."""
    return all(which_mean(kind, titles) for kind in (words.VIEW_NAME, words.VALUE_NAME, words.FEATURE_NAME))


def pivot(
    frame: pd.DataFrame, roles: Roles, name: str, source: str, where: Callable[[int], str]
) -> list[Table]:
    """Return a table for each view. A value that is not listed is missing."""
    frame = frame.reset_index(drop=True)
    for at in {roles.sample, roles.feature, roles.view} - {None}:
        if (unnamed := frame.iloc[:, at].isna()).any():
            raise InputError(
                f"{source}: {where(unnamed.argmax())} has no {quote(frame.columns[at])}. Fill it in."
            )
    parts = (
        [(name, frame)]
        if roles.view is None
        else frame.groupby(as_text(frame.iloc[:, roles.view]), sort=False)
    )
    if len(parts) > MAX_VIEWS:
        raise InputError(f"{source} names {len(parts):,} views, and the limit is {MAX_VIEWS:,}.")
    tables = []
    for view, part in parts:
        (rows, ids), (columns, features) = (pd.factorize(part.iloc[:, at]) for at in roles[:2])
        if (repeated := pd.Index(rows * len(features) + columns).duplicated()).any():
            at = repeated.argmax()
            raise InputError(
                f"{source} is a long table, and {where(part.index[at])} gives a second value for sample "
                f"{quote(ids[rows[at]])} and {quote(features[columns[at]])}. Keep one value for each pair."
            )
        require_memory(8 * len(ids) * len(features), f"Pivoting {source}")
        matrix = np.full((len(ids), len(features)), np.nan)
        matrix[rows, columns] = part.iloc[:, roles.value].to_numpy(dtype=float, na_value=np.nan)
        # A further column that says one thing of each sample, such as its group, is a fact about it.
        rest = part.iloc[:, [at for at in range(part.shape[1]) if at not in roles]].groupby(rows)
        facts = (
            rest.first().loc[:, (rest.nunique(dropna=False) == 1).all().to_numpy()].dropna(axis=1, how="all")
        )
        shape = f"{count(len(ids), 'sample')} × {count(len(features), 'feature')}"
        notices = [f"{source} is a long table, and was pivoted: {quote(view)} has {shape}."]
        tables.append(
            Table(view, source, matrix, as_text(ids), as_text(features), notices=notices, facts=facts)
        )
    return tables
