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
    def fit(self, codes: Tensor, n_axes: int, strength: float = 1.0) -> None:
        """Shrink the ``n_axes`` strongest principal axes of ``codes`` to the spread of the weakest of them.

        The other axes stay as they are, so that no noise is magnified. A ``strength`` below 1 goes part of
        the way, on a logarithmic scale.
        """
        codes = codes.cpu().double()  # Apple's GPUs have no float64
        variances, axes = torch.linalg.eigh(torch.cov(codes.T))
        ceiling = variances[-n_axes:][0].maximum(1e-4 * variances[-1])  # the codes may span fewer axes
        factors = torch.where(variances > ceiling.clamp_min(0), (ceiling / variances) ** (strength / 2), 1)
        self.centre.copy_(codes.mean(0))
        self.matrix.copy_(axes * factors @ axes.T)

    def forward(self, codes: Tensor) -> Tensor:
        return (codes - self.centre) @ self.matrix
