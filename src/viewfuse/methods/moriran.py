"""MORI-RAN: Multi-view Robust Representation Learning via Hybrid Contrastive Fusion."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from viewfuse.errors import InputError
from viewfuse.methods.encoders import Form
from viewfuse.methods.published import Gains, PublishedMethod, n_weights
from viewfuse.methods.settings import Rule, flag, optional, real, whole
from viewfuse.nn import ResidualFusion, SoftAssignment, Whitening, class_loss, instance_loss, mlp
from viewfuse.prepare import Prepared
from viewfuse.training import Phase

_ASSIGNMENT_HIDDEN = 256
_PROTOTYPES_WITHOUT_K = 32
_SAMPLES_PER_COMPONENT = 15
_WHITENING_ROWS = 10_000


class _Network(nn.Module):
    def __init__(self, forms: list[Form], encoders: nn.ModuleList, width: int, n_prototypes: int) -> None:
        super().__init__()
        self.gains = Gains(forms)
        self.encoders = encoders
        self.fusion = ResidualFusion(len(encoders), width)
        self.projector = mlp([width, 4 * width, width])
        self.assignment = SoftAssignment(width, _ASSIGNMENT_HIDDEN, n_prototypes)
        self.whitening = Whitening(width)

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        """Return the fused code z followed by each view's code h: (batch, 1 + views, width)."""
        codes = torch.stack(
            [encoder(view) for encoder, view in zip(self.encoders, views, strict=True)], dim=1
        )
        return torch.cat([self.fusion(codes)[:, None], codes], dim=1)


def _pairs(n_codes: int, asymmetric: bool) -> list[tuple[int, int]]:
    """Pair the fused code, which is number 0, with each view, and if symmetric the views with each other."""
    return [(a, b) for a, b in combinations(range(n_codes), 2) if a == 0 or not asymmetric]


