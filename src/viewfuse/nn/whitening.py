"""A fixed map that evens out the directions of a code."""

import torch
from torch import Tensor, nn


class Whitening(nn.Module):
    """Centre codes (batch, width) and shrink their strong directions. It starts as the identity."""

    centre: Tensor
    matrix: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("matrix", torch.zeros(width, width))
        self.matrix.diagonal().fill_(1)

    @torch.no_grad()
    def fit(self, codes: Tensor, power: float) -> None:
        """Divide each principal axis of ``codes`` by its standard deviation to this power.

        Axes along which the codes do not vary are dropped, since new samples would be magnified along them.
        """
        codes = codes.double()
        variances, axes = torch.linalg.eigh(torch.cov(codes.T))
        factors = torch.where(variances > 1e-8 * variances[-1], variances ** (-power / 2), 0)
        self.centre.copy_(codes.mean(0))
        self.matrix.copy_(axes * factors @ axes.T)

    def forward(self, codes: Tensor) -> Tensor:
        return (codes - self.centre) @ self.matrix
