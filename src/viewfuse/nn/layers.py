"""Drop-in layers that are faster than torch's on a CPU, and a perceptron made of them."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

# torch multiplies float32 matrices with MKL, which is at the limit of an AVX2 processor but does not use
# AVX-512 on AMD's. oneDNN does, and under autocast torch turns to it unasked.
ONEDNN_PAYS = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
# Below this many weights, oneDNN's cost per call outweighs its rate.
ONEDNN_MIN_WEIGHTS = 2**16


def _product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return ``left @ right.T + bias`` from oneDNN, which takes ordinary strided tensors here."""
    return torch.ops.mkldnn._linear_pointwise(left, right, bias, "none", [], "")


@cache
def _product_works() -> bool:
    """Try that call once. It is private to torch, and where it has changed, torch's own layer will do."""
    left, right, bias = (
        torch.ones(shape, dtype=torch.float32, device="cpu") for shape in ((2, 3), (3, 4), 4)
    )
    try:
        return _product(left, right.T, bias).tolist() == [[4] * 4] * 2
    except (AttributeError, RuntimeError, TypeError):
        return False


class _OneDNNLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _product(x, weight, bias)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        for_x, for_weight, for_bias = ctx.needs_input_grad
        return (
            _product(grad, weight.T) if for_x else None,
            _product(grad.T, x.T) if for_weight else None,
            grad.sum(0) if for_bias else None,
        )


class Linear(nn.Linear):
    """``torch.nn.Linear`` on the CPU's best float32 product path.

    The path follows from the instruction set and the layer's size, never from timing or the number of rows,
    so a machine always gives the same numbers.
    """

    def forward(self, input: Tensor) -> Tensor:
        if (
            ONEDNN_PAYS
            and self.weight.numel() >= ONEDNN_MIN_WEIGHTS
            and (input.device.type, input.dtype, input.ndim) == ("cpu", torch.float32, 2)
            and input.layout == torch.strided
            and input.numel() > 0
            and not torch.is_autocast_enabled("cpu")
            and _product_works()
        ):
            return _OneDNNLinear.apply(input, self.weight, self.bias)
        return super().forward(input)


class Dropout(nn.Dropout):
    """``torch.nn.Dropout`` that cuts four 16-bit draws from each random number on a CPU.

    torch draws one number per element there, serially, which can cost more than the layer before it.
    """

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and input.is_cpu and 0 < self.p < 1):
            return super().forward(input)
        words = torch.empty(-(-input.numel() // 4), dtype=torch.int64, device="cpu").random_(-(2**63), None)
        draws = words.view(torch.int16)[: input.numel()].view(input.shape)
        kept = draws.float().ge_(self.p * 2**16 - 2**15)
        return input * kept.div_(1 - self.p).to(input.dtype)


def mlp(widths: Sequence[int], *, dropout: float = 0.0) -> nn.Sequential:
    """Return linear layers of the given widths, input first, with ReLU and dropout between them."""
    layers: list[nn.Module] = []
    for n_in, n_out in pairwise(widths):
        if layers:
            layers += [nn.ReLU(inplace=True), *([Dropout(dropout)] if dropout else [])]
        layers.append(Linear(n_in, n_out))
    return nn.Sequential(*layers)
