"""The neighbour graph of samples that have several views, some of them missing."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from viewfuse.neighbors.exact import Device, cheapest, nearest

_DONORS = 5
_JUMP = 1.5  # a squared distance this many times the local ones leads out of a group


def join(views: Sequence[np.ndarray], present: np.ndarray, device: Device = "cpu") -> np.ndarray:
    """Put the views side by side. A missing one is borrowed from the samples most alike in the others.

    Parameters
    ----------
    views : sequence of ndarray, each of shape (n_samples, width)
        Centred, with zeros where the view is missing.
    present : bool ndarray of shape (n_samples, n_views)
    """
    joined = np.hstack(views)
    if present.all():
        return joined
    squares = np.column_stack([np.square(view).sum(axis=1) for view in views])
    usual = squares.sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    # Their product is the distance over the borrower's views. A view that the donor lacks counts as far.
    borrowers = np.column_stack([joined, present.astype(np.float32)])
    donors = np.column_stack([-2 * joined, np.where(present, squares, usual).astype(np.float32)])
    completed = [view.copy() for view in views]
    for view, has in zip(completed, present.T, strict=True):
        lenders = np.flatnonzero(has & (present.sum(axis=1) > 1))
        if len(lenders) and not has.all():
            k = min(_DONORS, max(1, int(len(lenders) ** 0.5) // 2))
            found = lenders[cheapest(borrowers[~has], donors[lenders], k, device)[1]]
            view[~has] = view[found].mean(axis=1)
    return np.hstack(completed)


def neighbor_lists(points: np.ndarray, k: int, device: Device = "cpu") -> np.ndarray:
    """Return ``k`` trustworthy neighbours of each point, of shape (n_points, k).

    Of the 2k nearest, those are kept that rank early and share most neighbours with the point. Where a
    group is too small to supply k, its own members are repeated in place of strangers.
    """
    distances, found = nearest(points, min(2 * k, len(points) - 1), device)
    n_found = found.shape[1]
    k = min(k, n_found)
    merit = _shared(found) - np.arange(n_found)
    strangers = distances > _JUMP * np.maximum(distances[found, k - 1], distances[:, [min(2, k - 1)]])
    order = np.argsort(np.where(strangers, np.inf, -merit), axis=1, kind="stable")
    places = np.arange(k) % (~strangers).sum(axis=1, keepdims=True)
    return np.take_along_axis(found, np.take_along_axis(order, places, axis=1), axis=1)


def adjacency(lists: np.ndarray, rows: np.ndarray | None = None, n_points: int = 0) -> sparse.csr_array:
    """Return the symmetric matrix that counts the links in neighbour lists.

    If the lists are of some ``rows`` among ``n_points`` only, their entries count within those rows.
    """
    if rows is None:
        rows, n_points = np.arange(len(lists)), len(lists)
    ends = np.repeat(rows, lists.shape[1]), rows[lists].ravel()
    links = sparse.csr_array((np.ones(lists.size, np.float32), ends), shape=(n_points, n_points))
    return links + links.T


def _shared(found: np.ndarray, block: int = 128) -> np.ndarray:
    """Count what each point's neighbourhood, itself included, has in common with each neighbour's."""
    n_points = len(found)
    circles = np.column_stack([np.arange(n_points), found])
    marks, counts = np.zeros(block * n_points, np.uint8), []
    for start in range(0, n_points, block):
        own = circles[start : start + block]
        offsets = np.arange(len(own))[:, None] * n_points
        marks[own + offsets] = 1
        counts.append(marks.take(circles[own[:, 1:]] + offsets[:, :, None]).sum(axis=2, dtype=np.int32))
        marks[own + offsets] = 0
    return np.vstack(counts)
