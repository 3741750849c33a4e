"""Which columns of categories, dates and text are trained on."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import pandas as pd

from viewfuse.data.encoders import Encoder
from viewfuse.data.vocabulary import ID_NAME, LABEL_NAME, is_named_as_labels, means
from viewfuse.data.wording import count, quote, some
from viewfuse.errors import option


def as_names(value: Any) -> tuple[str, ...]:
    """Return an option that takes a list of names, or one string with commas."""
    if isinstance(value, str):  # a name may itself hold a comma, when it is given in a list
        return tuple(name.strip() for name in value.split(",") if name.strip())
    return () if value is None else tuple(map(str, value if isinstance(value, Iterable) else [value]))


def chosen(table: str, others: pd.DataFrame, use: Collection[str]) -> list[str]:
    """Return the columns of a table that ``use`` asks for. "all" spares those named as classes or IDs."""
    is_label_file = others.shape[1] == 1 and is_named_as_labels(table)
    spared = {name for name, it in others.dtypes.items() if is_label_file or _is_class_or_id(name, it.kind)}
    return [name for name in others.columns.unique() if name in use or ("all" in use and name not in spared)]


def left_out_notices(others: Mapping[str, pd.DataFrame], encoders: Mapping[str, Encoder]) -> list[str]:
    """Return a notice for each table that has columns which are not trained on."""
    notices = []
    for table, frame in others.items():
        used = {name for encoder in encoders.values() if encoder.table == table for name in encoder.terms}
        # Classes and IDs that are numbers have had a notice of their own.
        spare = [
            name
            for name, dtype in frame.dtypes.items()
            if name not in used and not (dtype.kind in "iuf" and _is_class_or_id(name, dtype.kind))
        ]
        if spare:
            notices.append(
                f"Table {quote(table)}: left out {count(len(spare), 'column')} of categories, dates or text: "
                f"{some(spare)}. Those whose values recur are trained on with {option('use', 'all')}."
            )
    return notices


def _is_class_or_id(name: str, kind: str) -> bool:
    # In words, a subtype is as often one clinical fact among others.
    is_class = means(LABEL_NAME, name) and (kind in "iuf" or not name.lower().startswith("subtype"))
    return is_class or (means(ID_NAME, name) and "name" not in name.lower())
