"""Finding, among new samples' tables, the categories, dates and text that a model encodes."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from viewfuse.data.core import Views
from viewfuse.data.encoders import Encoder
from viewfuse.data.wording import quote, some
from viewfuse.errors import InputError


def raw_columns(
    view: str, encoders: Mapping[str, Encoder], views: Views, partners: Mapping[str, str], notices: list[str]
) -> dict[str, pd.Series]:
    """Return the columns that one of a model's encoded views is made of, or none if they are not given.

    Their table is the one whose numbers ``partners`` pairs with the training table's, or the one of its name,
    or else a spare one that has such columns.
    """
    encoder = encoders[view]
    found = {name: _named_columns(views, name, encoder.terms) for name in {*views.others, *views.names}}
    if (table := partners.get(encoder.table, encoder.table)) not in found:
        taken = {*partners.values(), *(other.table for other in encoders.values())}
        spare = sorted(name for name in found if found[name] and name not in taken)
        rivals = sorted({it.table for it in encoders.values() if it.terms.keys() == encoder.terms.keys()})
        if len(spare) > 1 or len(rivals) > 1:
            spare = [name for name in spare if _owner(name, rivals) == encoder.table]
        if not spare:
            return {}
        table = spare[0]
    if found[table] and (lacking := [name for name in encoder.terms if name not in found[table]]):
        notices.append(f"Table {quote(table)} lacks {some(lacking)}, taken as missing.")
    return found[table]


def _owner(name: str, tables: list[str]) -> str:
    """Return the training table whose name is part of ``name``, as "en" is of "en_june"."""
    owners = [it for it in tables if re.search(rf"(?<![^\W_]){re.escape(it)}(?![^\W_])", name)]
    if len(owners) != 1:
        raise InputError(
            f"Cannot tell which of the model's tables {quote(name)} is. Call it one of {some(tables)} "
            "(NAME=FILE, or a dict's key), or leave it out."
        )
    return owners[0]


def _named_columns(views: Views, table: str, names: Iterable[str]) -> dict[str, pd.Series]:
    """Return the columns that a table has. Among a few new samples, a category may pass for a number."""
    others = {name.casefold(): column for name, column in views.others.get(table, pd.DataFrame()).items()}
    found = {name: others[name.casefold()] for name in names if name.casefold() in others}
    for name in set(names) - set(found):
        if len(at := np.flatnonzero(views.given_feature_names.get(table, np.empty(0, object)) == name)):
            column = views.matrices[table][:, at[:1]]
            found[name] = pd.Series((column if isinstance(column, np.ndarray) else column.toarray())[:, 0])
    return found
