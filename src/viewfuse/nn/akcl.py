"""THCRL's Average K-Nearest Neighbors Contrastive Learning (AKCL)."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from viewfuse.nn.precision import full_precision

_NEAR_POLE = 0.1  # the margin at which the subtraction leaves about a tenth of the sum


@torch.no_grad()
@full_precision
def average_neighbor_graph(codes: Tensor, n_neighbors: int = 10) -> Tensor:
    """THCRL's Eq. 17 and 18: the share of views in which sample j is among the nearest to sample i.

    Parameters
    ----------
    codes : Tensor of shape (batch, views, width)
    n_neighbors : int
        K. A sample counts as its own neighbour. In a smaller batch all samples are neighbours.

    Returns
    -------
    Tensor of shape (batch, batch)
    """
    codes = (codes - codes.mean(0)).transpose(0, 1)  # a shared offset would cost the distances their digits
    # Half the squared distance, less a term that is the same along each row.
    distances = torch.baddbmm(codes.square().sum(2)[:, None], codes, codes.mT, beta=0.5, alpha=-1)
    distances.diagonal(dim1=1, dim2=2).fill_(-torch.inf)
    nearest = distances.topk(min(n_neighbors, codes.shape[1]), largest=False, sorted=False).indices
    return distances.zero_().scatter_(2, nearest, 1.0).mean(0)


@full_precision
def akcl_loss(
    fused: Tensor, views: Tensor, graph: Tensor, temperature: float = 0.5, *, bounded: bool = True
) -> Tensor:
    """THCRL's Eq. 21 and 22.

    The denominator of Eq. 22 subtracts ``exp(1 / temperature)``, and can reach zero in a small batch or at a
    low temperature. Wherever it is not positive, that row's denominator goes without the subtraction.

    Parameters
    ----------
    fused : Tensor of shape (batch, width)
    views : Tensor of shape (batch, views, width)
    graph : Tensor of shape (batch, batch)
        From :func:`average_neighbor_graph`.
    temperature : float
    bounded : bool
        Where a denominator is under about a tenth of its sum, keep the value exact and let the gradient go
        without the subtraction, which would magnify it without bound. The paper does not.
    """
    logits = (normalize(fused, dim=1) / temperature) @ normalize(views, dim=2).permute(1, 2, 0)
    log_sum = ((1 - graph) * logits).logsumexp(2)
    # log(sum - e^(1/t)) = log_sum + log(1 - e^-margin), in which nothing overflows.
    margin = log_sum - 1 / temperature
    if bounded:
        margin = margin.where(margin > _NEAR_POLE, margin.detach())
    log_denominator = log_sum + torch.log(-torch.expm1(-margin.where(margin > 0, torch.inf)))
    return (log_denominator - logits.diagonal(dim1=1, dim2=2)).sum() / (2 * len(fused))
