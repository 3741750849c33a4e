"""One-dimensional convolutions on signals laid out as (length, channels, batch).

With few channels, torch's kernels leave most of each vector register empty. With the batch last, a
convolution is one small matrix product per position, on overlapping windows that need no copy, and every
other operation of a UNet runs along contiguous memory. Parameters keep the shapes and initial values of
torch's own layers.
"""

from typing import Any

import torch
from torch import Tensor, nn


def _windows(signal: Tensor) -> Tensor:
    """Stack each position's channels between those of its neighbours: (length, 3 × channels, batch)."""
    length, channels, batch = signal.shape
    edge = signal.new_zeros(1, channels, batch)
    padded = torch.cat([edge, signal, edge]).contiguous()  # pad() would first fill the whole of it
    return padded.as_strided((length, 3 * channels, batch), (channels * batch, batch, 1))


def _mix(matrix: Tensor, bias: Tensor, signal: Tensor) -> Tensor:
    """Apply one affine map to the channels at every position."""
    return torch.baddbmm(bias[:, None], matrix.expand(len(signal), -1, -1), signal)


class _Convolve(torch.autograd.Function):
    """Autograd's own derivative of overlapping windows is a slow scatter; this one is a convolution too."""

    @staticmethod
    def forward(ctx: Any, signal: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(signal, weight)
        return _mix(weight.mT.flatten(1), bias, _windows(signal))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        signal, weight = (saved.to(grad.dtype) for saved in ctx.saved_tensors)
        windows = _windows(grad)
        mirrored = weight.flip(2).permute(1, 2, 0).flatten(1)
        for_signal = torch.bmm(mirrored.expand(len(grad), -1, -1), windows)
        for_weight = torch.bmm(windows, signal.mT).sum(0).unflatten(0, (3, -1)).flip(0).permute(1, 2, 0)
        return for_signal, for_weight.contiguous(), grad.sum((0, 2))


class _Reverse(torch.autograd.Function):
    """Autograd would hand the gradient on in the other layout, for each product to copy row by row."""

    @staticmethod
    def forward(ctx: Any, signal: Tensor) -> Tensor:
        return signal.permute(2, 1, 0).clone(memory_format=torch.contiguous_format)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return reverse_axes(grad)


def reverse_axes(signal: Tensor) -> Tensor:
    """Copy (batch, channels, length) to (length, channels, batch), or back."""
    return _Reverse.apply(signal)


class Conv(nn.Conv1d):
    """A convolution with a kernel of 3 that keeps the length."""

    bias: Tensor

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__(n_in, n_out, 3, padding=1)

    def forward(self, input: Tensor) -> Tensor:
        return _Convolve.apply(input, self.weight, self.bias)


class PointConv(nn.Conv1d):
    """A convolution with a kernel of 1."""

    bias: Tensor

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__(n_in, n_out, 1)

    def forward(self, input: Tensor) -> Tensor:
        return _mix(self.weight.squeeze(2), self.bias, input)


class UpConv(nn.ConvTranspose1d):
    """A transposed convolution with a kernel and stride of 2, which doubles the length."""

    bias: Tensor

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__(n_in, n_out, 2, stride=2)

    def forward(self, input: Tensor) -> Tensor:  # type: ignore[override]
        pairs = _mix(self.weight.permute(2, 1, 0).flatten(0, 1), self.bias.repeat(2), input)
        return pairs.view(2 * len(input), self.out_channels, -1)


def max_pool(signal: Tensor) -> Tensor:
    """Halve the length, keeping the larger of each two positions."""
    even, odd = signal.unflatten(0, (-1, 2)).unbind(1)
    return even + (odd - even).relu_()  # torch.maximum, whose derivative takes several more passes
