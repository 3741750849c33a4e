"""What the formats share that declare a layout of features in rows and samples in columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from viewfuse.data.columns import transposed
from viewfuse.data.numbers import decimal_mark, typed_facts, with_gaps
from viewfuse.data.table import Table
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.tables.grid import Grid, read_body
from viewfuse.io.tables.rows import Layout, Row, Rows
from viewfuse.io.tables.typed import frame_grid


def read_columns(rows: Rows, request: Request, header: Row, texts: list[int], samples: Sequence[int]) -> Grid:
    """Return the columns ``texts`` and then ``samples``, which must be numbers, from below a header."""
    skip, names = header
    head = [[cells[at] for at in samples] for _, cells in rows.head(skip) if len(cells) >= len(names)]
    # The format has no thousands, but a spreadsheet may have saved it again with decimal commas.
    decimal = request.decimal or decimal_mark(np.array(head, dtype=object), None, rows.source)
    grid = read_body(
        rows, "", Layout(names, skip, len(names), decimal, [*range(len(texts))]), [*texts, *samples]
    )
    grid.refuse_words(grid.word_columns >= len(texts))
    return grid


def contents_of(
    file: File, request: Request, values: Any, features: Any, ids: Any, facts: Any = ()
) -> Contents:
    """Return a file's one view, of shape (n_features, n_samples). ``facts`` maps names to columns of text."""
    texts = pd.DataFrame({name: with_gaps(facts[name]) for name in facts}, pd.Index(ids, name="sample ID"))
    if request.facts:
        return Contents([frame_grid(texts, file.name, str(file), request)])
    kept, labels = ~texts.index.isin(request.drop), texts.filter([request.label_column])
    about = typed_facts(texts, None, str(file)).assign(**labels)[kept]
    matrix = values.T if kept.all() else values.T[kept]
    table = Table(file.name, str(file), matrix, about.index.to_numpy(), features, facts=about)
    table.place, table.unit = lambda row: np.flatnonzero(kept)[row] + 1, "sample column"
    table = replace(transposed(table), corner=None) if request.transposes(file.name) is False else table
    return Contents([table], offered={"column": set(ids)})
