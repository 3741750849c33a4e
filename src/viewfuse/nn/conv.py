"""One-dimensional convolutions on signals of shape (length, channels, batch).

With few channels, torch's kernels are fast only where a position's channels lie together in memory, and its
one-dimensional layers undo that order. So these run the two-dimensional kernels on images of one row, and
keep the order from layer to layer. Parameters have the shapes and initial values of torch's own layers.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, max_pool2d


def as_rows(signal: Tensor) -> Tensor:
    """Return a signal as a contiguous (batch, length, channels), which takes no copy after any layer here."""
    return signal.permute(2, 0, 1).contiguous()


def from_rows(rows: Tensor) -> Tensor:
    """Undo `as_rows`, without a copy."""
    return rows.permute(1, 2, 0)


def _as_image(signal: Tensor) -> Tensor:
    return as_rows(signal)[:, None].permute(0, 3, 1, 2)


def _from_image(image: Tensor) -> Tensor:
    return image.squeeze(2).permute(2, 1, 0)


def _convolve(signal: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    padding = (0, weight.shape[2] // 2)
    return _from_image(conv2d(_as_image(signal), weight[:, :, None], bias, padding=padding))


class Conv(nn.Conv1d):
    """A convolution with a kernel of odd size that keeps the length."""

    bias: Tensor

    def __init__(self, n_in: int, n_out: int, kernel: int) -> None:
        super().__init__(n_in, n_out, kernel, padding=kernel // 2)

    def forward(self, input: Tensor) -> Tensor:
        return _convolve(input, self.weight, self.bias)


class UpConv(nn.ConvTranspose1d):
    """A transposed convolution with a kernel and stride of 2, which doubles the length."""

    bias: Tensor

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__(n_in, n_out, 2, stride=2)

    def forward(self, input: Tensor) -> Tensor:  # type: ignore[override]
        pairs = _convolve(input, self.weight.permute(2, 1, 0).flatten(0, 1)[..., None], self.bias.repeat(2))
        return from_rows(as_rows(pairs).view(-1, 2 * len(input), self.out_channels))


def max_pool(signal: Tensor) -> Tensor:
    """Halve the length, keeping the larger of each two positions."""
    return _from_image(max_pool2d(_as_image(signal), (1, 2)))


class _Join(torch.autograd.Function):
    """``torch.cat`` hands its gradient on as slices, which are several times slower to add than to copy."""

    @staticmethod
    def forward(ctx: Any, *rows: Tensor) -> Tensor:
        ctx.widths = [part.shape[2] for part in rows]
        return torch.cat(rows, dim=2)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
        return tuple(part.contiguous() for part in grad.split(ctx.widths, dim=2))


def join(*signals: Tensor) -> Tensor:
    """Put the channels of signals side by side."""
    return from_rows(_Join.apply(*map(as_rows, signals)))
