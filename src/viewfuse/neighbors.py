"""Exact nearest neighbours, searched in blocks so that no samples × samples matrix is built."""

import numpy as np
import torch
from torch import Tensor

_BLOCK_CELLS = 1 << 21  # distances held at once on a CPU: small enough to stay in its cache


def search(queries: Tensor, points: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return squared distances and indices of each query's ``k`` nearest points, nearest first.

    Parameters
    ----------
    queries : Tensor of shape (n_queries, n_features)
    points : Tensor of shape (n_points, n_features)
    """
    lengths = points.square().sum(1)
    cells = _BLOCK_CELLS * (64 if points.is_cuda else 1)
    found = [
        torch.addmm(lengths, block, points.T, alpha=-2).topk(k, largest=False)
        for block in queries.split(max(64, cells // len(points)))
    ]
    distances = torch.cat([part.values for part in found]) + queries.square().sum(1, keepdim=True)
    return distances.clamp_(min=0), torch.cat([part.indices for part in found])


def nearest(points: np.ndarray, k: int, device: torch.device | str = "cpu") -> np.ndarray:
    """Return the indices, of shape (n_points, k), of each point's nearest other points."""
    tensor = torch.as_tensor(points, device=device)
    found = search(tensor, tensor, k + 1)[1].cpu().numpy()
    is_self = found == np.arange(len(found))[:, None]
    is_self[~is_self.any(1), -1] = True  # among more than k copies, a point may not find itself
    return found[~is_self].reshape(len(found), k)
