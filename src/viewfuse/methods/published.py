"""What the two published methods share: a compact size, a cap on steps, input scaling and a time estimate."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from viewfuse.methods.settings import Rule, flag, optional, real, sequence_of, whole
from viewfuse.methods.trained import TrainedMethod, on_device
from viewfuse.prepare import Prepared
from viewfuse.training import Phase, pick_device

# Multiply-adds a second that one thread sustains over a whole training step, as measured on an AVX2 core.
_RATE = 35e9


def n_weights(*widths: int) -> int:
    """Return the number of weights in a perceptron with these widths."""
    return sum(n_in * n_out for n_in, n_out in pairwise(widths))


class Gains(nn.Module):
    """A fixed factor per view, which brings its prepared values to the size that new layers expect."""

    factors: Tensor

    def __init__(self, n_views: int) -> None:
        super().__init__()
        self.register_buffer("factors", torch.ones(n_views))

    def forward(self, views: Sequence[Tensor]) -> list[Tensor]:
        return [view * factor for view, factor in zip(views, self.factors, strict=True)]


class PublishedMethod(TrainedMethod):
    """Base of the methods whose defaults are those of a paper."""

    _compact: ClassVar[dict[str, Any]]
    rules: ClassVar[dict[str, Rule]] = {
        **TrainedMethod.rules,
        "hidden_widths": sequence_of(whole(1, 2**15)),
        "code_width": whole(2, 2**13),
        "temperature": real(above=True),
        "epochs": whole(),
        "max_steps": optional(whole()),
        "batch_size": whole(2),
        "learning_rate": real(above=True),
        "mixed_precision": flag,
    }

    max_steps: int | None = None
    batch_size: int = 256
    learning_rate: float = 1e-3
    mixed_precision: bool = True

    @classmethod
    def compact(cls, n_clusters: int | str = "auto", **params: Any) -> Self:
        """Return the method with narrower layers and fewer steps, for a CPU. The equations are the same."""
        return cls().set_params(**{**cls._compact, "n_clusters": n_clusters, **params})

    def cpu_minutes(self, n_samples: int, widths: Sequence[int]) -> float:
        """Estimate the training time from its arithmetic, for views of these widths. On a GPU it is 0."""
        if pick_device(self.device).type != "cpu":
            return 0.0
        prepared = [min(width, self.n_components or width) for width in widths]
        n_samples = min(n_samples, self.max_samples or n_samples)
        passes = sum(self._epochs(epochs, n_samples) * work for epochs, work in self._work(prepared))
        # The backward pass costs twice the forward pass, and threads help less than in proportion.
        return 3 * n_samples * passes / (_RATE * torch.get_num_threads() ** 0.7) / 60

    def n_epochs(self, n_samples: int) -> int:
        """Return the number of epochs, over all phases, of one training on this many samples."""
        n_samples = min(n_samples, self.max_samples or n_samples)
        return sum(self._epochs(epochs, n_samples) for epochs, _ in self._work([]))

    def _work(self, widths: list[int]) -> list[tuple[int, int]]:
        """Return each phase's epochs, and about how many multiply-adds its forward pass takes per sample."""
        raise NotImplementedError

    def _epochs(self, wanted: int, n_samples: int) -> int:
        if self.max_steps is None:
            return wanted
        return min(wanted, -(-self.max_steps // max(1, n_samples // self.batch_size)))

    def _phase(self, name: str, epochs: int, inputs: Prepared, gains: Gains, **parts: Any) -> Phase:
        """Describe a phase whose batches have a mean square of 1 in each view, unless taken as given."""
        views = on_device(inputs, gains.factors.device)
        for factor, step, view in zip(gains.factors, inputs.preparations.values(), views, strict=True):
            if step.recipe != "none":
                factor.copy_(view.square().mean().rsqrt().nan_to_num(nan=1, posinf=1))
        return Phase(
            name=name,
            epochs=self._epochs(epochs, len(inputs)),
            draw=lambda rows, generator: gains([view[rows] for view in views]),
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            mixed_precision=self.mixed_precision,
            **parts,
        )
