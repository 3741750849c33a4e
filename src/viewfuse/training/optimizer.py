"""Fused Adam through torch's functional interface.

Building any ``torch.optim.Optimizer`` imports the compiler, which takes longer than a small fit.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim.adam import adam


class Adam:
    """``torch.optim.Adam`` with its default settings."""

    def __init__(self, parameters: Iterable[nn.Parameter], learning_rate: float) -> None:
        self.parameters = [parameter for parameter in parameters if parameter.requires_grad]
        self.learning_rate = learning_rate
        self.state = [[torch.zeros_like(p), torch.zeros_like(p), p.new_zeros(())] for p in self.parameters]

    @torch.no_grad()
    def step(self) -> None:
        """Update the parameters that have a gradient."""
        active = [
            (p, p.grad.to_dense(), *kept)
            for p, kept in zip(self.parameters, self.state, strict=True)
            if p.grad is not None
        ]
        parameters, gradients, means, squares, steps = map(list, zip(*active, strict=True))
        adam(
            parameters,
            gradients,
            means,
            squares,
            [],
            steps,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.learning_rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )

    def zero_grad(self) -> None:
        """Drop the gradients."""
        for parameter in self.parameters:
            parameter.grad = None

    def restore(self, state: list[list[Tensor]]) -> None:
        """Take over the `state` of an earlier optimiser of the same parameters."""
        for ours, theirs in zip(self.state, state, strict=True):
            for tensor, saved in zip(ours, theirs, strict=True):
                tensor.copy_(saved)
