"""THCRL's Deep Symmetry Hierarchical Fusion (DSHF) and its two units."""

import torch
from torch import Tensor, nn

from viewfuse.nn.conv import Conv, PointConv, UpConv, max_pool, reverse_axes
from viewfuse.nn.layers import mlp
from viewfuse.nn.precision import full_precision


class ChannelAttention(nn.Module):
    """THCRL's Eq. 4: scale each channel by a gate computed from the means of all channels.

    Takes and returns a tensor of shape (length, channels, batch).
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = mlp([channels, max(channels // 4, 4), channels])

    def forward(self, signal: Tensor) -> Tensor:
        means = signal.sum(0).T / len(signal)  # the derivative of mean() would write a whole signal
        return signal * self.gate(means).sigmoid().T.contiguous()


class RCBlock(nn.Module):
    """THCRL's Eq. 5: two convolutions and channel attention, added to a convolution of the input.

    Maps (length, n_in, batch) to (length, n_out, batch). A ReLU stands between the two convolutions.
    """

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        self.first = Conv(n_in, n_out)
        self.second = Conv(n_out, n_out)
        self.attention = ChannelAttention(n_out)
        self.shortcut = PointConv(n_in, n_out)

    def forward(self, signal: Tensor) -> Tensor:
        hidden = self.first(signal).relu_()
        return self.attention(self.second(hidden)).add_(self.shortcut(signal))


class DSHF(nn.Module):
    """THCRL's Eq. 6 to 16: a UNet that takes the views' codes as its channels.

    Maps codes of shape (batch, views, width) to (batch, views × width). ``2 ** depth`` must divide the width.
    Under autocast it stays in float32, since its products are too thin to gain from bfloat16.

    Parameters
    ----------
    n_views : int
        M.
    channels : int
        C0, which each level doubles.
    depth : int
        U, the number of levels.

    Examples
    --------
    >>> DSHF(n_views=3)(torch.zeros(5, 3, 64)).shape
    torch.Size([5, 192])
    """

    def __init__(self, n_views: int, channels: int = 2, depth: int = 4) -> None:
        super().__init__()
        widths = [channels * 2**level for level in range(depth)]
        self.view_attention = nn.Parameter(torch.ones(n_views))
        self.initial = PointConv(n_views, channels)
        self.encoder = nn.ModuleList(RCBlock(width, 2 * width) for width in widths)
        self.bottleneck = RCBlock(channels * 2**depth, channels * 2**depth)
        self.upsample = nn.ModuleList(UpConv(2 * width, width) for width in reversed(widths))
        self.decoder = nn.ModuleList(RCBlock(3 * width, width) for width in reversed(widths))
        self.final = PointConv(channels, n_views)
        # Eq. 15's skip starts by undoing Eq. 8, so that no view is weakened by the luck of a few random
        # weights.
        with torch.no_grad():
            self.final.weight.copy_(nn.init.orthogonal_(self.initial.weight).transpose(0, 1))
            self.initial.bias.zero_()
            self.final.bias.zero_()

    @full_precision
    def forward(self, codes: Tensor) -> Tensor:
        weighted = codes * self.view_attention[:, None]  # Eq. 7
        signal = projected = self.initial(reverse_axes(weighted))  # Eq. 8
        skips = []
        for block in self.encoder:
            skips.append(block(signal))  # Eq. 9
            signal = max_pool(skips[-1])  # Eq. 10
        signal = self.bottleneck(signal)  # Eq. 11
        for upsample, block in zip(self.upsample, self.decoder, strict=True):
            signal = block(torch.cat([upsample(signal), skips.pop()], dim=1))  # Eq. 12 to 14
        return reverse_axes(self.final(projected + signal)).flatten(1)  # Eq. 15 and 16
