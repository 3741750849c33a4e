"""Exact nearest neighbours, searched in blocks so that no samples × samples matrix is built."""

import numpy as np
import torch
from torch import Tensor

Device = torch.device | str

_BLOCK_CELLS = 1 << 21  # distances held at once on a CPU: few enough to stay in its cache
_GROUP = 16


def cheapest(
    queries: np.ndarray, points: np.ndarray, k: int, device: Device
) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each query, the ``k`` smallest dot products with the points, and those points' indices."""
    left, right = (torch.as_tensor(x, dtype=torch.float32, device=device) for x in (queries, points))
    step = max(128, _BLOCK_CELLS * (64 if right.is_cuda else 1) // len(right))
    costs = right.new_full((min(step, len(left)), -(-len(right) // _GROUP) * _GROUP), torch.inf)
    found = []
    for block in left.split(step):
        torch.mm(block, right.T, out=costs[: len(block), : len(right)])
        found.append(_smallest(costs[: len(block)], k))
    values, indices = (torch.cat(parts).cpu().numpy() for parts in zip(*found, strict=True))
    return values, indices


def _smallest(costs: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Do ``topk`` several times faster: the k least values lie in the k groups with the least minima."""
    n_groups = costs.shape[1] // _GROUP
    if n_groups < 4 * k:
        return costs.topk(k, largest=False)
    groups = costs.view(-1, _GROUP, n_groups).amin(1).topk(k, largest=False, sorted=False).indices
    columns = (groups[:, None] + n_groups * torch.arange(_GROUP, device=costs.device)[:, None]).flatten(1)
    values, places = costs.gather(1, columns).topk(k, largest=False)
    return values, columns.gather(1, places)


def search(
    queries: np.ndarray, points: np.ndarray, k: int, device: Device = "cpu"
) -> tuple[np.ndarray, np.ndarray]:
    """Return squared distances and indices of each query's ``k`` nearest points, nearest first.

    Parameters
    ----------
    queries : ndarray of shape (n_queries, n_features)
    points : ndarray of shape (n_points, n_features)
    """
    left = np.column_stack([queries, np.ones(len(queries), np.float32)])
    right = np.column_stack([-2 * points, np.square(points).sum(axis=1)])
    costs, indices = cheapest(left, right, k, device)
    return np.maximum(costs + np.square(queries).sum(axis=1, keepdims=True), 0), indices


def nearest(points: np.ndarray, k: int, device: Device = "cpu") -> tuple[np.ndarray, np.ndarray]:
    """Return squared distances and indices, each of shape (n_points, k), of each point's nearest others."""
    distances, indices = search(points, points, k + 1, device)
    is_self = indices == np.arange(len(points))[:, None]
    is_self[~is_self.any(axis=1), -1] = True  # among more than k copies, a point may not find itself
    return distances[~is_self].reshape(-1, k), indices[~is_self].reshape(-1, k)
