"""What each view holds, in words that let a user see a misreading."""

import numpy as np

from viewfuse.data import Matrix, Views
from viewfuse.data.checks import find_gaps, row_blocks
from viewfuse.data.wording import some


def view_contents(views: Views) -> list[dict[str, str]]:
    """Return a row for each view: its shape, gaps, range of values and first features."""
    rows = []
    for (name, matrix), present in zip(views.matrices.items(), views.present.T, strict=True):
        rows.append(
            {
                "view": name,
                "samples": f"{present.sum():,}",
                "features": f"{matrix.shape[1]:,}",
                "absent": f"{(~present).sum():,}",
                "missing cells": f"{find_gaps(matrix, present).per_row[present].sum():,}",
                "values": _range(matrix, present),
                "first features": some(views.given_feature_names.get(name, [])[:2]) or "unnamed",
            }
        )
    return rows


def _range(matrix: Matrix, present: np.ndarray) -> str:
    if isinstance(matrix, np.ndarray):
        blocks = (matrix[rows][present[rows]] for rows in row_blocks(matrix))
        ends = np.array([end(block, axis=None) for block in blocks if block.size for end in _ENDS], float)
    else:
        ends = np.append(matrix.data[np.repeat(present, np.diff(matrix.indptr))], 0)
    span = " to ".join(f"{end(ends):,.6g}" for end in _ENDS) if len(ends) else "none"
    return span if isinstance(matrix, np.ndarray) else f"{span}, sparse"


_ENDS = (np.fmin.reduce, np.fmax.reduce)
