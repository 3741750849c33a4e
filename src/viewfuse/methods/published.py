"""What the two published methods share: their presets, own encoders, input scaling and a time estimate."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from viewfuse.errors import InputError
from viewfuse.methods.encoders import Form, form_for, trainable_copy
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
    """Brings each prepared view to the size that new layers expect, by a fixed factor, and to its form."""

    factors: Tensor

    def __init__(self, forms: list[Form]) -> None:
        super().__init__()
        self.forms = forms
        self.register_buffer("factors", torch.ones(len(forms)))

    def forward(self, views: Sequence[Tensor]) -> list[Tensor]:
        parts = zip(self.forms, views, self.factors, strict=True)
        return [form.of(view * factor) for form, view, factor in parts]


def gain(view: Tensor) -> Tensor:
    """Return the factor that gives a view a mean square of 1."""
    return view.square().mean().rsqrt().nan_to_num(nan=1, posinf=1)


class PublishedMethod(TrainedMethod):
    """Base of the methods of the two papers."""

    _compact: ClassVar[dict[str, Any]]
    _printed: ClassVar[dict[str, Any]] = {
        "preparation": "none",
        "n_components": None,
        "unit_length": False,
        "mixed_precision": False,
    }
    rules: ClassVar[dict[str, Rule]] = {
        **TrainedMethod.rules,
        "hidden_widths": sequence_of(whole(1, 2**15)),
        "code_width": whole(2, 2**13),
        "encoders": optional(
            sequence_of(optional(Rule(lambda x: isinstance(x, nn.Module), "a torch Module")))
        ),
        "unit_length": flag,
        "temperature": real(above=True),
        "epochs": whole(),
        "max_steps": optional(whole()),
        "batch_size": whole(2),
        "learning_rate": real(above=True),
        "mixed_precision": flag,
    }

    code_width: int = 128
    encoders: Sequence[nn.Module | None] | None = None
    unit_length: bool = True
    max_steps: int | None = None
    batch_size: int = 256
    learning_rate: float = 1e-3
    mixed_precision: bool = True

    @classmethod
    def compact(cls, n_clusters: int | str = "auto", **params: Any) -> Self:
        """Return the method with narrower layers and fewer steps, for a CPU. The equations are the same."""
        return cls().set_params(**{**cls._compact, "n_clusters": n_clusters, **params})

    @classmethod
    def as_printed(cls, n_clusters: int | str = "auto", *, compact: bool = False, **params: Any) -> Self:
        """Return the method without any of our departures from its paper, if asked at the `compact` size."""
        return (cls.compact() if compact else cls()).set_params(
            **{**cls._printed, "n_clusters": n_clusters, **params}
        )

    def preparation_for(self, name: str, position: int, n_samples: int) -> tuple[str, int | None]:
        """Leave a view as it is for an encoder of the user's, unless a recipe is named."""
        recipe, most = super().preparation_for(name, position, n_samples)
        own = dict(enumerate(self.encoders or ())).get(position)
        return "none" if own is not None and recipe == "auto" else recipe, most

    def cpu_minutes(self, n_samples: int, widths: Sequence[int]) -> float:
        """Estimate the training time from its arithmetic, for views of these widths. On a GPU it is 0."""
        if pick_device(self.device).type != "cpu":
            return 0.0
        most = None if self.preparation == "none" else self.n_components
        prepared = [min(width, most or width) for width in widths]
        n_samples = min(n_samples, self.max_samples or n_samples)
        passes = sum(self._epochs(epochs, n_samples) * work for epochs, work in self._work(prepared))
        # The backward pass costs twice the forward pass, and threads help less than in proportion.
        return 3 * n_samples * passes / (_RATE * torch.get_num_threads() ** 0.7) / 60

    def n_epochs(self, n_samples: int) -> int:
        """Return the number of epochs, over all phases, of one training on this many samples."""
        n_samples = min(n_samples, self.max_samples or n_samples)
        return sum(self._epochs(epochs, n_samples) for epochs, _ in self._work([]))

    def _own(self, n_views: int) -> Sequence[nn.Module | None]:
        """Return the user's encoder of each view, or None."""
        if self.encoders is not None and len(self.encoders) != n_views:
            raise InputError(
                f"There are {len(self.encoders)} encoders for {n_views} views. Give one for each view, in "
                "order, with None where the usual one will do."
            )
        return self.encoders or [None] * n_views

    def _forms(self, views: Prepared, given: dict[str, Form]) -> list[Form]:
        forms = super()._forms(views, given)
        for at, (name, own) in enumerate(zip(views.names, self._own(len(forms)), strict=True)):
            if own is not None:
                start = given.get(name, forms[at]) if views.preparations[name].recipe == "none" else forms[at]
                forms[at] = form_for(own, start, views.arrays[at], name, at, self.code_width)
        return forms

    def _encoders(self, forms: list[Form], usual: Callable[[int], nn.Module]) -> nn.ModuleList:
        """Return a copy of each encoder of the user's, and the ``usual`` one for other views' widths."""
        return nn.ModuleList(
            usual(form.width)
            if own is None
            else trainable_copy(own, form.of(torch.zeros(2, form.width, device="cpu")), at, self.code_width)
            for at, (form, own) in enumerate(zip(forms, self._own(len(forms)), strict=True))
        )

    def _scaled(self, embedding: Tensor) -> Tensor:
        return normalize(embedding) if self.unit_length else embedding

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
                factor.copy_(gain(view))
        return Phase(
            name=name,
            epochs=self._epochs(epochs, len(inputs)),
            draw=lambda rows: gains([view[rows] for view in views]),
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            mixed_precision=self.mixed_precision,
            **parts,
        )
