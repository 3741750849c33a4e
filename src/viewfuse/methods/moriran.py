"""MORI-RAN: Multi-view Robust Representation Learning via Hybrid Contrastive Fusion."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from itertools import combinations
from pathlib import Path
from typing import Any, ClassVar, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from viewfuse.errors import InputError
from viewfuse.estimator import Inputs, Rule, Snapshot, flag, optional, real, sequence_of, whole
from viewfuse.methods.published import Gains, PublishedMethod, n_weights
from viewfuse.nn import ResidualFusion, SoftAssignment, Whitening, class_loss, instance_loss, mlp
from viewfuse.training import Checkpoints, Phase, Record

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

    _compact: ClassVar[dict[str, Any]] = {
        "hidden_widths": (256, 256, 256),
        "epochs": 30,
        "max_steps": 1000,
        "learning_rate": 4e-4,
    }
    _rules: ClassVar[dict[str, Rule]] = {
        **PublishedMethod._rules,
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

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        hidden_widths: Sequence[int] = (1024, 1024, 1024),
        code_width: int = 128,
        encoders: Sequence[nn.Module | None] | None = None,
        instance_weight: float = 1.0,
        class_weight: float = 0.5,
        asymmetric_instance: bool = True,
        asymmetric_class: bool = False,
        redundancy_weight: float = 5e-3,
        temperature: float = 0.07,
        n_prototypes: int | None = None,
        whitening: float = 1.0,
        n_restarts: int = 1,
        epochs: int = 100,
        max_steps: int | None = None,
        batch_size: int = 256,
        learning_rate: float = 1e-4,
        mixed_precision: bool = True,
        k_range: tuple[int, int] | None = None,
        preparation: Any = "auto",
        n_components: int | None = 50,
        view_columns: Any = None,
        incomplete: str = "refuse",
        max_samples: int | None = None,
        device: str = "auto",
        random_state: Any = None,
        verbose: bool = False,
        checkpoint_dir: str | Path | None = None,
        callback: Callable[[Record, Snapshot], None] | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.hidden_widths = hidden_widths
        self.code_width = code_width
        self.encoders = encoders
        self.instance_weight = instance_weight
        self.class_weight = class_weight
        self.asymmetric_instance = asymmetric_instance
        self.asymmetric_class = asymmetric_class
        self.redundancy_weight = redundancy_weight
        self.temperature = temperature
        self.n_prototypes = n_prototypes
        self.whitening = whitening
        self.n_restarts = n_restarts
        self.epochs = epochs
        self.max_steps = max_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.mixed_precision = mixed_precision
        self.k_range = k_range
        self.preparation = preparation
        self.n_components = n_components
        self.view_columns = view_columns
        self.incomplete = incomplete
        self.max_samples = max_samples
        self.device = device
        self.random_state = random_state
        self.verbose = verbose
        self.checkpoint_dir = checkpoint_dir
        self.callback = callback

    def check_params(self) -> None:
        super().check_params()
        if not (self.instance_weight or self.class_weight):
            raise InputError("instance_weight and class_weight are both 0, which leaves no loss. Raise one.")

    def _recipe(self, name: str, position: int) -> str:
        recipe = super()._recipe(name, position)
        own = dict(enumerate(self.encoders or ())).get(position)
        return "none" if own is not None and recipe == "auto" else recipe

    def _n_components(self, n_samples: int) -> int | None:
        """Keep few components of few samples: with many, the encoders can pair any two views by rote."""
        return self.n_components and min(self.n_components, max(5, n_samples // _SAMPLES_PER_COMPONENT))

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

    def _phases(self, network: _Network, inputs: Inputs) -> list[Phase]:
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

    def _train(self, inputs: Inputs, in_order: Inputs) -> Checkpoints | None:
        """Train, then even out z: the losses see it only through heads, and leave its scales to chance."""
        checkpoints = super()._train(inputs, in_order)
        if self.whitening:
            network = cast(_Network, self.network_)
            blocks = (view.split(self.batch_size) for view in inputs[:_WHITENING_ROWS].views)
            with torch.no_grad():
                fused = [network(network.gains(block))[:, 0] for block in zip(*blocks, strict=True)]
            n_axes = max(1, (self.network_k_ or 1) - 1)  # as many as k groups span
            network.whitening.fit(torch.cat(fused), n_axes, self.whitening)
        return checkpoints

    def _encode(self, network: _Network, inputs: Inputs) -> tuple[Tensor, list[Tensor]]:
        fused, *codes = network(network.gains(inputs.views)).unbind(1)
        return normalize(network.whitening(fused)), codes

    def _work(self, widths: list[int]) -> list[tuple[int, int]]:
        code = self.code_width
        encoders = sum(n_weights(width, *self.hidden_widths, code) for width in widths)
        heads = n_weights(code, 4 * code, code, _ASSIGNMENT_HIDDEN, code, code, code)
        return [(self.epochs, self.n_restarts * (encoders + (1 + len(widths)) * heads))]
