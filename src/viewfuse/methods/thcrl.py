"""THCRL: Trusted Hierarchical Contrastive Representation Learning for Multi-View Clustering."""

from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from viewfuse.errors import InputError
from viewfuse.methods.encoders import Form
from viewfuse.methods.published import Gains, PublishedMethod, gain, n_weights
from viewfuse.methods.settings import Rule, flag, one_of, real, whole
from viewfuse.nn import DSHF, Dropout, akcl_loss, average_neighbor_graph, mlp, reconstruction_loss
from viewfuse.prepare import Prepared
from viewfuse.training import Phase

# Eq. 3 is a sum that would swamp Eq. 22. A plain mean is too weak the other way: over thousands of steps the
# encoders then pair each sample's views by rote, and the clusters dissolve.
_RECONSTRUCTION_SCALE = 3
_ID_BUCKETS = 1024  # so that a decoder's width does not grow with the vocabulary
_GAIN_ROWS = 1000


def _target(form: Form, view: Tensor) -> Tensor:
    """Return what Eq. 3 restores: a view's values, or which IDs a sample has, since theirs mean nothing."""
    flat = view.flatten(1)
    if not form.ids:
        return flat.float()
    return torch.zeros(len(flat), _ID_BUCKETS, device=flat.device).scatter_(1, flat.long() % _ID_BUCKETS, 1.0)


class _Network(nn.Module):
    def __init__(self, model: "THCRL", forms: list[Form]) -> None:
        super().__init__()
        hidden, code, out = model.hidden_widths, model.code_width, model.embedding_width
        self.gains = Gains(forms)
        self.is_own = [own is not None for own in model._own(len(forms))]
        self.input_dropout = Dropout(model.dropout if model.input_dropout else 0)
        self.encoders = model._encoders(
            forms, lambda width: mlp([width, *hidden, code], dropout=model.dropout)
        )
        self.decoders = nn.ModuleList(
            mlp([code, *reversed(hidden), _ID_BUCKETS if form.ids else form.width]) for form in forms
        )
        self.target_gains = [1.0] * len(forms)
        self.fused_head = mlp([len(forms) * code, out])
        self.view_heads = nn.ModuleList(mlp([code, out]) for _ in forms)
        self.fusion: nn.Module = nn.Flatten()
        if model.fusion == "dshf":
            self.fusion = DSHF(len(forms), model.channels, model.depth, orthogonal=model.orthogonal_start)

    def encode(self, views: Sequence[Tensor]) -> list[Tensor]:
        """Eq. 1."""
        parts = zip(self.encoders, views, self.is_own, strict=True)
        return [encoder(x if is_own else self.input_dropout(x)) for encoder, x, is_own in parts]

    def targets(self, views: Sequence[Tensor]) -> list[Tensor]:
        """The x of Eq. 3."""
        parts = zip(self.gains.forms, views, self.target_gains, strict=True)
        return [_target(form, x) * factor for form, x, factor in parts]

    def restore(self, codes: Sequence[Tensor]) -> list[Tensor]:
        """Eq. 2."""
        return [decoder(code) for decoder, code in zip(self.decoders, codes, strict=True)]

    def fuse(self, stacked: Tensor) -> Tensor:
        """Eq. 7 to 16, then Eq. 19."""
        return self.fused_head(self.fusion(stacked))

    def autoencode(self, *views: Tensor) -> list[Tensor]:
        return [*self.restore(self.encode(views)), *self.targets(views)]

    def forward(self, *views: Tensor) -> list[Tensor]:
        codes = self.encode(views)
        stacked = torch.stack(codes, dim=1)  # Eq. 6
        heads = [head(code) for head, code in zip(self.view_heads, codes, strict=True)]  # Eq. 20
        both = [*self.restore(codes), *self.targets(views)]
        return [stacked.detach(), self.fuse(stacked), torch.stack(heads, dim=1), *both]


