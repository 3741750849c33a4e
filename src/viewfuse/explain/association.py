"""How strongly other facts about the samples go with the clusters."""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd

from viewfuse.data import Views
from viewfuse.data.wording import quote
from viewfuse.errors import option
from viewfuse.graph.kmeans import crossed
from viewfuse.metrics import contingency

MISSING_VIEWS = "missing views"
_STRONG = 0.5
_LEAST_EVIDENCE = 10  # samples × strength², about a chi-square: chance makes a handful of values look strong
_LEAST_KNOWN = 0.9  # a batch is known for nearly every sample
_BATCH_WORDS = re.compile(
    "batch|site|cent(er|re)|study|run|plate|lane|donor|sample|cohort|date|lab\\b", re.IGNORECASE
)
_MOST_CODES = 12
_MOST_CATEGORIES = 100
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def as_facts(metadata: pd.DataFrame | None, views: Views) -> pd.DataFrame:
    """Return what the clusters can be compared with: each column is categorical or of floats.

    Whole numbers and dates with few values, such as batches 1 to 4, are categories; other dates are years.
    When some samples lack a view, the last column says which views each sample lacks.
    """
    facts: dict[str, object] = {}
    if metadata is not None:
        for name, column in metadata.reset_index(drop=True).items():
            facts[_unused(str(name), facts)] = _fact(column)
    if not views.present.all():
        packed = np.packbits(views.present, axis=1)
        patterns = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
        _, examples, codes = np.unique(patterns, return_index=True, return_inverse=True)
        lacking = [np.compress(~views.present[row], views.names) for row in examples]
        names = np.array(
            [f"lacks {', '.join(each)}" if len(each) else "complete" for each in lacking], object
        )
        facts[_unused(MISSING_VIEWS, facts)] = pd.Categorical(names[codes])
    return pd.DataFrame(facts, index=pd.RangeIndex(len(views)))


def _unused(name: str, taken: dict[str, object]) -> str:
    return _unused(f"{name}'", taken) if name in taken else name


def _fact(column: pd.Series) -> pd.Series:
    if all(_DATE.match(str(value)) for value in column.dropna()):
        with suppress(ValueError):
            dates = pd.to_datetime(column, format="ISO8601", utc=True)
            if dates.nunique() > _MOST_CODES:
                return 1970 + (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=365.2425)
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        column = column.astype(float).replace([np.inf, -np.inf], np.nan)
        values = column.dropna().unique()
        if len(values) > _MOST_CODES or (values % 1).any():
            return column
        return column.astype("category").cat.rename_categories(lambda value: f"{value:.0f}")
    return column.astype("string").astype("category")


def associations(facts: pd.DataFrame, labels: np.ndarray) -> pd.DataFrame:
    """Measure each column of `as_facts` against the clusters, from 0 (chance) to 1 (a full match).

    Categories get Cramér's V with Bergsma's correction, and numbers the correlation ratio of their ranks with
    Kelley's. Both corrections take out what chance gives, so a column of unique IDs scores 0.

    Returns
    -------
    DataFrame
        By column, the strongest first: ``strength``, ``measure``, ``samples`` (how many have a value), and
        whether it is ``strong``: from 0.5, on enough samples.
    """
    rows = []
    for _, column in facts.items():
        known = column.notna().to_numpy() & (labels >= 0)
        if isinstance(column.dtype, pd.CategoricalDtype):
            squared, measure = _cramer(column.cat.codes.to_numpy()[known], labels[known]), "Cramér's V"
        else:
            squared, measure = _ratio(column[known].rank().to_numpy(), labels[known]), "correlation ratio"
        rows.append((float(np.sqrt(np.clip(squared, 0, 1))), measure, int(known.sum())))
    table = pd.DataFrame(rows, index=facts.columns, columns=["strength", "measure", "samples"])
    enough = table["samples"] * table["strength"] ** 2 >= _LEAST_EVIDENCE
    table["strong"] = (table["strength"] >= _STRONG) & enough
    return table.sort_values("strength", ascending=False, kind="stable")


