"""THCRL: Trusted Hierarchical Contrastive Representation Learning for Multi-View Clustering."""

from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from viewfuse.errors import InputError
from viewfuse.methods.published import Gains, PublishedMethod, n_weights
from viewfuse.methods.settings import Rule, one_of, real, whole
from viewfuse.nn import DSHF, Dropout, akcl_loss, average_neighbor_graph, mlp, reconstruction_loss
from viewfuse.prepare import Prepared
from viewfuse.training import Phase

# Eq. 3 is a sum that would swamp Eq. 22. A plain mean is too weak the other way: over thousands of steps the
# encoders then pair each sample's views by rote, and the clusters dissolve.
_RECONSTRUCTION_SCALE = 3


class _Network(nn.Module):
    def __init__(self, model: "THCRL", widths: list[int]) -> None:
        super().__init__()
        hidden, code, out = model.hidden_widths, model.code_width, model.embedding_width
        self.gains = Gains(len(widths))
        self.input_dropout = Dropout(model.dropout)
        self.encoders = nn.ModuleList(mlp([width, *hidden, code], dropout=model.dropout) for width in widths)
        self.decoders = nn.ModuleList(mlp([code, *reversed(hidden), width]) for width in widths)
        self.fused_head = mlp([len(widths) * code, out])
        self.view_heads = nn.ModuleList(mlp([code, out]) for _ in widths)
        self.fusion = (
            DSHF(len(widths), model.channels, model.depth) if model.fusion == "dshf" else nn.Flatten()
        )

    def encode(self, views: Sequence[Tensor]) -> list[Tensor]:
        """Eq. 1."""
        return [encoder(self.input_dropout(x)) for encoder, x in zip(self.encoders, views, strict=True)]

    def restore(self, codes: Sequence[Tensor]) -> list[Tensor]:
        """Eq. 2."""
        return [decoder(code) for decoder, code in zip(self.decoders, codes, strict=True)]

    def fuse(self, stacked: Tensor) -> Tensor:
        """Eq. 7 to 16, then Eq. 19."""
        return self.fused_head(self.fusion(stacked))

    def autoencode(self, *views: Tensor) -> list[Tensor]:
        return [*self.restore(self.encode(views)), *views]

    def forward(self, *views: Tensor) -> list[Tensor]:
        codes = self.encode(views)
        stacked = torch.stack(codes, dim=1)  # Eq. 6
        heads = [head(code) for head, code in zip(self.view_heads, codes, strict=True)]  # Eq. 20
        return [stacked.detach(), self.fuse(stacked), torch.stack(heads, dim=1), *self.restore(codes), *views]


class THCRL(PublishedMethod):
    """Per-view autoencoders, fused by a UNet and aligned by a contrastive loss that spares neighbours.

    The defaults are the paper's; :meth:`compact` suits a CPU. docs/thcrl.md maps the equations to the code,
    and docs/api.md describes the parameters and attributes that all methods share.

    Parameters
    ----------
    n_clusters : int or "auto"
    hidden_widths : sequence of int
        The hidden layers of each encoder. The decoders mirror them.
    code_width : int
        The width of a view's code, d_psi. ``2 ** depth`` must divide it.
    embedding_width : int
        The width of the fused embedding, d_phi.
    fusion : "dshf" or "concat"
        "concat" is the paper's ablation without DSHF.
    channels, depth : int
        The UNet's base channels C0 and levels U.
    dropout : float
        On the encoders' inputs, and after each of their hidden layers.
    n_neighbors : int
        K, found within each batch.
    temperature : float
        tau of Eq. 22.
    akcl_weight : float
        lambda of Eq. 23. 0 is the ablation without AKCL, whose embedding is the views' codes, joined.
    pretrain_epochs, epochs : int
        The lengths of pre-training and fine-tuning.
    max_steps : int or None
        End each phase with the epoch in which it reaches this many steps.
    batch_size : int
    learning_rate : float
    mixed_precision : bool
        Train in bfloat16 where the hardware has it.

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
    dropout: float = 0.1
    n_neighbors: int = 10
    temperature: float = 0.5
    akcl_weight: float = 1.0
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
    rules: ClassVar[dict[str, Rule]] = {
        **PublishedMethod.rules,
        "embedding_width": whole(2, 2**13),
        "fusion": one_of("dshf", "concat"),
        "channels": whole(1, 128),
        "depth": whole(1, 8),
        "dropout": real(0, 1),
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

    def _network(self, widths: list[int], n_clusters: int | None) -> nn.Module:
        return _Network(self, widths)

    def _phases(self, network: _Network, inputs: Prepared) -> list[Phase]:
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
        errors = torch.stack([*map(reconstruction_loss, restored, originals)])
        return {"reconstruction": _RECONSTRUCTION_SCALE * errors.sum()}

    def _total(self, codes: Tensor, fused: Tensor, heads: Tensor, *both: Tensor) -> dict[str, Tensor]:
        """Eq. 23."""
        akcl = akcl_loss(fused, heads, average_neighbor_graph(codes, self.n_neighbors), self.temperature)
        return {**self._reconstruction(*both), "akcl": self.akcl_weight * akcl}

    def _encode(self, network: _Network, views: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        codes = network.encode(network.gains(views))
        if not self.akcl_weight:
            return torch.cat(codes, dim=1), codes
        return normalize(network.fuse(torch.stack(codes, dim=1))), codes

    def _work(self, widths: list[int]) -> list[tuple[int, int]]:
        autoencoders = sum(2 * n_weights(width, *self.hidden_widths, self.code_width) for width in widths)
        # Measured, not counted: the UNet's many thin layers run well below the rate of the wide ones.
        unet = (self.fusion == "dshf") * 150 * self.code_width * self.channels**2 * 2**self.depth // 2
        return [(self.pretrain_epochs, autoencoders), (self.epochs, autoencoders + unet)]
