"""NeighborFusion's network and loss."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class StackedEncoders(nn.Module):
    """A perceptron with one hidden layer for each view, stacked so that all run as one batched product.

    Parameters
    ----------
    widths : sequence of int
        The number of features of each view.
    """

    centre: Tensor
    scale: Tensor

    def __init__(self, widths: Sequence[int], hidden_width: int, code_width: int) -> None:
        super().__init__()
        n_views, width = len(widths), max(widths)
        self.hidden = nn.Parameter(
            torch.empty(n_views, width, hidden_width).uniform_(-1, 1).mul_(width**-0.5)
        )
        self.hidden_bias = nn.Parameter(torch.zeros(n_views, 1, hidden_width))
        self.output = nn.Parameter(
            torch.empty(n_views, hidden_width, code_width).uniform_(-1, 1).mul_(hidden_width**-0.5)
        )
        self.output_bias = nn.Parameter(torch.zeros(n_views, 1, code_width))
        self.register_buffer("centre", torch.zeros(n_views, width))
        self.register_buffer("scale", torch.ones(n_views, 1))

    def adapt(self, views: Sequence[Tensor], present: Tensor) -> None:
        """Learn what gives each view's features a mean of 0 and an average variance of 1."""
        for position, (view, has) in enumerate(zip(views, present.T, strict=True)):
            if has.any():
                self.centre[position, : view.shape[1]] = view[has].mean(dim=0)
                self.scale[position] = float(view[has].var(dim=0, correction=0).mean() or 1) ** -0.5

    def stack(self, views: Sequence[Tensor]) -> Tensor:
        """Return the views standardised and padded with zeros, of shape (n_samples, n_views, width)."""
        width = self.centre.shape[1]
        padded = [
            view if view.shape[1] == width else F.pad(view, (0, width - view.shape[1])) for view in views
        ]
        return torch.stack(padded, dim=1).sub_(self.centre).mul_(self.scale)

    def forward(self, stacked: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """Return unit codes: the fused ones (n_samples, code_width), and (n_views, n_samples, code_width).

        The fused code is the sum of the views' codes by ``weights`` (n_samples, n_views), 0 if absent.
        """
        hidden = torch.baddbmm(self.hidden_bias, stacked.transpose(0, 1), self.hidden).relu_()
        codes = _unit(torch.baddbmm(self.output_bias, hidden, self.output))
        return _unit((codes * weights.T[:, :, None]).sum(dim=0)), codes


def _unit(codes: Tensor) -> Tensor:
    return codes * ((codes * codes).sum(dim=-1, keepdim=True) + 1e-12).rsqrt()


def neighbor_loss(
    fused: Tensor, codes: Tensor, weights: Tensor, targets: Tensor, temperature: float
) -> tuple[Tensor, Tensor]:
    """Return InfoNCE from the fused codes, and its weighted mean from the views' codes, to the targets.

    Parameters
    ----------
    fused : Tensor of shape (n_samples, code_width)
    codes : Tensor of shape (n_samples, n_views, code_width)
    weights : Tensor of shape (n_samples, n_views)
    targets : Tensor of shape (n_samples, code_width)
        The fused code of each sample's partner. The other samples' partners are its negatives.
    """
    queries = torch.cat([fused[None], codes.transpose(0, 1)]).flatten(0, 1)
    partners = torch.arange(len(fused), device=fused.device).repeat(1 + codes.shape[1])
    losses = F.cross_entropy(queries @ (targets.T / temperature), partners, reduction="none")
    of_fused, of_views = losses.split([len(fused), weights.numel()])
    return of_fused.mean(), of_views @ (weights.T.flatten() / weights.sum())
