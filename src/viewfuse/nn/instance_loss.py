"""MORI-RAN's instance-level loss."""

from torch import Tensor

from viewfuse.nn.precision import full_precision


@full_precision
def cross_correlation(first: Tensor, second: Tensor) -> Tensor:
    """MORI-RAN's Eq. 3: the cosine, over the batch, of each column of ``first`` with each of ``second``.

    Takes two tensors of shape (batch, width) and returns one of shape (width, width).
    """
    rows, columns = (codes.square().sum(0).clamp_min(1e-12).rsqrt() for codes in (first, second))
    return (first * rows).T @ (second * columns)


def instance_loss(first: Tensor, second: Tensor, redundancy_weight: float = 5e-3) -> Tensor:
    """MORI-RAN's Eq. 4 for one pair of projections, each of shape (batch, width)."""
    correlation = cross_correlation(first, second)
    diagonal = correlation.diagonal()
    redundancy = correlation.square().sum() - diagonal.square().sum()
    return (1 - diagonal).square().sum() + redundancy_weight * redundancy