class MORIRAN(PublishedMethod):
    """View encoders and a residual fusion block, trained by instance-level and class-level contrast.

    The defaults have the paper's sizes and a few departures of ours. :meth:`as_printed` has none of those,
    and :meth:`compact` suits a CPU. docs/moriran.md maps the equations to the code, and docs/api.md describes
    the parameters and attributes that all methods share.

    Parameters
    ----------
    n_clusters : int or "auto"
    hidden_widths : sequence of int
        The hidden layers of each encoder.
    code_width : int
        O, the width of every code and of the embedding.
    encoders : sequence of (Module or None), optional
        One per view, to use in place of the perceptron. Each maps a batch of its view, of any shape and type,
        to (batch, code_width). See docs/encoders.md.
    instance_weight, class_weight : float
        lambda_1 and lambda_2 of Eq. 2. 0 removes that loss.
    asymmetric_instance, asymmetric_class : bool
        Whether that loss compares only the fused code with each view, or the views with each other too.
    redundancy_weight : float
        lambda_ins of Eq. 4.
    centre_projections : bool
        Centre the projections over the batch before Eq. 3. As printed, False.
    temperature : float
        tau of Eq. 6.
    both_directions : bool
        In Eq. 5, let each code of a pair predict the other's soft labels. As printed, False.
    full_softmax : bool
        Keep label k in the denominator of Eq. 6. As printed, False.
    n_prototypes : int or None
        The number of soft labels. None means ``n_clusters``, or 32 if that is "auto".
    whitening : float
        How far, from 0 to 1, to bring the ``n_clusters - 1`` strongest directions of the centred z to one
        spread; "auto" only centres it. Training does not depend on this. As printed, 0.
    unit_length : bool
        Scale each sample's embedding to length 1. As printed, False.
    n_restarts : int
        Train this many times and keep the lowest final loss. As printed, 5.
    epochs : int
    max_steps : int or None
        End with the epoch in which training reaches this many steps.
    batch_size : int
    learning_rate : float
    mixed_precision : bool
        Train in bfloat16 where the hardware has it. As printed, False.

    Examples
    --------
    >>> import numpy as np
    >>> a, b = np.random.default_rng(0).normal(size=(2, 40, 5)) + np.repeat([0, 9], 20)[:, None]
    >>> MORIRAN.compact(n_clusters=2, epochs=5, random_state=0).fit([a, b]).embedding_.shape
    (40, 128)
    """

    hidden_widths: Sequence[int] = (1024, 1024, 1024)
    instance_weight: float = 1.0
    class_weight: float = 0.5
    asymmetric_instance: bool = True
    asymmetric_class: bool = False
    redundancy_weight: float = 5e-3
    centre_projections: bool = True
    temperature: float = 0.07
    both_directions: bool = True
    full_softmax: bool = True
    n_prototypes: int | None = None
    whitening: float = 1.0
    n_restarts: int = 1
    epochs: int = 100
    learning_rate: float = 1e-4

    _compact: ClassVar[dict[str, Any]] = {
        "hidden_widths": (256, 256, 256),
        "epochs": 30,
        "max_steps": 1000,
        "learning_rate": 4e-4,
    }
    _printed: ClassVar[dict[str, Any]] = {
        **PublishedMethod._printed,
        "centre_projections": False,
        "both_directions": False,
        "full_softmax": False,
        "whitening": 0.0,
        "n_restarts": 5,
    }
    rules: ClassVar[dict[str, Rule]] = {
        **PublishedMethod.rules,
        "instance_weight": real(),
        "class_weight": real(),
        "asymmetric_instance": flag,
        "asymmetric_class": flag,
        "redundancy_weight": real(),
        "centre_projections": flag,
        "both_directions": flag,
        "full_softmax": flag,
        "n_prototypes": optional(whole(2, 2**16)),
        "whitening": Rule(lambda x: real().accepts(x) and x <= 1, "a number from 0 to 1"),
        "n_restarts": whole(),
    }

    def check_params(self) -> None:
        super().check_params()
        if not (self.instance_weight or self.class_weight):
            raise InputError("instance_weight and class_weight are both 0, which leaves no loss. Raise one.")

    def preparation_for(self, name: str, position: int, n_samples: int) -> tuple[str, int | None]:
        """Keep few components of few samples: with many, the encoders can pair any two views by rote."""
        recipe, most = super().preparation_for(name, position, n_samples)
        return recipe, most and min(most, max(5, n_samples // _SAMPLES_PER_COMPONENT))

    def _network(self, forms: list[Form], n_clusters: int | None) -> nn.Module:
        encoders = self._encoders(forms, lambda width: mlp([width, *self.hidden_widths, self.code_width]))
        n_prototypes = self.n_prototypes or n_clusters or _PROTOTYPES_WITHOUT_K
        least = 1 if self.full_softmax else 2  # the printed Eq. 6 divides by the other labels
        return _Network(forms, encoders, self.code_width, max(least, n_prototypes))

    def _phases(self, network: _Network, inputs: Prepared) -> list[Phase]:
        """Algorithm 1. A loss of weight 0 is left out together with its head."""
        levels = [
            (name, weight, head, loss)
            for name, weight, head, loss in (
                ("instance", self.instance_weight, network.projector, self._instance_loss),
                ("class", self.class_weight, network.assignment, self._class_loss),
            )
            if weight
        ]
        heads = [head for _, _, head, _ in levels]

        def forward(*views: Tensor) -> list[Tensor]:
            codes = network(views)
            return [head(codes.flatten(0, 1)).unflatten(0, codes.shape[:2]) for head in heads]

        def total(*outputs: Tensor) -> dict[str, Tensor]:  # Eq. 2
            return {
                name: weight * loss(x) for (name, weight, _, loss), x in zip(levels, outputs, strict=True)
            }

        trained = [network.encoders, network.fusion, *heads]
        return [
            self._phase(
                "train", self.epochs, inputs, network.gains, trained=trained, forward=forward, loss=total
            )
        ]

    def _instance_loss(self, projections: Tensor) -> Tensor:
        each = (projections - projections.mean(0) if self.centre_projections else projections).unbind(1)
        pairs = _pairs(len(each), self.asymmetric_instance)
        return torch.stack([instance_loss(each[a], each[b], self.redundancy_weight) for a, b in pairs]).sum()

    def _class_loss(self, scores: Tensor) -> Tensor:
        pairs = _pairs(scores.shape[1], self.asymmetric_class)
        return class_loss(
            scores,
            pairs,
            self.temperature,
            both_directions=self.both_directions,
            full_softmax=self.full_softmax,
        )

    def _finish(self, network: _Network, views: list[Tensor], n_clusters: int | None) -> None:
        """Even out z: the losses see it only through heads, and leave its scales to chance."""
        if self.whitening:
            blocks = (view[:_WHITENING_ROWS].split(self.batch_size) for view in views)
            with torch.no_grad():
                fused = [network(network.gains(block))[:, 0] for block in zip(*blocks, strict=True)]
            n_axes = max(1, (n_clusters or 1) - 1)  # as many as k groups span
            network.whitening.fit(torch.cat(fused), n_axes, self.whitening)

    def _encode(self, network: _Network, views: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        fused, *codes = network(network.gains(views)).unbind(1)
        return self._scaled(network.whitening(fused)), codes

    def _work(self, widths: list[int]) -> list[tuple[int, int]]:
        code = self.code_width
        encoders = sum(n_weights(width, *self.hidden_widths, code) for width in widths)
        heads = n_weights(code, 4 * code, code, _ASSIGNMENT_HIDDEN, code, code, code)
        return [(self.epochs, self.n_restarts * (encoders + (1 + len(widths)) * heads))]