def batch_hints(
    facts: pd.DataFrame, strengths: pd.DataFrame, possible: Collection[str], truth: np.ndarray | None
) -> list[str]:
    """Return a notice if the clusters follow one of the ``possible`` columns of categories closely."""
    suspects = [
        name
        for name in strengths.index[strengths["strong"] & (strengths["samples"] >= _LEAST_KNOWN * len(facts))]
        if name in possible
        and isinstance(facts[name].dtype, pd.CategoricalDtype)
        and (truth is None or not np.array_equal(pd.factorize(facts[name])[0], pd.factorize(truth)[0]))
    ]
    # Of several, one that is named like a batch is the likelier.
    suspects.sort(key=lambda name: not _BATCH_WORDS.search(name))
    return [
        f"The clusters follow {quote(name)} closely. If that says where, when or how the samples were "
        f"measured, add {option('batch', name)} to find the groups within it."
        for name in suspects[:1]
    ]


def fact_tables(facts: pd.DataFrame, labels: np.ndarray, n_clusters: int) -> dict[str, pd.DataFrame]:
    """Return, for each column of `as_facts`, a table with a column per cluster.

    Categories have a row of counts each; past the hundred commonest they share one, and so do the samples
    without a value. Numbers have the rows samples, lower quartile, median and upper quartile.
    """
    tables, placed = {}, labels >= 0
    for name, column in facts[placed].items():
        describe = _counts if isinstance(column.dtype, pd.CategoricalDtype) else _quartiles
        table = describe(column, labels[placed], n_clusters)
        tables[str(name)] = table.rename_axis(index="value", columns="cluster")
    return tables


def _counts(column: pd.Series, labels: np.ndarray, n_clusters: int) -> pd.DataFrame:
    codes = column.cat.codes.to_numpy()
    sizes = np.bincount(codes[codes >= 0], minlength=len(column.cat.categories))
    kept = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CATEGORIES])
    rows = np.append(np.full(len(sizes), len(kept)), len(kept) + 1)  # the last is for code -1
    rows[kept] = np.arange(len(kept))
    counts = crossed(rows[codes], labels, (len(kept) + 2, n_clusters))
    table = pd.DataFrame(counts, [*column.cat.categories[kept], "(other)", "(unknown)"])
    return table[table.any(axis=1)]


def _quartiles(column: pd.Series, labels: np.ndarray, n_clusters: int) -> pd.DataFrame:
    groups = column.groupby(pd.Categorical(labels, range(n_clusters)), observed=False)
    quartiles = groups.quantile(np.array([0.25, 0.5, 0.75])).to_numpy().reshape(n_clusters, 3)
    rows = ["samples", "lower quartile", "median", "upper quartile"]
    return pd.DataFrame(np.vstack([groups.count(), quartiles.T]), rows)


def _cramer(codes: np.ndarray, labels: np.ndarray) -> float:
    n = len(codes)
    if n < 3:
        return 0.0
    table = contingency(codes, labels)
    by_code, by_label = (np.bincount(index, table.data) for index in (table.row, table.col))
    phi = (table.data.astype(float) ** 2 / by_code[table.row] / by_label[table.col]).sum() - 1
    free = np.array(table.shape) - 1.0
    room = (free - free**2 / (n - 1)).min()
    return float((phi - free.prod() / (n - 1)) / room) if room > 1e-9 else 0.0


def _ratio(ranks: np.ndarray, labels: np.ndarray) -> float:
    sizes = np.bincount(labels)
    n, k = len(ranks), np.count_nonzero(sizes)
    if n <= k or ranks.var() == 0:
        return 0.0
    means = np.bincount(labels, ranks) / np.maximum(sizes, 1)
    return float(1 - ((ranks - means[labels]) ** 2).sum() / (n - k) / ranks.var(ddof=1))
