"""MORI-RAN: Multi-view Robust Representation Learning via Hybrid Contrastive Fusion."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import combinations
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from viewfuse.errors import InputError
from viewfuse.methods.published import Gains, PublishedMethod, n_weights
from viewfuse.methods.settings import Rule, flag, optional, real, sequence_of, whole
from viewfuse.nn import ResidualFusion, SoftAssignment, Whitening, class_loss, instance_loss, mlp
from viewfuse.prepare import Prepared
from viewfuse.training import Phase

_ASSIGNMENT_HIDDEN = 256
_PROTOTYPES_WITHOUT_K = 32
_SAMPLES_PER_COMPONENT = 15
_WHITENING_ROWS = 10_000


class _Network(nn.Module):
    def __init__(self, encoders: list[nn.Module], width: int, n_prototypes: int) -> None:
        super().__init__()
        self.gains = Gains(len(encoders))
        self.encoders = nn.ModuleList(encoders)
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

    The defaults are the paper's; :meth:`compact` suits a CPU. docs/moriran.md maps the equations to the code,
    and docs/api.md describes the parameters and attributes that all methods share.

    Parameters
    ----------
    n_clusters : int or "auto"
    hidden_widths : sequence of int
        The hidden layers of each encoder.
    code_width : int
        O, the width of every code and of the embedding.
    encoders : sequence of (Module or None), optional
        One per view, to use in place of the perceptron. Each maps (batch, features) to (batch, code_width),
        and gets its view's values as given unless ``preparation`` names a recipe. Copies are trained. The
        model file holds their weights and not their code: open it with ``viewfuse.load(path, encoders=...)``.
    instance_weight, class_weight : float
        lambda_1 and lambda_2 of Eq. 2. 0 removes that loss.
    asymmetric_instance, asymmetric_class : bool
        Whether that loss compares only the fused code with each view, or the views with each other too.
    redundancy_weight : float
        lambda_ins of Eq. 4.
    temperature : float
        tau of Eq. 6.
    n_prototypes : int or None
        The number of soft labels. None means ``n_clusters``, or 32 if that is "auto".
    whitening : float
        How far, from 0 to 1, to bring the ``n_clusters - 1`` strongest directions of the centred z to one
        spread; "auto" only centres it. 0 takes z as it is. The embedding has unit length, and training does
        not depend on this.
    n_restarts : int
        Train this many times and keep the lowest final loss. The paper's protocol has 5.
    epochs : int
    max_steps : int or None
        End with the epoch in which training reaches this many steps.
    batch_size : int
    learning_rate : float
    mixed_precision : bool
        Train in bfloat16 where the hardware has it.

    Examples
    --------
    >>> import numpy as np
    >>> a, b = np.random.default_rng(0).normal(size=(2, 40, 5)) + np.repeat([0, 9], 20)[:, None]
    >>> MORIRAN.compact(n_clusters=2, epochs=5, random_state=0).fit([a, b]).embedding_.shape
    (40, 128)
    """

    hidden_widths: Sequence[int] = (1024, 1024, 1024)
    code_width: int = 128
    encoders: Sequence[nn.Module | None] | None = None
    instance_weight: float = 1.0
    class_weight: float = 0.5
    asymmetric_instance: bool = True
    asymmetric_class: bool = False
    redundancy_weight: float = 5e-3
    temperature: float = 0.07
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
    rules: ClassVar[dict[str, Rule]] = {
        **PublishedMethod.rules,
        "encoders": optional(
            sequence_of(optional(Rule(lambda x: isinstance(x, nn.Module), "a torch Module")))
        ),
        "instance_weight": real(),
        "class_weight": real(),
        "asymmetric_instance": flag,
        "asymmetric_class": flag,
        "redundancy_weight": real(),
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
        own = dict(enumerate(self.encoders or ())).get(position)
        recipe = "none" if own is not None and recipe == "auto" else recipe
        return recipe, most and min(most, max(5, n_samples // _SAMPLES_PER_COMPONENT))

    def _network(self, widths: list[int], n_clusters: int | None) -> nn.Module:
        given = [None] * len(widths) if self.encoders is None else self.encoders
        if len(given) != len(widths):
            raise InputError(
                f"There are {len(given)} encoders for {len(widths)} views. Give one for each view, in order, "
                "with None where the usual one will do."
            )
        encoders = [
            mlp([width, *self.hidden_widths, self.code_width])
            if own is None
            else self._copy_encoder(own, i, width)
            for i, (own, width) in enumerate(zip(given, widths, strict=True))
        ]
        return _Network(encoders, self.code_width, self.n_prototypes or n_clusters or _PROTOTYPES_WITHOUT_K)

    def _copy_encoder(self, given: nn.Module, position: int, width: int) -> nn.Module:
        """Copy a user's encoder and try it on two rows, so that a misfit shows before any training."""
        wanted = f"encoders[{position}] must map (batch, {width}) to (batch, code_width={self.code_width})"
        try:
            with torch.no_grad(), torch.device("cpu"):  # also while the rest is built on the meta device
                encoder = deepcopy(given).cpu().eval()
                shape = tuple(encoder(torch.zeros(2, width)).shape)
        except (RuntimeError, ValueError) as error:
            raise InputError(f"{wanted}, but it failed: {error}") from error
        if shape != (2, self.code_width):
            raise InputError(f"{wanted}, but for 2 rows it gave {shape}. Change it, or code_width.")
        return encoder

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
        centred = (projections - projections.mean(0)).unbind(1)
        pairs = _pairs(len(centred), self.asymmetric_instance)
        return torch.stack(
            [instance_loss(centred[a], centred[b], self.redundancy_weight) for a, b in pairs]
        ).sum()

    def _class_loss(self, scores: Tensor) -> Tensor:
        return class_loss(scores, _pairs(scores.shape[1], self.asymmetric_class), self.temperature)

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
        return normalize(network.whitening(fused)), codes

    def _work(self, widths: list[int]) -> list[tuple[int, int]]:
        code = self.code_width
        encoders = sum(n_weights(width, *self.hidden_widths, code) for width in widths)
        heads = n_weights(code, 4 * code, code, _ASSIGNMENT_HIDDEN, code, code, code)
        return [(self.epochs, self.n_restarts * (encoders + (1 + len(widths)) * heads))]
