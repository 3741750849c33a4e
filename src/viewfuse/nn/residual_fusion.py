"""MORI-RAN's fusion block."""

from torch import Tensor, nn

from viewfuse.nn.layers import Linear, mlp


class ResidualFusion(nn.Module):
    """MORI-RAN's f (sections III-A and IV-C1): a linear map to one code's width O, then O-O/2-O with a skip.

    Maps codes of shape (batch, views, width) to (batch, width).
    """

    def __init__(self, n_views: int, width: int) -> None:
        super().__init__()
        self.merge = Linear(n_views * width, width)
        self.residual = mlp([width, max(width // 2, 1), width])

    def forward(self, codes: Tensor) -> Tensor:
        merged = self.merge(codes.flatten(1))
        return merged + self.residual(merged)