class THCRL(PublishedMethod):
    """Per-view autoencoders, fused by a UNet and aligned by a contrastive loss that spares neighbours.

    The defaults have the paper's sizes and a few departures of ours. :meth:`as_printed` has none of those,
    and :meth:`compact` suits a CPU. docs/thcrl.md maps the equations to the code, and docs/api.md describes
    the parameters and attributes that all methods share.

    Parameters
    ----------
    n_clusters : int or "auto"
    hidden_widths : sequence of int
        The hidden layers of each encoder. The decoders mirror them.
    code_width : int
        The width of a view's code, d_psi. ``2 ** depth`` must divide it.
    encoders : sequence of (Module or None), optional
        One per view, to use in place of the perceptron. Each maps a batch of its view, of any shape and type,
        to (batch, code_width). See docs/encoders.md.
    embedding_width : int
        The width of the fused embedding, d_phi.
    fusion : "dshf" or "concat"
        "concat" is the paper's ablation without DSHF.
    channels, depth : int
        The UNet's base channels C0 and levels U.
    orthogonal_start : bool
        Start with Eq. 8 orthogonal and Eq. 15 its transpose. As printed, False.
    dropout : float
        After each hidden layer of the encoders.
    input_dropout : bool
        Apply it to their inputs too. As printed, False.
    reconstruction : "mean" or "sum"
        Eq. 3 as three times the mean over a view's elements, or as the printed sum.
    n_neighbors : int
        K, found within each batch.
    temperature : float
        tau of Eq. 22.
    akcl_weight : float
        lambda of Eq. 23. 0 is the ablation without AKCL, in which the fusion stays untrained.
    bounded_gradient : bool
        Bound the gradient of Eq. 22 where its denominator nears 0. As printed, False.
    embedding_from : "fused" or "codes"
        Cluster the fused embedding, as the paper does, or the views' codes, joined.
    unit_length : bool
        Scale each sample's embedding to length 1. As printed, False.
    pretrain_epochs, epochs : int
        The lengths of pre-training and fine-tuning.
    max_steps : int or None
        End each phase with the epoch in which it reaches this many steps.
    batch_size : int
    learning_rate : float
    mixed_precision : bool
        Train in bfloat16 where the hardware has it. As printed, False.

    Examples
    --------
    >>> import numpy as np
    >>> a, b = np.random.default_rng(0).normal(size=(2, 40, 5)) + np.repeat([0, 9], 20)[:, None]
    >>> THCRL.compact(n_clusters=2, epochs=5, random_state=0).fit([a, b]).embedding_.shape
    (40, 128)
    """

    hidden_widths: Sequence[int] = (500, 500, 2000)
    code_width: int = 512
    embedding_width: int = 128
    fusion: str = "dshf"
    channels: int = 2
    depth: int = 4
    orthogonal_start: bool = True
    dropout: float = 0.1
    input_dropout: bool = True
    reconstruction: str = "mean"
    n_neighbors: int = 10
    temperature: float = 0.5
    akcl_weight: float = 1.0
    bounded_gradient: bool = True
    embedding_from: str = "fused"
    pretrain_epochs: int = 200
    epochs: int = 200
    learning_rate: float = 3e-4

    _compact: ClassVar[dict[str, Any]] = {
        "hidden_widths": (192, 192),
        "code_width": 64,
        "pretrain_epochs": 10,
        "epochs": 100,
        "max_steps": 800,
        "learning_rate": 2e-3,
    }
    _printed: ClassVar[dict[str, Any]] = {
        **PublishedMethod._printed,
        "orthogonal_start": False,
        "input_dropout": False,
        "reconstruction": "sum",
        "bounded_gradient": False,
    }
    rules: ClassVar[dict[str, Rule]] = {
        **PublishedMethod.rules,
        "embedding_width": whole(2, 2**13),
        "fusion": one_of("dshf", "concat"),
        "channels": whole(1, 128),
        "depth": whole(1, 8),
        "orthogonal_start": flag,
        "dropout": real(0, 1),
        "input_dropout": flag,
        "reconstruction": one_of("mean", "sum"),
        "bounded_gradient": flag,
        "embedding_from": one_of("fused", "codes"),
        "n_neighbors": whole(),
        "akcl_weight": real(),
        "pretrain_epochs": whole(0),
    }

    def check_params(self) -> None:
        super().check_params()
        if self.fusion == "dshf" and self.code_width % 2**self.depth:
            raise InputError(
                f"A UNet of depth {self.depth} halves the code {self.depth} times, so code_width must be a "
                f"multiple of {2**self.depth}, not {self.code_width}."
            )

    @classmethod
    def saved_params(cls, params: dict[str, Any]) -> dict[str, Any]:
        """A file of format 1 without AKCL has its centres among the joined codes."""
        is_old = "embedding_from" not in params and not params["akcl_weight"]
        return params | ({"embedding_from": "codes", "unit_length": False} if is_old else {})

    def _network(self, forms: list[Form], n_clusters: int | None) -> nn.Module:
        return _Network(self, forms)

    def _phases(self, network: _Network, inputs: Prepared) -> list[Phase]:
        for at, (form, rows) in enumerate(zip(network.gains.forms, inputs.arrays, strict=True)):
            is_raw = network.is_own[at] and inputs.preparations[inputs.names[at]].recipe == "none"
            if is_raw and self.reconstruction == "mean":  # or pixels up to 255 would swamp Eq. 22
                network.target_gains[at] = gain(_target(form, torch.from_numpy(rows[:_GAIN_ROWS]))).item()
        autoencoders = {
            "trained": [network.encoders, network.decoders],
            "forward": network.autoencode,
            "loss": self._reconstruction,
        }
        whole_network = {"trained": [network], "forward": network, "loss": self._total}
        tuned = whole_network if self.akcl_weight else autoencoders
        return [
            self._phase("pretrain", self.pretrain_epochs, inputs, network.gains, **autoencoders),
            self._phase("finetune", self.epochs, inputs, network.gains, **tuned),
        ]

    def _reconstruction(self, *both: Tensor) -> dict[str, Tensor]:
        """Eq. 3, from the restored views followed by the originals."""
        restored, originals = both[: len(both) // 2], both[len(both) // 2 :]
        errors = [
            reconstruction_loss(a, b, self.reconstruction) for a, b in zip(restored, originals, strict=True)
        ]
        scale = _RECONSTRUCTION_SCALE if self.reconstruction == "mean" else 1
        return {"reconstruction": scale * torch.stack(errors).sum()}

    def _total(self, codes: Tensor, fused: Tensor, heads: Tensor, *both: Tensor) -> dict[str, Tensor]:
        """Eq. 23."""
        graph = average_neighbor_graph(codes, self.n_neighbors)
        akcl = akcl_loss(fused, heads, graph, self.temperature, bounded=self.bounded_gradient)
        return {**self._reconstruction(*both), "akcl": self.akcl_weight * akcl}

    def _encode(self, network: _Network, views: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        codes = network.encode(network.gains(views))
        stacked = torch.stack(codes, dim=1)
        return self._scaled(
            network.fuse(stacked) if self.embedding_from == "fused" else stacked.flatten(1)
        ), codes

    def _work(self, widths: list[int]) -> list[tuple[int, int]]:
        autoencoders = sum(2 * n_weights(width, *self.hidden_widths, self.code_width) for width in widths)
        # Measured, not counted: the UNet's many thin layers run well below the rate of the wide ones.
        unet = (self.fusion == "dshf") * 150 * self.code_width * self.channels**2 * 2**self.depth // 2
        return [(self.pretrain_epochs, autoencoders), (self.epochs, autoencoders + unet)]
