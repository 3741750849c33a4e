"""THCRL's Deep Symmetry Hierarchical Fusion (DSHF) and its two units."""

import math

import torch
from torch import Tensor, nn

from viewfuse.nn.conv import Conv, UpConv, as_rows, from_rows, join, max_pool
from viewfuse.nn.layers import mlp

_RUN = 256  # values in a row that elementwise kernels take at full speed


class ChannelAttention(nn.Module):
    """THCRL's Eq. 4: scale each channel by a gate computed from the means of all channels.

    Takes and returns a tensor of shape (length, channels, batch).
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = mlp([channels, max(channels // 4, 4), channels])

    def forward(self, signal: Tensor) -> Tensor:
        length, channels, batch = signal.shape
        together = math.gcd(length, max(1, _RUN // channels))
        runs = as_rows(signal).view(batch, length // together, together * channels)
        # The derivative of mean() would write a whole signal.
        means = runs.sum(1).view(batch, together, channels).sum(1) / length
        gates = self.gate(means).sigmoid().repeat(1, together)
        return from_rows((runs * gates[:, None]).view(batch, length, channels))


class RCBlock(nn.Module):
    """THCRL's Eq. 5: two convolutions and channel attention, added to a convolution of the input.

    Maps (length, n_in, batch) to (length, n_out, batch). A ReLU stands between the two convolutions.
    """

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        self.first = Conv(n_in, n_out, 3)
        self.second = Conv(n_out, n_out, 3)
        self.attention = ChannelAttention(n_out)
        self.shortcut = Conv(n_in, n_out, 1)

    def forward(self, signal: Tensor) -> Tensor:
        return self.attention(self.second(self.first(signal).relu())) + self.shortcut(signal)


class DSHF(nn.Module):
    """THCRL's Eq. 6 to 16: a UNet that takes the views' codes as its channels.

    Maps codes of shape (batch, views, width) to (batch, views × width). ``2 ** depth`` must divide the width.

    Parameters
    ----------
    n_views : int
        M.
    channels : int
        C0, which each level doubles.
    depth : int
        U, the number of levels.
    orthogonal : bool
        Start with Eq. 8 orthogonal and Eq. 15 its transpose, so that no view is weakened by the luck of a few
        random weights. The paper does not; without it they start as torch's layers do.

    Examples
    --------
    >>> DSHF(n_views=3)(torch.zeros(5, 3, 64)).shape
    torch.Size([5, 192])
    """

    def __init__(self, n_views: int, channels: int = 2, depth: int = 4, *, orthogonal: bool = True) -> None:
        super().__init__()
        widths = [channels * 2**level for level in range(depth)]
        self.view_attention = nn.Parameter(torch.ones(n_views))
        self.initial = Conv(n_views, channels, 1)
        self.encoder = nn.ModuleList(RCBlock(width, 2 * width) for width in widths)
        self.bottleneck = RCBlock(channels * 2**depth, channels * 2**depth)
        self.upsample = nn.ModuleList(UpConv(2 * width, width) for width in reversed(widths))
        self.decoder = nn.ModuleList(RCBlock(3 * width, width) for width in reversed(widths))
        self.final = Conv(channels, n_views, 1)
        if orthogonal:
            with torch.no_grad():
                self.final.weight.copy_(nn.init.orthogonal_(self.initial.weight).transpose(0, 1))
            for layer in (self.initial, self.final):
                nn.init.zeros_(layer.bias)

    def forward(self, codes: Tensor) -> Tensor:
        weighted = codes * self.view_attention[:, None]  # Eq. 7
        signal = projected = self.initial(weighted.permute(2, 1, 0))  # Eq. 8
        skips = []
        for block in self.encoder:
            skips.append(block(signal))  # Eq. 9
            signal = max_pool(skips[-1])  # Eq. 10
        signal = self.bottleneck(signal)  # Eq. 11
        for upsample, block in zip(self.upsample, self.decoder, strict=True):
            signal = block(join(upsample(signal), skips.pop()))  # Eq. 12 to 14
        return self.final(projected + signal).permute(2, 1, 0).flatten(1)  # Eq. 15 and 16
